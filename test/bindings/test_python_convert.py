"""strida.convert, and files that are not models."""

import os

import numpy as np
import pytest

import strida


@pytest.fixture
def source(onnx_model):
    return onnx_model("g (float[N] x) => (float[N] y) <float a = {2}> { b = Mul(a, a)\n y = Mul(x, b) }")


@pytest.mark.parametrize("name", ["model.strida", "modèle 模型.strida", os.fsdecode(b"\xff.strida")], ids=ascii)
def test_the_converted_file_stands_alone(source, tmp_path, name):
    strida.convert(str(source), tmp_path / name)
    source.unlink()
    assert strida.Session(str(tmp_path / name)).run({"x": [1, 2]})["y"].tolist() == [4, 8]


def test_shapes_fixes_an_input(source, tmp_path):
    strida.convert(source, tmp_path / "m.strida", shapes={"x": np.array([5])})
    assert strida.Session(tmp_path / "m.strida").inputs[0].shape == (5,)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"shapes": {"z": [5]}}, strida.InvalidArgumentError, "'z'"),
        ({"shapes": {"x": [5, 5]}}, strida.InvalidArgumentError, "'x'"),
        ({"shapes": {"x": [-1]}}, strida.InvalidArgumentError, "'x'"),
        ({"shapes": {"x": "1x3"}}, strida.InvalidArgumentError, "'x'"),
        ({"shapes": {"x": 5}}, strida.InvalidArgumentError, "map names to sizes"),
    ],
)
def test_a_failure_leaves_the_target_as_it_was(source, tmp_path, options, error, words):
    target = tmp_path / "m.strida"
    target.write_text("before")
    with pytest.raises(error, match=words):
        strida.convert(source, target, **options)
    assert target.read_text() == "before"


def test_the_source_is_never_overwritten(source):
    before = source.read_bytes()
    with pytest.raises(strida.InvalidArgumentError, match="source"):
        strida.convert(source, source)
    assert source.read_bytes() == before


def test_bad_files_are_named(source, tmp_path):
    cut = tmp_path / "cut.onnx"
    cut.write_bytes(source.read_bytes()[:40])
    for model, error, words in [
        (cut, strida.InvalidModelError, "cut.onnx"),
        (tmp_path / "missing.onnx", strida.FileError, "missing.onnx"),
        (tmp_path / os.fsdecode(b"\xff.onnx"), strida.FileError, r"\.onnx"),
        (tmp_path, strida.FileError, tmp_path.name),
        (f"{source}\0.bak", strida.InvalidArgumentError, "NUL"),
        (source.read_bytes(), strida.InvalidArgumentError, "path of a file, not bytes"),
    ]:
        with pytest.raises(error, match=words):
            strida.Session(model)
    with pytest.raises(strida.FileError, match="nowhere"):
        strida.convert(source, tmp_path / "nowhere" / "m.strida")


def test_unsupported_operators_are_listed(onnx_model):
    with pytest.raises(strida.UnsupportedError, match=r"(?s)(?=.*Frobnicate)(?=.*Twiddle)"):
        strida.Session(onnx_model("g (float[2] x) => (float[2] y) { t = Frobnicate(x)\n y = Twiddle(t) }"))
