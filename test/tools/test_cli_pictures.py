"""`strida run` with PNG and JPEG files, against Pillow."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

ROWS, COLUMNS = np.mgrid[:24, :40]
RGB = np.stack([ROWS * 10, COLUMNS * 6, 250 - ROWS * 3 - COLUMNS * 4], -1).astype(np.uint8)
ANY_SIZE = "uint8[h, w, 3]"


@pytest.fixture
def picture(cli):
    Image.fromarray(RGB).save("p.png")
    return "--input", "p.png"


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("float[n, 3, h, w]", RGB.transpose(2, 0, 1)[None]),
        ("float[n, c, h, w]", RGB.transpose(2, 0, 1)[None]),
        ("float[1, 24, 40, 3]", RGB[None]),
        ("float[3, h, w]", RGB.transpose(2, 0, 1)),
        ("float[h, w]", RGB @ [0.299, 0.587, 0.114]),
        ("float[n, 24, 40]", RGB[None] @ [0.299, 0.587, 0.114]),
    ],
)
def test_layouts(seen_as, picture, declared, expected):
    assert_allclose(seen_as(declared, *picture), (expected / 255).astype("f4"), atol=1e-6, strict=True)


def test_mean_and_scale(seen_as, picture):
    flags = (*picture, "--mean", "10,20,30.5", "--scale", "1/4")
    expected = (RGB - [10, 20, 30.5]) / 4
    assert_array_equal(seen_as("float[h, w, 3]", *flags), expected)
    assert_array_equal(seen_as("float16[h, w, 3]", *picture), (RGB / 255).astype("f2"))
    assert_array_equal(seen_as("int8[h, w, 3]", *picture, "--mean", "-10"), np.minimum(RGB + 10.0, 127))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_png_modes(seen_as, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save("p.png")
    assert_array_equal(seen_as(ANY_SIZE, "--input", "p.png"), image.convert("RGB"))


def test_sixteen_bits_are_kept(seen_as):
    levels = (ROWS * 2500 + COLUMNS).astype(np.uint16)
    Image.fromarray(levels).save("p.png")
    assert_array_equal(seen_as("uint16[h, w]", "--input", "p.png", "--scale", "257"), levels)


def test_alpha(seen_as):
    rgba = np.dstack([RGB, RGB[..., 0]])
    Image.fromarray(rgba).save("p.png")
    on_white = Image.alpha_composite(Image.new("RGBA", (40, 24), "white"), Image.fromarray(rgba))
    assert_allclose(seen_as(ANY_SIZE, "--input", "p.png").astype(int), on_white.convert("RGB"), atol=1)
    assert_array_equal(seen_as("uint8[h, w, 4]", "--input", "p.png"), rgba)


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)])
def test_jpeg(seen_as, mode, progressive):
    Image.fromarray(RGB).convert(mode).save("p.jpg", progressive=progressive)
    # JPEG leaves the rounding of its transforms to the decoder.
    assert_allclose(seen_as(ANY_SIZE, "--input", "p.jpg").astype(int), Image.open("p.jpg").convert("RGB"), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "endian"), [("p.jpg", ">"), ("p.png", "<")])
def test_exif_orientation(seen_as, name, endian, orientation):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x10F: "a maker", 0x112: orientation})
    Image.fromarray(RGB).save(name, exif=exif)
    assert_allclose(seen_as(ANY_SIZE, "--input", name).astype(int), ImageOps.exif_transpose(Image.open(name)), atol=3)


@pytest.mark.parametrize(
    ("declared", "flags", "size"),
    [
        ("float[11, 17]", [], (11, 17)),
        ("float[48, w]", [], (48, 80)),
        ("float[h, w]", ["--resize", "9x50"], (9, 50)),
        ("float[h, w]", ["--shape", "x=30,7"], (30, 7)),
    ],
)
def test_resize(seen_as, declared, flags, size):
    noise = np.random.default_rng(0).integers(256, size=(24, 40), dtype=np.uint8)
    Image.fromarray(noise).save("p.png")
    expected = np.asarray(Image.fromarray(noise).convert("F").resize(size[::-1], Image.Resampling.BILINEAR))
    got = seen_as(declared, "--input", "p.png", "--scale", "1", *flags)
    assert got.shape == size
    # At the border Pillow drops the taps that fall outside, where we repeat the edge.
    assert_allclose(got[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1)


@pytest.mark.parametrize("name", ["p.png", "p.jpg"])
def test_cut_pictures(cli, identity, name):
    Image.fromarray(RGB).save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-40])
    assert "cut short" in cli("run", identity(ANY_SIZE), "--input", name, status=1)


@pytest.mark.parametrize(
    ("declared", "flags", "message"),
    [
        ("float[1, 784]", [], "a picture fits only"),
        ("float[2, 3, 8, 8]", [], "a picture fits only"),
        ("float[1, 3, 8, 8]", ["--resize", "9"], "contradicts"),
        ("float[1, 3, 8, 8]", ["--mean", "1,2"], "3 channels"),
        ("float[1, 3, h, w]", ["--resize", "100000"], "cannot resize"),
    ],
)
def test_unfit_inputs(cli, identity, picture, declared, flags, message):
    assert message in cli("run", identity(declared), *picture, *flags, status=1)


def test_picture_flags_are_not_ignored(cli, identity):
    np.save("x.npy", RGB)
    assert "only to PNG and JPEG" in cli("run", identity(ANY_SIZE), "--input", "x.npy", "--mean", "1", status=2)
