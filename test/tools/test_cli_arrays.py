"""`strida run` with .npy and .npz files, which NumPy writes and reads back."""

import io
import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
TYPES = {"float": "f4", "double": "f8", "float16": "f2", "bool": "?"} | {
    f"{sign}int{bits}": f"{sign or 'i'}{bits // 8}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), ("<", "F"), (">", "C"), (">", "F")])
def test_every_type_and_order(seen_as, name, byte_order, order):
    np.save("x.npy", X.astype(byte_order + TYPES[name], order=order))
    assert_array_equal(seen_as(f"{name}[2, 3, 4]", "--input", "x=x.npy"), X.astype(TYPES[name]), strict=True)


@pytest.mark.parametrize(("declared", "shape"), [("float", ()), ("float[n]", (1,)), ("float[n, 3]", (0, 3))])
def test_scalars_and_empty_arrays(seen_as, declared, shape):
    np.savez("in.npz", x=np.ones(shape, "f4"))
    assert_array_equal(seen_as(declared, "--inputs", "in.npz"), np.ones(shape, "f4"), strict=True)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_newer_headers_under_any_file_name(seen_as, version):
    with open("a=b.png", "wb") as file:
        np.lib.format.write_array(file, X, version)
    assert_array_equal(seen_as("float[2, 3, 4]", "--input", "x=a=b.png"), X)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_archives(seen_as, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    save("in.npz", other=X + 1, x=X)
    assert (b"PK\6\6" in Path("in.npz").read_bytes()) == zip64
    assert_array_equal(seen_as("float[2, 3, 4]", "--input", "in.npz"), X)


def test_a_compressed_archive_of_many_chunks(seen_as):
    x = np.random.default_rng(0).integers(1000, size=300_000)
    np.savez_compressed("in.npz", x=x)
    assert_array_equal(seen_as("int64[n]", "--inputs", "in.npz"), x)


def test_input_overrides_the_archive(cli, onnx_model):
    model = onnx_model("g (int64[2] a, int64[2] b) => (int64[2] y) { y = Sub(a, b) }")
    np.savez("in.npz", a=[2**62 + 2, 5], b=[0, 0])
    np.save("b.npy", [1, 7])
    assert f"y: int64[2] = [{2**62 + 1}, -2]" in cli(
        "run", model, "--inputs", "in.npz", "--input", "b=b.npy", "-o", "y.npy"
    )
    assert np.load("y.npy").tolist() == [2**62 + 1, -2]


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ({"x/0": X[0], "x/1": X[1, :1]}, {"y/0": X[0], "y/1": X[1, :1]}),
        ({"x": X}, {"y/0": X[0], "y/1": X[1]}),
        ({"x": []}, {"y": []}),
    ],
)
def test_sequences(cli, identity, given, saved):
    np.savez("in.npz", **given)
    cli("run", identity("seq(float[?, 4])"), "--inputs", "in.npz", "-o", "out.npz")
    with np.load("out.npz") as archive:
        np.testing.assert_equal(dict(archive), saved)


def test_summary_of_scores(cli, identity):
    scores = np.zeros((1, 100), "f4")
    scores[0, [3, 42, 7]] = np.nan, 9.5, 4
    np.save("x.npy", scores)
    text = cli("run", identity("float[1, 100]"), "--input", "x.npy")
    assert "min 0, max 9.5" in text
    assert "1 of 100 values are NaN" in text
    assert "top: [42] 9.5, [7] 4, [0] 0" in text


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X.astype("f8")}, 'astype("float32")'),
        ({"x": X[0]}, "[3, 4]"),
        ({"z": X}, "no input 'z'; its inputs are: x (float32[2, 3, 4])"),
        ({}, "missing input: x"),
        ({"x": np.array(["a"])}, "its elements are '<U1'"),
        ({"x": np.array([{}])}, "its elements are '|O'"),
    ],
)
def test_wrong_arrays(cli, identity, arrays, message):
    np.savez("in.npz", **arrays)
    Path("out.npz").write_text("earlier")
    assert message in cli("run", identity("float[2, 3, 4]"), "--inputs", "in.npz", "-o", "out.npz", status=1)
    assert Path("out.npz").read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("x.npy", lambda data: b"", "empty"),
        ("x.npy", lambda data: data[:40], "cut short"),
        ("x.npy", lambda data: data[:-1], "cut short"),
        ("x.npy", lambda data: data.replace(b"(2, 3, 4), }      ", b"(99999999999999,)}"), "cut short"),
        ("x.npy", lambda data: data.replace(b"(2, 3, 4)", b"(2,-3, 4)"), "no tensor can have the shape"),
        ("x.npy", lambda data: data.replace(b"False", b"maybe"), "the order cannot be read"),
        ("x.npy", lambda data: data.replace(b"<f4", b"!f4"), "its elements are '!f4'"),
        ("x.npy", lambda data: b"\x93NUMPY\2\0\xff\xff\xff\xff", "its header is damaged"),
        ("x.npy", lambda data: npy_header((1,) * 5000), "5000 axes"),
        ("x.npy", lambda data: npy_header((2**40, 2**40)), "no tensor can have the shape"),
        ("x.npy", lambda data: b"1,2,3\n", "not a .npy"),
        ("x.npy", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("x.npz", lambda data: data[:-30], "cut short"),
        ("x.npz", lambda data: data.replace(X.tobytes(), (X + 1).tobytes()), "checksum"),
    ],
)
def test_damaged_files(cli, identity, name, damage, message):
    np.save("x.npy", X)
    np.savez("x.npz", x=X)
    Path(name).write_bytes(damage(Path(name).read_bytes()))
    error = cli("run", identity("float[2, 3, 4]"), "--input", name, status=1)
    assert name in error
    assert message in error


@pytest.mark.parametrize(
    ("target", "message"),
    [("in.npz", "would overwrite"), ("nowhere/out.npz", "No such file"), ("pipe", "not a regular file")],
)
def test_unfit_targets_change_nothing(cli, identity, target, message):
    model = identity("float[2, 3, 4]")
    np.savez("in.npz", x=X)
    os.mkfifo("pipe")
    before = {entry.name: entry.inode() for entry in os.scandir()}
    assert message in cli("run", model, "--inputs", "in.npz", "-o", target, status=1)
    assert {entry.name: entry.inode() for entry in os.scandir()} == before


def test_a_header_from_python_2(seen_as):
    np.save("x.npy", X)
    Path("x.npy").write_bytes(Path("x.npy").read_bytes().replace(b"(2, 3, 4), }   ", b"(2L, 3L, 4L), }"))
    assert b"4L" in Path("x.npy").read_bytes()
    assert_array_equal(seen_as("float[2, 3, 4]", "--input", "x.npy"), X)


def test_other_orders_in_a_compressed_archive(seen_as):
    np.savez_compressed("in.npz", x=np.asfortranarray(X / 7, ">f8"))
    assert_array_equal(seen_as("double[2, 3, 4]", "--inputs", "in.npz"), (X / 7).astype("f8"), strict=True)


def write_claims(copies, stored_bytes):
    """An archive whose entries share their data, and say that it unpacks to a thousand times its size."""
    sizes = struct.pack("<HHQQ", 1, 16, 1000 * stored_bytes, stored_bytes)
    entry = struct.pack("<4s6xH8xIIHH14x", b"PK\1\2", 8, 2**32 - 1, 2**32 - 1, 1, len(sizes)) + b"x" + sizes
    with open("in.npz", "wb") as file:
        file.write(b"PK\3\4")
        file.seek(stored_bytes)
        file.write(entry * copies + struct.pack("<4s6xH4xI2x", b"PK\5\6", copies, stored_bytes))


def test_zip_bombs(cli, identity):
    write_claims(1000, 10_000)
    assert "the archive is damaged" in cli("run", identity("float[n]"), "--inputs", "in.npz", status=1)
    write_claims(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 900)  # The file is a hole.
    assert "of memory, but the machine has" in cli("run", identity("float[n]"), "--inputs", "in.npz", status=1)


def test_an_endless_sequence_of_nothing(cli, identity):
    np.savez("in.npz", x=np.empty((2**50, 0), "f4"))
    assert "the most is 1048576" in cli("run", identity("seq(float[?])"), "--inputs", "in.npz", status=1)


def test_a_generated_input_beyond_the_memory(cli, identity):
    error = cli("bench", identity("float[n]"), "--shape", f"x={2**28 * 10**6}", status=1)
    assert "input 'x': it needs 1000000.00 GiB of memory" in error


def test_arrays_beside_the_wanted_one_are_not_read(seen_as):
    np.savez("in.npz", labels=np.array(["cat", "dog"]), x=np.float32([1, 2]))
    assert_array_equal(seen_as("float[2]", "--input", "in.npz"), [1, 2])
