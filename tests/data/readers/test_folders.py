"""Folders and lists of images, and folders of texts."""

import numpy as np
import pytest
from PIL import Image

from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, said, write

GREY = np.add.outer(np.arange(16) * 12, np.arange(16) * 4).astype(np.uint8)


def tree(folder, names, pixels=GREY):
    for index, name in enumerate(names.split(",")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels + index).save(folder / name, "PNG")
    return folder


@pytest.fixture
def folder(tmp_path):
    for litter in (".DS_Store", "dog/._犬.png", "dog/Thumbs.db", "__MACOSX/dog/x.png"):
        write(tmp_path / "photos" / litter, "litter")
    return tree(tmp_path / "photos", "Kätzchen/a b.PNG,Kätzchen/deep/2.JPG,dog/犬.png")


@pytest.mark.parametrize(
    "above, below",
    [
        ("train/ val/ test/", ""),
        ("train/ unsup/", ""),
        ("images/", ""),
        ("site_a/ site_b/", ""),
        ("data/train/ data/valid/", "images/"),
        ("", "train/ test/"),
        ("", "batch1/ batch2/"),
    ],
)
def test_folders_that_are_not_classes_are_passed(tmp_path, above, below):
    names = [
        f"{top}{name}/{bottom}0.png"
        for top in above.split(" ")
        for name in ("bus", "train")
        for bottom in below.split(" ")
    ]
    found = domains(tree(tmp_path, ",".join(names)))
    assert found.classes == ("bus", "train")
    assert np.bincount(found.target_labels).tolist() == [len(names) // 2] * 2


def test_unclear_levels_name_the_option(tmp_path):
    source = tree(tmp_path / "s", "rome/cat/0.png,rome/dog/0.png,oslo/cat/0.png,oslo/dog/0.png")
    flat = tree(tmp_path / "flat", "0.png")
    with pytest.raises(ArtnError, match="level 1 for oslo, rome; or --class-level 2 for cat, dog"):
        domains(source, flat)
    assert domains(source, flat, class_level=2).classes == ("cat", "dog")
    assert domains(source, tree(tmp_path / "t", "cat/0.png")).classes == ("cat", "dog")
    with pytest.raises(ArtnError, match="which are splits"):
        domains(tree(tmp_path / "splits", "train/0.png,test/0.png"), flat)


def test_images_are_found_by_content_and_the_rest_is_counted(folder):
    tree(folder, "dog/download,dog/z.jpg_large")
    write(folder / "dog" / "notes.xml", "<a/>")
    (folder / "dog" / "gone").symlink_to(folder / "nowhere")
    (folder / "dog" / "up").symlink_to(folder)
    found = domains(folder)
    assert found.labels.tolist() == [1, 1, 0, 0, 0]
    assert "1 broken link(s), 1 .xml, 1 link(s) to a folder above" in said(found)


@pytest.mark.parametrize(
    "name, header, line",
    [
        ("list.txt", "", "{path} {label}\r\n\r\n"),
        ("list.csv", "", "{path},{label}\n"),
        ("list.csv", "\ufefflabel;file\n", "{label};{path}\n"),
        ("list.csv", ",path,split,species\n", "{row},{path},train,{label}\n"),
        ("list.txt", "path\tsite\tclass\n", "{path}\tA\t{label}\n"),
    ],
)
def test_folders_and_lists_agree(folder, name, header, line):
    found = domains(folder).source
    assert found.labels == ["Kätzchen", "Kätzchen", "dog"]
    lines = [
        line.format(row=row, path=image.path.relative_to(folder), label=found.labels[row])
        for row, image in enumerate(found.content)
    ]
    listed = domains(write(folder / name, header + "".join(lines)))
    assert (listed.source.content, listed.source.labels) == (found.content, found.labels)
    assert listed.target.labels == found.labels


def test_a_lists_images_are_found_or_one_line_says_how(tmp_path):
    text = "".join(f"{number}.png {number % 2}\n" for number in range(6))
    for name in ("source", "target"):
        tree(tmp_path / "data" / name, ",".join(f"{number}.png" for number in range(6)))
    found = opening.read([write(tmp_path / "data" / "target_labels.txt", text)])[0]
    assert found.content[0].path == tmp_path / "data" / "target" / "0.png"
    with pytest.raises(ArtnError, match="could be those in .*--image-root"):
        opening.read([write(tmp_path / "data" / "list.txt", text)])
    rows = "".join(f"C:\\old\\{number}.png,A,{number % 2}\n" for number in range(6))
    far = write(tmp_path / "far" / "away" / "list.csv", "path,site,label\n" + rows)
    with pytest.raises(ArtnError, match="^[^\n]*were not found[^\n]*--image-root.$"):
        opening.read([far])
    assert len(domains(far, image_root=str(tmp_path / "data" / "source")).source) == 6


def test_a_lists_labels_are_checked(folder):
    path = write(folder / "a.csv", "path,split\ndog/犬.png,a\ndog/犬.png,b\n")
    with pytest.raises(ArtnError, match="no column 'species'"):
        domains(path, label_column="species")
    with pytest.raises(ArtnError, match="Multi-label"):
        domains(write(folder / "a.txt", "dog/犬.png 0 1 1\ndog/犬.png 1 0 0\n"))


def test_all_unreadable_images_are_named_or_skipped(folder, tmp_path):
    write(folder / "dog" / "empty.png", b"")
    write(folder / "dog" / "cut.png", (folder / "dog" / "犬.png").read_bytes()[:50])
    write(folder / "dog" / "huge.pbm", b"P4 13000 13000 ")
    with pytest.raises(ArtnError, match=r"(?s)3 image.*cut.png.*empty.png.*huge.pbm: more than"):
        opening.read([folder])
    assert len(opening.read([folder], Reading(skip_unreadable=True))[0]) == 3
    write(tmp_path / "bad" / "0.png", "text")
    with pytest.raises(ArtnError, match="bad holds no readable image"):
        domains(folder, tmp_path / "bad", skip_unreadable=True)


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(ArtnError, match="holds no images"):
        opening.read([tmp_path])


def test_photographs_get_a_frozen_backbone(tmp_path):
    keys = fitted(domains(tree(tmp_path, "a/1.png,b/1.png", np.ones((200, 300), np.uint8)))).keys
    assert (keys["model.backbone"], keys["model.frozen_stages"]) == ("dinov2_small", -1)


def test_class_folders_of_texts(tmp_path):
    for name, text in {"pos/1.txt": "Très bon\n", "neg/1.TXT": "", "neg/2.txt": "Bad"}.items():
        write(tmp_path / "train" / name, text)
    source = domains(tmp_path).source
    assert source.kind == "texts" and source.labels == ["neg", "neg", "pos"]
    assert [file.text for file in source.content] == ["", "Bad", "Très bon"]


def test_sites_with_different_subfolders_are_not_taken_for_classes(tmp_path):
    source = tree(tmp_path / "s", "siteA/cat/0.png,siteB/dog/0.png,siteB/fox/0.png")
    with pytest.raises(ArtnError, match="--class-level 2 for cat, dog, fox"):
        domains(source, tree(tmp_path / "flat", "0.png"))


def test_a_list_keeps_its_own_id_column(tmp_path):
    tree(tmp_path, "0.png,1.png")
    ids = domains(write(tmp_path / "a.csv", "path,id,label\n0.png,07,a\n1.png,08,b\n")).target.ids
    assert (ids.name, ids.values) == ("id", ["07", "08"])
