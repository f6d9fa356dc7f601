"""Unsupported models and bad files get a message that names the cause, and no file is written."""

import gzip
import pickle
import random

import onnx
import pytest
from onnx import helper

import strida

SMALL = """
g (float[N,2] x, int64 n) => (float[] y, float[] all) <float[2] w = {1, 2}, int64[1] axes = {0}> {
  a = Unsqueeze(w, axes)
  y, all = Loop<body = b (int64 i, bool go, float[N,2] v) => (bool go, float[N,2] next, float[N,2] each) {
    next = Add(v, a)
    each = Softmax<axis = 1>(next)
  }>(n, "", x)
}"""


def refusal(source, error=strida.InvalidModelError):
    before = set(source.parent.iterdir())
    with pytest.raises(error) as caught:
        strida.convert(source, source.parent / "out.strida")
    assert set(source.parent.iterdir()) == before
    assert source.name in str(caught.value)
    return str(caught.value)


def test_all_that_is_unsupported_is_listed_at_once(onnx_model):
    model = """
    <ir_version: 9, opset_import: ["": 18, "com.example": 1]>
    g (float[2] x, string[1] s, seq(optional(float[1])) o, bool flag) => (float[] y) <complex64[1] z = {1, 2}> {
      a = com.example.Relu(x)
      b = com.example.Relu(a)
      c = Relu<slope = 2.0>(b)
      d = Cast<to = 15>(c)
      f = Dropout(x, "", flag)
      g = com.example.Repeat<body = r () => (float[] p) { p = StringNormalizer(s) }>()
      y = If<then_branch = t () => (float[] p) { p = com.example.Relu(x) },
             else_branch = e () => (float[] q) { q = ImageDecoder(x) }>(flag)
    }"""
    lines = refusal(onnx_model(model), strida.UnsupportedError).splitlines()
    assert [line.strip() for line in lines[1:]] == [
        "unsupported operators:",
        "Dropout (ai.onnx) in training mode: 1 node",
        "ImageDecoder (ai.onnx): 1 node",
        "Relu (ai.onnx) with attribute 'slope': 1 node",
        "Relu (com.example): 3 nodes",
        "Repeat (com.example): 1 node",
        "StringNormalizer (ai.onnx): 1 node",
        "unsupported types: complex128, complex64, nested optional, string",
    ]


@pytest.mark.parametrize(
    ("opset", "node", "message"),
    [
        (999, "Relu(x)", "opset 999"),
        (6, "PRelu(x, x)", "PRelu (ai.onnx) at opset 6"),
        (6, "Add<broadcast = 1, axis = 0>(x, x)", "attribute 'axis'"),
        (13, "Clip<min = 0.0>(x)", "attribute 'min'"),
        (13, "Softmax<flatten = 1>(x)", "attribute 'flatten'"),
        (10, 'Clip<min = "low">(x)', "attribute 'min'"),
        (13, 'Constant<value_strings = ["a"]>()', "without a numeric value"),
    ],
)
def test_unknown_forms_are_not_guessed_at(onnx_model, opset, node, message):
    path = onnx_model(f"g (float[2] x) => (float[] y) {{ y = {node} }}", opset)
    assert message in refusal(path, strida.UnsupportedError)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("[sum] y = Add(x, ghost)", "Add 'sum': value 'ghost' is read, but"),
        ("z = Relu(x)", "value 'y' is read, but"),
        ("y = Relu(x) y = Neg(x)", "Neg 'y': value 'y' is defined twice"),
        ("a = Add(x, y) y = Relu(a)", "cycle"),
        ("y = Loop(x)", "no graph 'body'"),
        ("y = Loop<body = b (int64 i, bool c) => (bool c) {}>(x, x, x)", "its body yields 0"),
        ("y = Scan<num_scan_inputs = 2, body = b (float a) => (float a) {}>(x)", "scans 2 of its 1 inputs"),
    ],
)
def test_malformed_graphs(onnx_model, nodes, message):
    assert message in refusal(onnx_model(f"g (float[2] x) => (float[] y) {{ {nodes} }}"))


def test_nesting_is_bounded(onnx_model):
    model = onnx.load(onnx_model(SMALL))
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.node.append(helper.make_node("Relu", ["x"], ["deep"]))
    assert "nested more than 32 deep" in refusal(onnx_model(model))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page"),
        (b"PK\x03\x04\x00\x00archive/data.pkl", "PyTorch checkpoint"),
        (pickle.dumps({"weight": [1.0]}, 2), "pickle"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b'\x10\x00\x00\x00\x00\x00\x00\x00{"weight": {}}  ', "safetensors"),
        (b"\x1c\x00\x00\x00TFL3\x00\x00", "the TFLite file is damaged"),
        (b"Entry not found", "text, not a model"),
        (bytes(range(255, 0, -1)), "not a model in a format that Strida reads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_files(tmp_path, content, message):
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    assert message in refusal(path)


def test_a_missing_file_and_a_directory(tmp_path):
    assert "No such file" in refusal(tmp_path / "model.onnx", strida.FileError)
    (tmp_path / "model.onnx").mkdir()
    assert "a folder without a saved_model.pb" in refusal(tmp_path / "model.onnx", strida.FileError)


def test_every_truncation_is_named_as_cut(onnx_model):
    path = onnx_model(SMALL)
    whole = path.read_bytes()
    for size in range(1, len(whole)):
        path.write_bytes(whole[:size])
        assert "cut short" in refusal(path), size


def test_corruption_is_refused_or_imports(onnx_model):
    path = onnx_model(SMALL)
    whole = path.read_bytes()
    imported = 0
    for seed in range(2000):
        generator = random.Random(seed)
        changed = bytearray(whole)
        for _ in range(1 + seed % 3):
            changed[generator.randrange(len(whole))] = generator.randrange(256 if seed % 2 else 16)
        path.write_bytes(changed)
        try:
            strida.convert(path, path.with_suffix(".strida"))
            imported += 1
        except strida.Error as error:
            assert path.name in str(error), seed
    assert 0 < imported < 1000
