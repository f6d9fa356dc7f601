"""Names as people type them, and files as other programs save them."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

X = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
DECLARED = "uint8[h, w, 3]"


def save_inputs(stem):
    """X under each upper-case ending. The JPEG holds it only roughly."""
    with open(f"{stem}.NPY", "wb") as array, open(f"{stem}.NPZ", "wb") as archive:
        np.save(array, X)
        np.savez(archive, x=X)
    for ending in ("PNG", "JPG"):
        Image.fromarray(X).save(f"{stem}.{ending}")


@pytest.mark.parametrize(
    "stem",
    ["plain", "two words", "a=b", "a,b", "[a,b]", *(unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))],
    ids=ascii,
)
def test_paths_with_upper_case_endings(cli, identity, stem):
    Path(stem).mkdir()
    path = f"{stem}/{stem}"
    save_inputs(path)
    identity(DECLARED).rename(f"{path}.ONNX")
    model = f"{path}.STRIDA"
    assert model in cli("convert", f"{path}.ONNX", "-o", model)
    for given in (f"{path}.NPY", f"x={path}.NPZ", f"x={path}.PNG"):
        cli("run", model, "--input", given, "-o", f"{path} out.NPY")
        assert_array_equal(np.load(f"{path} out.NPY"), X, strict=True)
    cli("run", model, "--input", f"{path}.JPG", "-o", f"{path} out.NPZ")
    with np.load(f"{path} out.NPZ") as archive:
        np.testing.assert_allclose(archive["y"].astype(int), Image.open(f"{path}.JPG"), atol=3)
    cli("bench", model, "--inputs", f"{path}.NPZ", "--runs", 1, "-o", f"{path}.JSON")
    assert json.loads(Path(f"{path}.JSON").read_text())["models"][0]["model"] == model


def test_a_case_with_upper_case_endings(cli, identity):
    save_inputs("inputs")
    np.savez("expected.npz", y=X)
    Path("expected.npz").rename("Expected.NPZ")
    assert "Passed: 1 of 1" in cli("verify", identity(DECLARED), ".")


@pytest.mark.parametrize("name", ["WebP", "GIF", "BMP", "TIFF", "PPM", "JPEG 2000", "HEIC", "AVIF", "JPEG XL"])
def test_other_formats_are_named(cli, identity, name):
    starts = {"HEIC": b"\0\0\0\x18ftypheic", "AVIF": b"\0\0\0\x20ftypavif", "JPEG XL": b"\0\0\0\x0cJXL \r\n\x87\n"}
    if name in starts:
        Path("p.jpg").write_bytes(starts[name] + bytes(100))
    else:
        Image.fromarray(X).save("p.jpg", name.replace(" ", ""))
    error = cli("run", identity(DECLARED), "--input", "p.jpg", status=1)
    assert f"in the {name} format, which cannot be read; save it as PNG or JPEG" in error


def test_results_that_windows_has_saved(cli, identity):
    text = cli("bench", identity("float[2]"), "--runs", 1, "--json")
    Path("marked.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert json.loads(cli("bench", "--merge", "marked.json", "--json"))["devices"] == [json.loads(text)]
    Path("wide.json").write_text(text, encoding="utf-16")
    assert "wide.json: it is UTF-16" in cli("bench", "--merge", "wide.json", status=1)


@pytest.mark.parametrize("text", ["6x8", "6X8", "6\N{MULTIPLICATION SIGN}8", "6,8", "6 8", "6 x 8", "[6, 8]", "(6, 8)"])
def test_typed_shapes(cli, seen_as, identity, text):
    save_inputs("x")
    assert seen_as("uint8[h, w]", "--input", "x.PNG", "--shape", f"x={text}").shape == (6, 8)
    assert seen_as("uint8[h, w]", "--input", "x.PNG", "--resize", text).shape == (6, 8)
    results = json.loads(cli("bench", identity("float[h, w]"), "--shape", f"x={text}", "--runs", 1, "--json"))
    assert results["models"][0]["shapes"] == {"x": [6, 8]}
