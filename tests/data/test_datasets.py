import bz2
import gzip
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

from artn_jax.data.benchmarks import digits, font_digits, office
from artn_jax.data.benchmarks.download import Original, locate
from artn_jax.data.benchmarks.office import ArtnOffice31
from artn_jax.data.benchmarks.tasks import DataSettings, load_task
from artn_jax.errors import ArtnError
from tests.helpers import write_image, write_imageclef

LABELS = np.array([3, 0, 9, 0, 7])


def images(shape):
    return np.random.default_rng(0).integers(256, size=(len(LABELS), *shape), dtype=np.uint8)


def mat(count=5):
    content = io.BytesIO()
    x, y = images((32, 32, 3))[:count], np.where(LABELS, LABELS, 10)[:count, None]
    scipy.io.savemat(content, {"X": x.transpose(1, 2, 3, 0), "y": y})
    return content.getvalue()


def write_mnist(folder):
    for split in ("train", "t10k"):
        for name, x in (("images-idx3", images((28, 28))), ("labels-idx1", LABELS.astype("u1"))):
            content = bytes([0, 0, 8, x.ndim]) + np.array(x.shape, ">u4").tobytes() + x.tobytes()
            (folder / f"{split}-{name}-ubyte.gz").write_bytes(gzip.compress(content))


def write_usps(folder):
    rows = [
        f"{label + 1} " + " ".join(f"{i + 1}:{v / 127.5 - 1}" for i, v in enumerate(x))
        for label, x in zip(LABELS, images((256,)), strict=True)
    ]
    for name in ("usps.bz2", "usps.t.bz2"):
        (folder / name).write_bytes(bz2.compress("\n".join(rows).encode()))


def write_svhn(folder, count=5):
    for split in ("train", "test"):
        (folder / f"{split}_32x32.mat").write_bytes(mat(count))


def write_syn_digits(folder):
    with zipfile.ZipFile(folder / "SynthDigits.zip", "w") as archive:
        for split in ("train", "test"):
            archive.writestr(f"synth_{split}_32x32.mat", mat())


def write_mnist_m(folder):
    members = {"../outside.txt": b"must not be unpacked"}
    for split in ("train", "test"):
        lines = "".join(f"{i}.png {label}\n" for i, label in enumerate(LABELS))
        members[f"mnist_m/mnist_m_{split}_labels.txt"] = lines.encode()
        for i, x in enumerate(images((32, 32, 3))):
            Image.fromarray(x).save(content := io.BytesIO(), "png")
            members[f"mnist_m/mnist_m_{split}/{i}.png"] = content.getvalue()
    with tarfile.open(folder / "mnist_m.tar.gz", "w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


@pytest.mark.parametrize(
    "write", [write_mnist, write_usps, write_svhn, write_syn_digits, write_mnist_m]
)
def test_digit_files_in_their_real_layouts(write, tmp_path):
    name = write.__name__.removeprefix("write_")
    (tmp_path / name).mkdir()
    write(tmp_path / name)
    builder = digits.DIGIT_SETS[name].prepared(tmp_path)
    for split in ("train", "test"):
        x, y = builder.arrays(split)
        np.testing.assert_array_equal(x, images(builder.SHAPE))
        np.testing.assert_array_equal(y, LABELS)
    assert "5 examples (the original has" in builder.describe("train")
    assert not list(tmp_path.parent.rglob("outside.txt"))


def test_a_replaced_file_is_prepared_afresh_and_a_damaged_one_named(tmp_path):
    (tmp_path / "svhn").mkdir()
    for count in (2, 5):
        write_svhn(tmp_path / "svhn", count)
        assert len(digits.ArtnSvhn.prepared(tmp_path).arrays("train")[1]) == count
    (tmp_path / "svhn" / "test_32x32.mat").write_bytes(mat()[:500])
    with pytest.raises(ArtnError, match="test_32x32.mat is damaged"):
        digits.ArtnSvhn.prepared(tmp_path)


def test_balancing_repeats_the_sources_rarer_digits_and_nothing_else(tmp_path):
    (tmp_path / "mnist").mkdir()
    write_mnist(tmp_path / "mnist")
    plain, even = (
        load_task(DataSettings("digits", "mnist", "mnist", str(tmp_path), balance=balance))
        for balance in (False, True)
    )
    assert even.source.labels.tolist() == [0, 0, 3, 3, 7, 7, 9, 9]
    np.testing.assert_array_equal(even.source.inputs, plain.source.inputs[[1, 3, 0, 0, 4, 4, 2, 2]])
    np.testing.assert_array_equal(even.target, plain.target)
    assert len(even.source_test) == len(even.target_test) == 5
    with pytest.raises(ArtnError, match="data.balance is for the digit tasks"):
        load_task(DataSettings("amazon_reviews", balance=True))


@pytest.mark.parametrize(
    ("builder", "name", "folder"),
    [
        (digits.ArtnSynDigits, "SynthDigits.zip", "syn_digits"),
        (digits.ArtnMnistM, "mnist_m.tar.gz", "mnist_m"),
        (ArtnOffice31, "domain_adaptation_images.tar.gz", "office31"),
        (office.ArtnImageclef, "the archive of the folders list, c, i and p", "imageclef"),
    ],
)
def test_a_manual_set_says_where_to_get_which_file(tmp_path, builder, name, folder):
    with pytest.raises(ArtnError, match=f"Get {name}.* from https://.* in {tmp_path}/{folder}"):
        builder.prepared(tmp_path)


@pytest.fixture
def server(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if "dead" in self.path else 200)
            self.send_header("Content-Length", "99" if "short" in self.path else "4")
            self.end_headers()
            self.wfile.write(b"evil" if "changed" in self.path else b"data")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


def test_downloads_are_checked(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path))
    checksum = hashlib.sha256(b"data").hexdigest()
    assert locate(Original("good", server, checksum), "set", None).read_bytes() == b"data"
    for name, cause in {"dead": "404", "short": "cut off", "changed": "checksum"}.items():
        with pytest.raises(ArtnError, match=f"{cause}.*get {name} another way and put it in"):
            locate(Original(name, server, checksum), "set", None)
    assert [path.name for path in (tmp_path / "downloads" / "set").iterdir()] == ["good"]


def test_font_digits_are_seeded():
    (a, labels), (b, _) = font_digits.render(60, 0), font_digits.render(60, 0)
    assert a.shape == (60, 32, 32, 3) and (a == b).all() and set(labels) == set(range(10))


def test_photograph_sets_in_their_real_layouts(tmp_path):
    data = DataSettings("imageclef", "c", "p", str(write_imageclef(tmp_path)), size=16)
    task = load_task(data)
    brightness = [task.target.read(row).mean() for row in range(12)]
    assert list(task.target_test.labels) == list(np.argsort(brightness)) == list(range(12))
    (tmp_path / "imageclef" / "c" / "3.jpg").unlink()
    with pytest.raises(ArtnError, match="names 3.jpg"):
        load_task(data)
    for domain in ArtnOffice31.FULL_COUNTS:
        for name in ("mug", "bike"):
            write_image(tmp_path / "office31" / domain / "images" / name / "1.jpg", np.ones((9, 9)))
    task = load_task(DataSettings("office31", "dslr", "webcam", str(tmp_path)))
    assert [task.classes[label] for label in task.source.labels] == ["bike", "mug"]


def test_real_reviews_follow_the_papers_protocol(real_data):
    task = load_task(DataSettings("amazon_reviews", "books", "electronics"))
    assert task.source.inputs.shape == task.target.shape == (2000, 5000)
    assert len(task.target_test) == 5681 and np.isfinite(task.target_test.inputs).all()


def test_real_usps(real_data):
    x, y = digits.ArtnUsps.prepared(real_data).arrays("test")
    assert x.shape == (2007, 16, 16, 1) and np.bincount(y)[:2].tolist() == [359, 264]
