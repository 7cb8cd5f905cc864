"""Labelling in the report, with real clicks and keys in Chromium."""

import json
import os
import select
import shutil
import subprocess
import time

import pandas as pd
import pytest

from tests.adapt.conftest import NAMES
from tests.helpers import results

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AWKWARD = '</script><img src=x onerror="document.title=1"> "a", b; {{7*7}}'
PATIENCE = 120  # Seconds.

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH"),
]


class Browser:
    """Speaks the DevTools protocol over two pipes, so that no driver or port is needed."""

    def __init__(self, folder):
        (their_in, self.commands), (self.replies, their_out) = os.pipe(), os.pipe()
        flags = "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"
        offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
        command = CHROMIUM, *flags, *offline, f"--user-data-dir={folder / 'profile'}"
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=their_in,
            stdout=their_out,
        )
        os.close(their_in), os.close(their_out)
        self.unread, self.events, self.session = b"", [], {}

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            self.events.append(reply["method"])
        assert "error" not in reply, reply
        return reply["result"]

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE)[0], "Chromium does not answer."
            part = os.read(self.replies, 2**16)
            assert part, "Chromium has stopped."
            self.unread += part
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def load(self, method, **params):
        self.events.clear()
        self.send(method, **params)
        while "Page.loadEventFired" not in self.events:
            self.events.append(self.receive()["method"])

    def value(self, code):
        return self.send("Runtime.evaluate", expression=code, returnByValue=True)["result"]["value"]

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(x => x.textContent)")

    def click(self, selector, place=0):
        x, y = self.value(
            f"{{const x = document.querySelectorAll({selector!r})[{place}];"
            "x.scrollIntoView({block: 'center'}); const box = x.getBoundingClientRect();"
            "[box.x + 5, box.y + 5]}"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key)


@pytest.fixture
def browser(tmp_path):
    opened = Browser(tmp_path)
    try:
        opened.send("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
        target = opened.send("Target.createTarget", url="about:blank")
        opened.session = opened.send("Target.attachToTarget", **target, flatten=True)
        opened.send("Page.enable")
        yield opened
    finally:
        opened.process.terminate()
        opened.process.wait()
        os.close(opened.commands), os.close(opened.replies)


def downloaded(path):
    deadline = time.monotonic() + PATIENCE
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.1)
    return path


def test_clicks_and_keys_survive_a_reload_and_make_files_that_adapt_takes(
    artn, again, browser, run, tmp_path
):
    analysis = json.loads((run / "analysis.json").read_text())
    analysis["adaptation"]["to_label"][0]["values"][0] = AWKWARD
    (run / "analysis.json").write_text(json.dumps(analysis))
    artn("report", run)
    browser.load("Page.navigate", url=(run / "report.html").as_uri())
    classes, asked, sample = (
        analysis["classes"],
        '[data-file="to_label.csv"]',
        '[data-file="to_check.csv"]',
    )
    assert sorted(classes) == sorted(NAMES) and AWKWARD in browser.texts(f"{asked} td")
    assert not any(browser.texts(".answer"))

    for place in range(5):
        browser.click(f"{asked} button", place)
    browser.press("2", "3", "ArrowUp", "Backspace", "?")
    browser.click(f"{asked} .other")
    browser.send("Input.insertText", text=AWKWARD)
    browser.press("1", "Enter")
    browser.click(f"{sample} tbody th", 1)
    browser.press("4", "5")

    browser.load("Page.reload")
    wanted = [*classes, classes[1], "?", AWKWARD]
    assert browser.texts(f"{asked} .answer")[:9] == [*wanted, ""]
    assert browser.texts(".status") == ["2 of 50 labelled.", "8 of 30 labelled."]
    assert browser.value("document.title") == "Adaptation report: run"
    saved = []
    for sheet, name in ((asked, "to_label.csv"), (sample, "to_check.csv")):
        browser.click(f"{sheet} .save")
        saved.append(downloaded(tmp_path / name))
    assert '"\'=cmd()"' in saved[0].read_text()

    inputs = pd.read_csv(run / "to_label.csv").input
    printed = again("--labels", saved[0], "--checks", saved[1]).out
    used = pd.read_csv(run / "rounds/1/labels.csv", dtype={"label": str}, index_col="input").label
    given = {row: label for row, label in zip(inputs, wanted, strict=False) if label != "?"}
    assert used.str.removeprefix("'").to_dict() == given
    assert results(run)["measured_accuracy"]["examples"] == 2
    assert "1 example(s) of the sample were skipped" in printed
