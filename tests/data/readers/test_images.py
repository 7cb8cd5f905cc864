"""Image files as users have them."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from artn_jax.data.images import ImageFormat, decode, fit
from artn_jax.data.modalities import restore_preprocessor
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, said, write

GREY = np.add.outer(np.arange(16) * 13, np.arange(16) * 4).astype(np.uint8)


def save_pair(folder, images, suffix=".tif", **options):
    for name, image in zip("ab", images, strict=True):
        (folder / name).mkdir()
        Image.fromarray(image).save(folder / name / f"0{suffix}", **options)
    return folder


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


@pytest.mark.parametrize(
    "kind, black, white",
    [
        *[(np.uint16, 0, white) for white in (1023, 4095, 65535)],
        (np.uint16, 7000, 7510),
        (np.int32, 0, 255),
        (np.int32, -1000, 3000),
        (np.float32, 0, 1),
        (np.float32, -3, 2.5),
    ],
)
def test_deep_images_share_their_levels_and_a_model_keeps_them(tmp_path, kind, black, white):
    shown = [GREY, GREY // 8]
    folder = save_pair(tmp_path, [(black + x / 255 * (white - black)).astype(kind) for x in shown])
    result = fitted(domains(folder))
    wanted = [fit(Image.fromarray(x), result.preprocessor.format) for x in shown]
    np.testing.assert_allclose(result.source, wanted, atol=1)
    saved = restore_preprocessor(result.preprocessor.to_json())
    dim = saved.inputs(opening.read([folder / "b"])[0])
    np.testing.assert_array_equal(dim.read(0), result.source[1])


def test_a_format_1_model_still_takes_16_bits_for_16(tmp_path):
    save_pair(tmp_path, [GREY.astype(np.uint16) // 8 * 257] * 2, ".png")
    old = restore_preprocessor({"kind": "images", "format": {"size": 16, "resize": 16}})
    np.testing.assert_array_equal(
        old.inputs(opening.read([tmp_path])[0]).read(0)[..., 0], GREY // 8
    )


def test_white_on_transparent_is_shown_on_black(tmp_path):
    drawing = np.dstack([np.full((16, 16, 3), 255, np.uint8), GREY])
    save_pair(tmp_path, [drawing] * 2, ".png")
    pixels = np.asarray(decode((tmp_path / "a" / "0.png").read_bytes(), 16))
    np.testing.assert_array_equal(pixels[..., 0], GREY)


def test_stacks_and_blank_images_are_counted(tmp_path):
    more = [Image.fromarray(GREY)] * 4
    text = said(domains(save_pair(tmp_path, [GREY * 0, GREY], save_all=True, append_images=more)))
    assert "2 image(s) with several pages" in text and "4 are ignored" in text
    assert "1 blank image(s)" in text


@pytest.mark.parametrize(
    "kind, white, mark",
    [(np.uint16, 1023, 65535), (np.int32, 255, -9999), (np.float32, 1, -3.4e38)],
)
def test_saturated_and_missing_pixels_do_not_set_the_levels(tmp_path, kind, white, mark):
    values = (GREY / 255 * white).astype(kind)
    values[0, 1] = mark
    found = domains(save_pair(tmp_path, [values] * 2))
    assert found.source.content[0].levels == (0, white)


def test_images_that_a_stray_pixel_makes_faint_are_named(tmp_path):
    values = np.tile(GREY, (4, 4)).astype(np.uint16)
    values[0, 1] = 50_000
    assert "a few extreme pixels" in said(domains(save_pair(tmp_path, [values] * 2)))


COLOUR = np.dstack([GREY, GREY.T, 255 - GREY])
DEEP = np.rint(COLOUR / 255 * 4095).astype(np.uint16)


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "rgb"} | options)
    return file.getvalue()


def save_both(folder, content, suffix=".tif"):
    for name in "ab":
        write(folder / name / f"0{suffix}", content)
    return folder


def pixels_of(image):
    return np.asarray(decode(image.read(), 16))


@pytest.mark.parametrize(
    "content, wanted",
    [
        (tiff(DEEP), COLOUR),
        (tiff(DEEP, compression="lzw", byteorder=">"), COLOUR),
        (tiff(DEEP.transpose(2, 0, 1), planarconfig="separate"), COLOUR),
        (tiff(DEEP, photometric="minisblack", planarconfig="contig"), COLOUR),
        (tiff(DEEP, photometric="minisblack"), COLOUR),
        (tiff(np.rot90(DEEP), extratags=[(274, "H", 1, 6)]), COLOUR),
        (tiff(COLOUR.astype(np.float32) / 255), COLOUR),
        (tiff(GREY / 255, photometric="minisblack"), np.dstack([GREY] * 3)),
        (
            tiff(65535 - GREY.astype(np.uint16) * 257, photometric="miniswhite"),
            np.dstack([GREY] * 3),
        ),
        (tiff(np.dstack([COLOUR, GREY * 0 + 255])), COLOUR),
        (bytes(imagecodecs.png_encode(DEEP)), COLOUR),
        (bytes(imagecodecs.png_encode(np.dstack([DEEP, DEEP[..., 0] * 0 + 65535]))), COLOUR),
    ],
    ids=lambda value: "",
)
def test_deep_colour_and_white_as_zero(tmp_path, content, wanted):
    found = domains(save_both(tmp_path, content))
    np.testing.assert_array_equal(pixels_of(found.source.content[0]), wanted)
    assert not found.warnings


@pytest.mark.parametrize("colours, extra", [(COLOUR, "unassalpha"), (DEEP, "unspecified")])
def test_a_fourth_band_that_is_not_alpha_is_left_out_and_named(tmp_path, colours, extra):
    found = domains(
        save_both(tmp_path, tiff(np.dstack([colours, GREY // 8]), extrasamples=[extra]))
    )
    np.testing.assert_array_equal(pixels_of(found.source.content[0]), COLOUR)
    assert "a fourth band" in found.warnings[0]


def test_a_doubtful_alpha_is_named_and_more_bands_are_refused(tmp_path):
    assert "taken for transparency" in said(
        domains(save_pair(tmp_path, [np.dstack([COLOUR, GREY // 8])] * 2, ".png"))
    )
    for layout in ("contig", None):
        content = tiff(np.dstack([DEEP, DEEP]), photometric="minisblack", planarconfig=layout)
        with pytest.raises(ArtnError, match="6 bands, and the backbones take 1 .* or 3"):
            domains(save_both(tmp_path / "six", content))


def test_a_released_model_sees_deep_colour_as_it_did_in_training(tmp_path):
    stored = {"kind": "images", "format": {"size": 16, "resize": 16}, "levels": {}}
    [read] = opening.read([save_both(tmp_path, tiff(DEEP))])
    np.testing.assert_array_equal(restore_preprocessor(stored).inputs(read).read(0), DEEP >> 8)
    new = restore_preprocessor(stored | {"by_bands": True})
    np.testing.assert_array_equal(new.inputs(read).read(0), COLOUR)
