"""`strida run` with PNG and JPEG files, against Pillow."""

import os
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

ROWS, COLUMNS = np.mgrid[:24, :40]
RGB = np.stack([ROWS * 10, COLUMNS * 6, 250 - ROWS * 3 - COLUMNS * 4], -1).astype(np.uint8)
ANY_SIZE = "uint8[h, w, 3]"


# The first row and column of each pass of an interlaced PNG, and their steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
PNG_TYPES = {"grey": (0, 1), "rgb": (2, 3), "palette": (3, 1), "grey+alpha": (4, 2), "rgb+alpha": (6, 4)}
PNG_DEPTHS = {"grey": (1, 2, 4, 8, 16), "palette": (1, 2, 4, 8)}


def write_png(size, kind, depth, rows, interlaced=False, **chunks):
    """Pillow writes few of the kinds that there are."""
    header = struct.pack(">IIBB2xB", size[1], size[0], depth, PNG_TYPES[kind][0], interlaced)
    data = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        data += (
            struct.pack(">I", len(body)) + name.encode() + body + struct.pack(">I", zlib.crc32(name.encode() + body))
        )
    Path("p.png").write_bytes(data)


def png_rows(samples, depth, interlaced):
    passes = [samples[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [samples]
    bits = np.arange(depth)[::-1]
    return b"".join(b"\0" + np.packbits(row[..., None] >> bits & 1).tobytes() for part in passes for row in part)


def segment(data, marker):
    """The first segment of a JPEG that has this marker."""
    start = data.index(bytes([0xFF, marker]))
    return data[start : start + 2 + int.from_bytes(data[start + 2 : start + 4], "big")]


def patch(marker, offset, new):
    def change(data):
        old = segment(data, marker)
        return data.replace(old, old[:offset] + new + old[offset + len(new) :])

    return change


def without(marker):
    def change(data):
        while bytes([0xFF, marker]) in data:
            data = data.replace(segment(data, marker), b"")
        return data

    return change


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


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"restart_marker_blocks": 1}], ids=str
)
def test_jpeg(seen_as, mode, options):
    image = (
        Image.frombytes("CMYK", (40, 24), np.dstack([RGB, RGB[..., 1]]).tobytes())
        if mode == "CMYK"
        else Image.fromarray(RGB).convert(mode)
    )
    image.save("p.jpg", **options)
    # JPEG leaves the rounding of its transforms to the decoder.
    assert_allclose(seen_as(ANY_SIZE, "--input", "p.jpg").astype(int), Image.open("p.jpg").convert("RGB"), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["p.jpg", "p.png"])
@pytest.mark.parametrize("endian", "<>")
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
        ("float[1, 3, h, w]", ["--resize", "100000"], "100000x100000: the result must have from 1 to 67108864"),
    ],
)
def test_unfit_inputs(cli, identity, picture, declared, flags, message):
    assert message in cli("run", identity(declared), *picture, *flags, status=1)


def test_picture_flags_are_not_ignored(cli, identity):
    np.save("x.npy", RGB)
    assert "only to PNG and JPEG" in cli("run", identity(ANY_SIZE), "--input", "x.npy", "--mean", "1", status=2)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("kind", "depth", "keyed"),
    [
        (kind, depth, keyed)
        for kind in PNG_TYPES
        for depth in PNG_DEPTHS.get(kind, (8, 16))
        for keyed in ([False] if "alpha" in kind else [False, True])
    ],
)
def test_every_kind_of_png(seen_as, kind, depth, keyed, interlaced):
    random = np.random.default_rng(0)
    samples = random.integers(2**depth, size=(11, 13, PNG_TYPES[kind][1]))
    chunks = {}
    if kind == "palette":
        palette = random.integers(256, size=(2**depth, 4), dtype=np.uint8)
        opaque_from = 2**depth // 2 if keyed else 0
        palette[opaque_from:, 3] = 255
        chunks["PLTE"], transparency = palette[:, :3].tobytes(), palette[:opaque_from, 3].tobytes()
        expected = palette[samples[..., 0]] / 255
    else:
        levels, transparency = samples / (2**depth - 1), samples[0, 0].astype(">u2").tobytes()
        alpha = levels[..., -1] if "alpha" in kind else (samples != samples[0, 0]).any(-1) | (not keyed)
        expected = np.dstack([levels[..., [0, 0, 0] if "grey" in kind else [0, 1, 2]], alpha])
    chunks |= {"tRNS": transparency} if keyed else {}
    write_png(samples.shape, kind, depth, png_rows(samples, depth, interlaced), interlaced, **chunks)
    if depth < 16:  # Pillow has no 16-bit colour.
        assert_allclose(np.asarray(Image.open("p.png").convert("RGBA"))[..., :3] / 255, expected[..., :3], atol=1e-6)
    assert_allclose(seen_as("float[h, w, 4]", "--input", "p.png"), expected, atol=1e-6)
    on_white = 1 + (expected[..., :3] - 1) * expected[..., 3:]
    assert_allclose(seen_as("float[h, w, 3]", "--input", "p.png"), on_white, atol=1e-6)


def exif_data(orientation, value_type=3):
    value = struct.pack(">H2x" if value_type == 3 else ">I", orientation)
    return b"Exif\0\0MM\0*" + struct.pack(">IHHHI", 8, 1, 0x112, value_type, 1) + value + bytes(4)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda data: data.replace(b"\xff\xe1", b"\0\0\xff\xff\xe1", 1), id="padding"),
        pytest.param(lambda data: data.replace(exif_data(6), exif_data(6, value_type=4)), id="32-bit value"),
        pytest.param(lambda data: data + b"\xff\xc4 the video of a motion photo", id="trailer"),
    ],
)
def test_untidy_rotated_jpeg(seen_as, change):
    Image.fromarray(RGB).save("p.jpg", exif=exif_data(6))
    Path("p.jpg").write_bytes(change(Path("p.jpg").read_bytes()))
    expected = np.rot90(Image.open("p.jpg"), -1)
    assert_allclose(seen_as(ANY_SIZE, "--input", "p.jpg").astype(int), expected, atol=3)


@pytest.mark.parametrize(
    ("exif", "turns"),
    [(exif_data(8), 1), (exif_data(9), 0), (exif_data(8)[:22], 0), (b"MM\0*\xff\xff\xff\xff", 0)],
    ids=["labelled", "out of range", "cut", "table beyond the end"],
)
def test_untidy_exif_in_a_png(seen_as, exif, turns):
    write_png(RGB.shape, "rgb", 8, png_rows(RGB, 8, False), eXIf=exif)
    assert_array_equal(seen_as(ANY_SIZE, "--input", "p.png"), np.rot90(RGB, turns))


@pytest.mark.parametrize(
    ("name", "mode", "damage", "message"),
    [
        ("p.png", "P", lambda data: data[:50] + bytes([data[50] ^ 1]) + data[51:], "checksum of its PLTE"),
        ("p.png", "RGB", lambda data: data[:33] + b"\xff\xff\xff\xf4" + data[37:], "cut short"),
        ("p.png", "RGB", lambda data: data[:8] + b"\0\0\0\4CgBI" + bytes(8) + data[8:], "Apple's"),
        ("p.jpg", "RGB", patch(0xC0, 5, b"\x27\x10\x27\x10"), "cannot hold 10000x10000 pixels"),
        ("p.jpg", "RGB", patch(0xC0, 4, b"\x0c"), "12-bit"),
        ("p.jpg", "RGB", patch(0xC0, 1, b"\xc9"), "arithmetic coding"),
        ("p.jpg", "RGB", patch(0xC4, 5, b"\xff" * 16), "Huffman table is too long"),
        ("p.jpg", "RGB", without(0xC4), "Motion JPEG"),
        ("p.jpg", "RGB", without(0xDA), "no pixels"),
        ("p.jpg", "CMYK", without(0xEE), "four channels"),
    ],
)
def test_pictures_that_would_be_misread(cli, identity, name, mode, damage, message):
    Image.fromarray(RGB).convert(mode).save(name)
    Path(name).write_bytes(damage(Path(name).read_bytes()))
    assert message in cli("run", identity(ANY_SIZE), "--input", name, status=1)


def test_a_small_file_of_too_many_pixels(cli, identity):
    write_png((18_000, 16_000), "grey", 1, bytes(18_000 * 2001))
    assert "18000x16000 pixels, but the most is" in cli("run", identity(ANY_SIZE), "--input", "p.png", status=1)


@pytest.mark.parametrize("form", [{}, {"progressive": True}, {"restart_marker_blocks": 2}], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_whose_data_ends_before_its_end_marker(cli, identity, seen_as, mode, form):
    noise = np.random.default_rng(0).integers(0, 256, RGB.shape, np.uint8)
    Image.fromarray(noise).convert(mode).save("p.jpg", quality=95, **form)
    data = Path("p.jpg").read_bytes()
    whole = seen_as(ANY_SIZE, "--input", "p.jpg")
    Path("p.jpg").write_bytes(data + b"a trailer")
    assert_array_equal(seen_as(ANY_SIZE, "--input", "p.jpg"), whole)
    for lost in (8, 40):
        Path("p.jpg").write_bytes(data[: -2 - lost] + data[-2:])
        assert "cut short" in cli("run", identity(ANY_SIZE), "--input", "p.jpg", status=1)


def test_a_scale_restores_16_bit_values(seen_as):
    values = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    Image.fromarray(values).save("p.png")
    assert_array_equal(seen_as("uint16[256, 256]", "--input", "p.png", "--scale", 257), values)


def test_a_lack_of_memory_is_not_called_damage(strida_command, cli, identity):
    write_png((12_000, 12_000), "grey", 1, bytes(12_000 * 1501))
    # AddressSanitizer reserves terabytes of addresses, so it takes a cap of its own.
    options = os.environ.get("ASAN_OPTIONS", "") + ":allocator_may_return_null=1:max_allocation_size_mb=256"

    def cap():
        if "asan" not in os.environ.get("LD_PRELOAD", ""):
            resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2)

    command = [strida_command, "run", identity("uint8[h, w]"), "--input", "p.png", "--threads", "1"]
    done = subprocess.run(command, preexec_fn=cap, env=os.environ | {"ASAN_OPTIONS": options}, capture_output=True)
    assert done.returncode == 1
    assert b"not enough memory to decode" in done.stderr
