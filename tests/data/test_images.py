"""Images and folders as users have them."""

import numpy as np
import pytest
from PIL import Image

from artn_jax.adapt.plan import make_plan
from artn_jax.data.images import ImageFormat, decode, fit
from artn_jax.data.readers import own
from artn_jax.errors import ArtnError
from tests.helpers import write_image

GREY = np.add.outer(np.arange(16) * 12, np.arange(16) * 4).astype(np.uint8)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P", "CMYK", "16-bit", "rotated"])
def test_every_mode_gives_the_same_pixels(mode, tmp_path):
    path, image = tmp_path / ("a.tif" if mode == "CMYK" else "a.png"), Image.fromarray(GREY)
    if mode == "16-bit":
        Image.fromarray(GREY.astype(np.uint16) * 257).save(path)
    elif mode == "rotated":
        exif = Image.Exif()
        exif[0x0112] = 6
        image.rotate(90).save(path, exif=exif)
    else:
        image.convert(mode).save(path)
    pixels = fit(decode(path.read_bytes(), 16), ImageFormat(16, 16))
    np.testing.assert_allclose(pixels, np.stack([GREY] * 3, -1), atol=1)


@pytest.fixture
def folder(tmp_path):
    for index, name in enumerate(["Kätzchen/a b.PNG", "Kätzchen/deep/2.JPG", "dog/犬.png"]):
        write_image(tmp_path / "photos" / name, GREY + index)
    for litter in (".DS_Store", "dog/._犬.png", "dog/Thumbs.db", "__MACOSX/dog/x.png", "notes.txt"):
        (tmp_path / "photos" / litter).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / litter).write_text("litter")
    return tmp_path / "photos"


def test_folders_and_lists_agree(folder):
    found = own.read([folder])[0]
    assert found.labels == ["Kätzchen", "Kätzchen", "dog"]
    rows = list(
        zip((image.path.relative_to(folder) for image in found.content), found.labels, strict=True)
    )
    lists = {
        "list.txt": "".join(f"{path} {label}\r\n\r\n" for path, label in rows),
        "list.csv": "\ufefflabel;file\n" + "".join(f"{label};{path}\n" for path, label in rows),
    }
    for name, content in lists.items():
        (folder / name).write_text(content)
        listed = own.read([folder / name])[0]
        assert (listed.content, listed.labels) == (found.content, found.labels)


def test_all_unreadable_images_are_named_or_skipped(folder):
    (folder / "dog" / "empty.png").write_bytes(b"")
    (folder / "dog" / "cut.png").write_bytes((folder / "dog" / "犬.png").read_bytes()[:50])
    (folder / "dog" / "huge.pbm").write_bytes(b"P4 13000 13000 ")
    with pytest.raises(ArtnError, match=r"(?s)3 image.*cut.png.*empty.png.*huge.pbm: more than"):
        own.read([folder])
    assert len(own.read([folder], skip=True)[0].content) == 3


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(ArtnError, match="holds no images"):
        own.read([tmp_path])


def test_the_targets_folders_do_not_reach_training(folder, tmp_path):
    for index in range(6):
        write_image(tmp_path / "flat" / f"{index}.png", GREY + 3 * index)
        write_image(
            tmp_path / "sorted" / ("DOG", "kätzchen", "")[index % 3] / f"{index}.png",
            GREY + 3 * index,
        )
    flat, labelled = (
        make_plan(*own.read([folder, tmp_path / n]), None, {}) for n in ("flat", "sorted")
    )
    np.testing.assert_array_equal(flat.task.target, labelled.task.target)
    assert sorted(labelled.target_labels) == [-1, -1, 0, 0, 1, 1] and flat.target_labels.max() < 0
    assert flat.settings == labelled.settings and flat.settings.model.backbone == "lenet"


def test_photographs_get_a_frozen_backbone(tmp_path):
    for name in "ab":
        write_image(tmp_path / name / "1.jpg", np.ones((200, 300)))
    model = make_plan(*own.read([tmp_path, tmp_path]), None, {}).settings.model
    assert (model.backbone, model.frozen_stages) == ("dinov2_small", -1)
