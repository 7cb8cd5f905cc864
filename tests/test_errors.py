"""A file is blamed only for what its content can cause."""

import errno
import json
import logging
from dataclasses import dataclass

import huggingface_hub
import numpy as np
import openpyxl
import pyarrow.dataset
import pytest
import scipy.io
from PIL import Image

from artn_jax import Architecture
from artn_jax.cli import main
from artn_jax.cli.terminal import LogPrinter
from artn_jax.data.benchmarks.builder import reading
from artn_jax.errors import is_interface_error, raise_unless_damage
from artn_jax.models.pretrained import weights_file
from tests.helpers import write_image

READERS = {
    "a.xlsx": (openpyxl, "load_workbook"),
    "a.parquet": (pyarrow.dataset, "dataset"),
    "a.mat": (scipy.io, "whosmat"),
    "a.npz": (np, "load"),
}


@dataclass
class Record:
    name: str


def error_of(action):
    with pytest.raises(Exception) as caught:
        action()
    return caught.value


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("action", "is_interface"),
    [
        (lambda: json.no_such_function, True),
        (lambda: json.JSONDecoder().no_such_method, True),
        (lambda: json.JSONDecoder().decode("1", no_such_option=1), True),
        (lambda: json.loads(), True),
        (lambda: json.loads("1", 2), True),
        (lambda: __import__("no_such_module"), True),
        (lambda: json.loads("[]").items(), False),
        (lambda: json.loads("null").text, False),
        (lambda: json.loads("1")["key"], False),
        (lambda: Record(**json.loads('{"other": 1}')), False),
        (lambda: json.loads("{"), False),
    ],
)
def test_an_interface_is_told_from_a_files_layout(action, is_interface):
    assert is_interface_error(error_of(action)) == is_interface


def test_the_systems_errors_are_no_damage_and_a_parsers_are():
    for error in (MemoryError(), TimeoutError(), OSError(errno.EIO, "Input/output error")):
        with pytest.raises(type(error)):
            raise_unless_damage(error)
    for error in (OSError("Invalid data stream"), OSError(errno.EINVAL, "Bad seek"), EOFError()):
        assert raise_unless_damage(error) is None
    with pytest.raises(PermissionError), reading("a.mat"):
        raise PermissionError(errno.EACCES, "Permission denied")


@pytest.mark.parametrize("name", READERS)
def test_a_reader_blames_neither_a_library_nor_the_machine_on_the_file(
    name, artn, refused, tmp_path, monkeypatch
):
    (tmp_path / name).write_bytes(b"content")
    command = "adapt", tmp_path / name, tmp_path / name, "--workdir", tmp_path / "run"
    monkeypatch.setattr(*READERS[name], lambda: None)
    with pytest.raises(TypeError, match="argument"):
        artn(*command)
    monkeypatch.setattr(*READERS[name], failing(MemoryError()))
    assert refused(*command).startswith("Out of memory")
    monkeypatch.setattr(*READERS[name], failing(OSError(errno.ESTALE, "Stale file handle", name)))
    assert refused(*command) == f"{name}: Stale file handle"


def test_a_change_in_pillow_is_not_blamed_on_the_images(artn, tmp_path, monkeypatch):
    for label in "ab":
        write_image(tmp_path / "images" / label / "0.png", np.zeros((8, 8)))
    monkeypatch.delattr(Image.Image, "getextrema")
    with pytest.raises(AttributeError, match="getextrema"):
        artn("adapt", tmp_path / "images", tmp_path / "images", "--workdir", tmp_path / "run")


def test_a_change_in_the_hubs_client_is_not_a_failed_download(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: None)
    with pytest.raises(TypeError, match="revision"):
        weights_file(Architecture("resnet18"))


def test_no_note_warning_or_error_passes_a_users_control_characters_on(capsys):
    name = "red\x1b[31m\r\x07"
    for level in (logging.INFO, logging.WARNING):
        LogPrinter().emit(logging.makeLogRecord({"msg": f"{name}\nnext", "levelno": level}))
    with pytest.raises(SystemExit):
        main(["predict", name, "batch.csv"])
    printed = capsys.readouterr().err
    assert printed.startswith("red?[31m??\nnext\nWarning: red?[31m??\nnext\nartn: error: ")
    assert printed.replace("\n", "").isprintable()
