"""Writing files, and showing progress."""

import errno
import logging
import time

import pytest

from artn_jax import files, progress


def test_a_write_goes_through_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(mode=0o600)
    link.symlink_to(real)
    files.write(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path):
    def fill():
        yield "half"
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="No space left on device: .*a.csv"):
        files.write(path, fill())
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_only_a_long_stage_is_reported(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with progress.stage("Quick"):
        pass
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    deadline = time.monotonic() + 30
    with progress.stage("Slow"):
        while "Slow" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "Slow: " in caplog.text and "Quick" not in caplog.text
