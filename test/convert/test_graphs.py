"""Control flow, sequences, the order of nodes, and a model's inputs."""

import numpy as np
import onnx
import pytest

import strida

NESTED = """
g (float[3] x, float[3] z, int64 n, bool flag) => (float[] y, float[] steps) <float[3] w = {1, 2, 3}> {
  twice = Add(w, w)
  outer = Neg(z)
  y, steps = Loop<body = b (int64 i, bool go, float[3] v) => (bool more, float[3] next, float[3] step) {
    more = Identity(go)
    next = If<
      then_branch = t () => (float[3] a) { p = Mul(v, w) a = Add(p, outer) },
      else_branch = e () => (float[3] b) { q = Sub(x, twice) b = Add(q, v) }>(flag)
    step = Abs(next)
  }>(n, "", x)
}"""


@pytest.mark.parametrize("passes", [0, 1, 4])
@pytest.mark.parametrize("flag", [False, True])
def test_nested_graphs_read_outer_values(onnx_model, convert_and_compare, passes, flag):
    convert_and_compare(onnx_model(NESTED), n=np.array(passes), flag=np.array(flag))


def test_nodes_may_come_in_any_order(onnx_model):
    path = onnx_model(NESTED)
    model = onnx.load(path)
    model.graph.node[2].attribute[0].g.node.reverse()
    model.graph.node.reverse()
    inputs = {"x": np.float32([1, 2, 3]), "z": np.float32([4, 5, 6]), "n": np.array(2), "flag": np.array(True)}
    np.testing.assert_equal(strida.Session(onnx_model(model)).run(inputs), strida.Session(path).run(inputs))


def test_a_long_chain_in_reverse_order(onnx_model):
    nodes = " ".join(f"v{i + 1} = Identity(v{i})" for i in reversed(range(100_000)))
    session = strida.Session(onnx_model(f"g (float v0) => (float v100000) {{ {nodes} }}"))
    assert session.run({"v0": np.array(3, np.float32)}) == {"v100000": 3}


def test_a_loop_ends_on_its_condition_and_hides_outer_names(onnx_model, convert_and_compare):
    model = """
    g (float x, bool go) => (float y, int64[] passes) <float limit = {20}> {
      y, unused, passes = Loop<body = b (int64 i, bool go, float x) => (bool more, float next, float u, int64 p) {
        next = Add(x, x)
        more = Less(next, limit)
        u = Neg(x)
        p = Identity(i)
      }>("", go, x)
    }"""
    convert_and_compare(onnx_model(model), x=np.array(1, np.float32), go=np.array(True))


def scan(attributes, inputs="float[4,2,3] a, float[4,2,3] b"):
    return f"""
    g (float[2,3] start, {inputs}) => (float[] last, float[] sums, float[] products) {{
      last, sums, products = Scan<num_scan_inputs = 2, {attributes}
        body = f (float[2,3] s, float[2,3] p, float[2,3] q) => (float[2,3] t, float[2,3] u, float[2,3] v) {{
          t = Add(s, p)
          u = Identity(t)
          v = Mul(t, q)
        }}>(start, a, b)
    }}"""


@pytest.mark.parametrize(
    "model",
    [
        scan(""),
        scan("scan_input_directions = [1, 0], scan_output_directions = [0, 1],"),
        scan("scan_input_axes = [1, -1], scan_output_axes = [-1, 1],", "float[2,4,3] a, float[2,3,4] b"),
    ],
    ids=["forward", "directions", "axes"],
)
def test_scan(onnx_model, convert_and_compare, model):
    convert_and_compare(onnx_model(model))


def test_scanned_inputs_must_be_equally_long(onnx_model):
    session = strida.Session(onnx_model(scan("", "float[4,2,3] a, float[5,2,3] b")))
    with pytest.raises(strida.Error, match="the length of scanned input 1 is 5, but must be 4"):
        session.run({port.name: np.zeros(port.shape, port.dtype) for port in session.inputs})


def test_sequences(onnx_model, convert_and_compare):
    model = """
    g (seq(float[N]) given, float[4] x) => (seq(float[N]) grown, float[] joined, int64 length, seq(float[N]) none)
      <int64 one = {1}, int64 two = {2}> {
      pieces = SplitToSequence(x, two)
      piece = SequenceAt(pieces, one)
      shorter = SequenceErase(given)
      grown = SequenceInsert(shorter, piece, one)
      three = SequenceConstruct(x, piece, x)
      joined = ConcatFromSequence<axis = 0>(three)
      length = SequenceLength(grown)
      none = SequenceEmpty()
    }"""
    convert_and_compare(onnx_model(model), given=[np.float32([1]), np.float32([2, 3]), np.float32([4])])


@pytest.mark.parametrize(("ir_version", "inputs"), [(3, ["x"]), (4, ["x", "w"])])
def test_a_weight_among_the_inputs_is_a_default_from_ir_4(onnx_model, ir_version, inputs):
    header = f'<ir_version: {ir_version}, opset_import: ["": 8]>'
    graph = "g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { n = Neg(w) y = Add(x, n) }"
    session = strida.Session(onnx_model(header + graph))
    assert [port.name for port in session.inputs] == inputs
    x = np.float32([10, 10])
    assert session.run({"x": x})["y"].tolist() == [9, 8]
    if "w" in inputs:
        assert session.run({"x": x, "w": x})["y"].tolist() == [0, 0]


@pytest.mark.parametrize("convert_first", [False, True])
def test_shapes_can_be_fixed(onnx_model, tmp_path, convert_first):
    source, target = onnx_model("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }"), tmp_path / "fixed.strida"
    if convert_first:
        strida.convert(source, source := tmp_path / "free.strida")
    for shapes, message in [
        ({"z": (2, 3)}, "'z'.*its inputs are: x"),
        ({"x": (2, 4)}, r"float32\[N, 3\], so its shape cannot be \[2, 4\]"),
        ({"x": (3,)}, r"cannot be \[3\]"),
    ]:
        with pytest.raises(strida.InvalidArgumentError, match=message):
            strida.convert(source, target, shapes=shapes)
    strida.convert(source, target, shapes={"x": (2, 3)})
    assert strida.Session(target).inputs[0].shape == (2, 3)


def stacking(declared):
    return f"""
    g (float[N,3] x, int64 n) => (float[] all) {{
      all = Loop<body = b (int64 i, bool go) => (bool more, {declared} each) {{
        more = Identity(go)
        each = Neg(x)
      }}>(n, "")
    }}"""


@pytest.mark.parametrize("declared", ["float[]", "float[N,3]", "float[2,3]"])
def test_scan_outputs_of_any_declared_shape(onnx_model, convert_and_compare, declared):
    convert_and_compare(onnx_model(stacking(declared)), x=np.ones((2, 3), np.float32), n=np.array(2))


# ONNX leaves this open. ONNX Runtime does the same, but with the shapes that it infers as well as those declared.
@pytest.mark.parametrize(
    ("declared", "shape"), [("float[]", (0,)), ("float[N,3]", (0, 0, 3)), ("float[2,3]", (0, 2, 3))]
)
def test_no_passes_give_the_declared_shape(onnx_model, declared, shape):
    outputs = strida.Session(onnx_model(stacking(declared))).run({"x": np.ones((2, 3), np.float32), "n": np.array(0)})
    assert outputs["all"].shape == shape
