"""Cutting a model at named tensors."""

import contextlib

import numpy as np
import onnx
import onnx.parser
import pytest

import strida

CHAIN = """
g (float[N] x, float[N] other) => (float[N] y, float[N] z) <float[N] a, float[1] w = {3}> {
    a = Neg(x)
    scaled = Mul(a, w)
    y = Add(scaled, x)
    z = Abs(other)
}"""
X = np.array([1, 2], "f4")


@pytest.fixture(params=["onnx", "strida"])
def cut(request, onnx_model, tmp_path):
    """Cuts the ONNX file, or what it converts to, and returns a session."""

    def run(text, **options):
        source = onnx_model(text)
        if request.param == "strida":
            strida.convert(source, tmp_path / "whole.strida")
            source = tmp_path / "whole.strida"
        strida.convert(source, tmp_path / "part.strida", **options)
        return strida.Session(tmp_path / "part.strida")

    return run


def names(ports):
    return [port.name for port in ports]


def results(session, **inputs):
    return {name: value.tolist() for name, value in session.run(inputs).items()}


def test_new_outputs_come_in_order_and_drop_unread_inputs(cut):
    session = cut(CHAIN, outputs=["scaled", "a"])
    assert (names(session.inputs), names(session.outputs)) == (["x"], ["scaled", "a"])
    assert results(session, x=X) == {"scaled": [-3, -6], "a": [-1, -2]}


def test_new_inputs_come_before_those_still_needed(cut):
    session = cut(CHAIN, inputs={"scaled": np.float32}, shapes={"scaled": [2]})
    assert names(session.inputs) == ["scaled", "x", "other"]
    assert session.inputs[0].shape == (2,)
    assert results(session, scaled=10 * X, x=X, other=-X) == {"y": [11, 22], "z": [1, 2]}


def test_a_weight_becomes_an_input(cut):
    session = cut(CHAIN, inputs=["w"], outputs="scaled")
    assert (session.inputs[0].shape, session.inputs[0].has_default) == ((1,), False)
    assert results(session, w=X[1:], x=X) == {"scaled": [-2, -4]}


def test_a_tensor_may_be_both_an_input_and_an_output(cut):
    session = cut(CHAIN, inputs={"a": "float32"}, outputs=["a", "scaled"])
    assert results(session, a=X) == {"a": [1, 2], "scaled": [3, 6]}


def test_an_operator_stays_for_its_other_output(cut):
    text = "g (float[4] x) => (float[2] y) { a, b = Split<num_outputs = 2>(x)\n y = Sub(a, b) }"
    assert results(cut(text, inputs={"a": "float32"}), a=X, x=np.arange(4, dtype="f4")) == {"y": [-1, -1]}


def test_what_a_branch_reads_from_outside_is_kept(cut):
    text = """g (float[2] x, bool c) => (float[2] y) {
        a = Neg(x)
        b = Add(x, x)
        chosen = If(c) <then_branch = t () => (float[2] r) { r = Identity(a) },
                        else_branch = e () => (float[2] r) { r = Identity(b) }>
        y = Exp(chosen)
    }"""
    session = cut(text, inputs={"a": "float32"}, outputs=["chosen"])
    assert results(session, a=5 * X, x=X, c=True) == {"chosen": [5, 10]}
    assert results(session, a=5 * X, x=X, c=False) == {"chosen": [2, 4]}


def test_a_name_means_the_result_of_an_operator_that_becomes_several(cut):
    text = """g (float[2] x, float[3, 2] rows) => (float[2] y) {
        last, all = Scan(x, rows) <num_scan_inputs = 1, body = b (float[2] s, float[2] r) => (float[2] t, float[2] u) {
            t = Add(s, r)
            u = Identity(t)
        }>
        total = ReduceSum(all)
        y = Add(last, total)
    }"""
    session = cut(text, outputs=["last", "all"])
    assert results(session, x=X, rows=np.ones((3, 2), "f4")) == {"last": [4, 5], "all": [[2, 3], [3, 4], [4, 5]]}


def test_a_sequence_can_be_an_output(cut):
    text = "g (float[2] x) => (int64 n) { pair = SequenceConstruct(x, x)\n n = SequenceLength(pair) }"
    assert [item.tolist() for item in cut(text, outputs=["pair"]).run({"x": X})["pair"]] == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"outputs": ["Scald"]}, "cannot cut at 'Scald'.*the nearest are 'scaled'"),
        ({"inputs": ["nothing like it"]}, "no such tensor; `strida inspect --tensors`"),
        ({"inputs": ["scaled"]}, "does not say what type 'scaled' has"),
        ({"inputs": {"x": "int32"}}, "given the type int32, but it is float32"),
        ({"inputs": {"scaled": "complex64"}}, "'complex64' is not an element type"),
        ({"inputs": ["other"], "outputs": ["y"]}, "nothing .* reads the input 'other'"),
        ({"outputs": ["y", "y"]}, "'y' is given twice"),
        ({"outputs": []}, "one or more tensors"),
        ({"inputs": [3]}, "one or more tensors"),
        ({"outputs": ["z"], "shapes": {"x": [2]}}, "no such input"),
    ],
)
def test_a_wrong_cut_is_explained(cut, options, words):
    with pytest.raises(strida.InvalidArgumentError, match=words):
        cut(CHAIN, **options)


def test_what_is_cut_away_need_not_be_supported(onnx_model, tmp_path):
    source = onnx_model("""g (string[1] text) => (string[1] label) <float[N, 2] features> {
        features = Tokenise(text)
        scores = Neg(features)
        label = Lookup(scores)
    }""")
    with pytest.raises(strida.UnsupportedError, match="Tokenise") as refusal:
        strida.convert(source, tmp_path / "m.strida", outputs=["scores"])
    assert "Lookup" not in str(refusal.value)
    strida.convert(source, tmp_path / "m.strida", inputs=["features"], outputs=["scores"])
    session = strida.Session(tmp_path / "m.strida")
    assert [(port.name, port.dtype, port.shape) for port in session.inputs] == [("features", np.float32, ("N", 2))]
    assert results(session, features=X[None]) == {"scores": [[-1, -2]]}


def test_the_name_of_an_operator_leads_to_its_output(onnx_model, tmp_path):
    source = onnx_model("g (float x) => (float y) { [flip] a = Neg(x)\n y = Abs(a) }")
    with pytest.raises(strida.InvalidArgumentError, match=r"which is an operator.*its output 'a'"):
        strida.convert(source, tmp_path / "m.strida", outputs=["flip"])


@pytest.mark.parametrize(("ir_version", "has_default"), [(3, False), (9, True)])
def test_a_weight_that_is_listed_among_the_inputs(onnx_model, tmp_path, ir_version, has_default):
    header = f'<ir_version: {ir_version}, opset_import: ["": 8]>'
    body = "g (float[2] x, float[2] w = {3, 4}) => (float[2] y) { a = Mul(x, w)\n y = Neg(a) }"
    source = onnx_model(onnx.parser.parse_model(header + body))
    strida.convert(source, tmp_path / "m.strida", outputs=["a"])
    assert results(strida.Session(tmp_path / "m.strida"), x=X) == {"a": [3, 8]}
    strida.convert(source, tmp_path / "m.strida", inputs=["w"])
    session = strida.Session(tmp_path / "m.strida")
    assert session.inputs[0].has_default == has_default
    assert results(session, x=X, w=X) == {"y": [-1, -4]}


def test_a_merged_convolution_does_not_keep_the_name_of_its_part(cut):
    text = """g (float[1, 1, 2] x) => (float[1, 1, 2] y) <float[1, 1, 1] two = {2}, float[1, 1, 1] three = {3}> {
        a = Conv(x, two)
        b = Conv(x, three)
        partial = Add(b, x)
        sum = Add(a, partial)
        y = Neg(sum)
    }"""
    assert results(cut(text, outputs=["sum"]), x=X[None, None]) == {"sum": [[[6, 12]]]}
    for name, factor in {"a": 2, "b": 3, "partial": 4}.items():
        with contextlib.suppress(strida.InvalidArgumentError):  # A converted file has lost the tensor.
            assert results(cut(text, outputs=[name]), x=X[None, None]) == {name: [[[factor, 2 * factor]]]}
