"""Simplification keeps results and names. A node that it removed has left no name in the file."""

import numpy as np
import onnx
import onnx.parser
import pytest

import strida


def with_weights(graph, **shapes):
    """The model, with seeded positive weights."""
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]>' + graph)
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        array = np.asarray(random.uniform(0.5, 1.5, shape), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def test_outputs_keep_their_names(onnx_model, convert_and_compare):
    model = """
    g (float[2] x) => (float[2] x, float[2] copy, float[2] r, float[2] r2, float[2] r3, float[2] n, float[2] n2,
                       float[2] w, float[2] w2, float[2] folded, float[2] folded2) <float[2] w = {1, 2}> {
      copy = Identity(x)
      r = Relu(x)
      r2 = Identity(r)
      r3 = Identity(r2)
      inner = Neg(x)
      [needless] passed = Identity(inner)
      n = Identity(passed)
      n2 = Identity(passed)
      w2 = Identity(w)
      folded = Neg(w)
      folded2 = Identity(folded)
      [unread] dead = Exp(x)
    }"""
    file = convert_and_compare(onnx_model(model))
    assert b"needless" not in file
    assert b"unread" not in file


def test_constants_fold_in_nested_graphs_too(onnx_model, convert_and_compare):
    graph = """
    g (float[4,8] x, bool flag) => (float[] y) {
      [outer_fold] t = Transpose(w)
      y = If<then_branch = a () => (float[] p) { [inner_fold] n = Neg(t) [stays] p = MatMul(x, n) },
             else_branch = b () => (float[] q) { q = MatMul(x, t) }>(flag)
    }"""
    file = convert_and_compare(onnx_model(with_weights(graph, w=(500, 8))), flag=np.array(True))
    assert b"_fold" not in file
    assert b"stays" in file
    assert len(file) < 2.2 * 500 * 8 * 4


@pytest.mark.parametrize(
    "grow", ["Expand(w, shape)", "Tile(w, shape)", "ConstantOfShape<value = float[1] {2}>(shape)", "Mul(row, column)"]
)
def test_small_constants_stay_small(onnx_model, convert_and_compare, grow):
    graph = f"""
    g (float[300] x) => (float[] y, float[] largest) <int64[2] shape = {{300, 300}}> {{
      big = {grow}
      negative = Neg(big)
      y = Add(x, negative)
      [shrink] largest = ReduceMax(big)
    }}"""
    file = convert_and_compare(onnx_model(with_weights(graph, w=(1, 1), row=(1, 300), column=(300, 1))))
    assert len(file) < 5000
    assert b"shrink" not in file


def test_a_failing_constant_fails_only_the_runs_that_reach_it(onnx_model):
    model = """
    g (bool flag) => (float y) <float[2] w = {1, 2}, int64 good = {1}, int64 bad = {7}> {
      y = If<then_branch = a () => (float p) { p = Gather(w, good) },
             else_branch = b () => (float q) { [beyond] q = Gather(w, bad) }>(flag)
    }"""
    session = strida.Session(onnx_model(model))
    assert session.run({"flag": np.array(True)}) == {"y": 2}
    with pytest.raises(strida.Error, match="beyond"):
        session.run({"flag": np.array(False)})


NORM = "[the_norm] y = BatchNormalization<epsilon = 0.01>(c, scale, shift, mean, variance)"
STATISTICS = dict.fromkeys(["scale", "shift", "mean", "variance"], (6,))


@pytest.mark.parametrize(
    ("x", "layer", "weights"),
    [
        ("2,4,5,5", "Conv(x, w, b)", {"w": (6, 4, 3, 3), "b": (6,)}),
        ("2,4,7", "Conv<group = 2>(x, w)", {"w": (6, 2, 3)}),
        ("2,4,3,3", "ConvTranspose<strides = [2, 2]>(x, w, b)", {"w": (4, 6, 2, 2), "b": (6,)}),
        ("2,4,3,3", "ConvTranspose<group = 2>(x, w)", {"w": (4, 3, 2, 2)}),
        ("3,6", "Gemm<alpha = 0.5, beta = 2.0>(x, w, b)", {"w": (6, 6), "b": (1, 6)}),
        ("3,4", "Gemm<transB = 1>(x, w, b)", {"w": (6, 4), "b": ()}),
        ("4,3", "Gemm<transA = 1, beta = 0.0>(x, w)", {"w": (4, 6)}),
    ],
)
def test_batch_norm_folds(onnx_model, convert_and_compare, x, layer, weights):
    graph = f"g (float[{x}] x) => (float[] y) {{ c = {layer} {NORM} }}"
    assert b"the_norm" not in convert_and_compare(onnx_model(with_weights(graph, **weights, **STATISTICS)))


def test_batch_norm_leaves_shared_weights_alone(onnx_model, convert_and_compare):
    graph = f"""
    g (float[1,4,5] x) => (float[] y, float[] plain, float[] twice) {{
      c = Conv(x, w) {NORM}
      plain = Conv(x, w)
      d = Conv(x, w)
      e = BatchNormalization(d, shift, scale, mean, variance)
      [the_norm_2] twice = BatchNormalization(e, mean, scale, shift, variance)
    }}"""
    assert b"the_norm" not in convert_and_compare(onnx_model(with_weights(graph, w=(6, 4, 3), **STATISTICS)))


@pytest.mark.parametrize(
    ("signature", "nodes"),
    [
        ("(float[6,4] x) => (float[] y, float[] c)", "c = Gemm(x, w)"),
        ("(float[6,4] x) => (float[] y, float[] r)", "c = Gemm(x, w) r = Relu(c)"),
        ("(float[6,4] x) => (float[] y)", "c = Gemm(x, w, by_row)"),
        ("(float[6,4] x, float[6] bias) => (float[] y)", "c = Gemm(x, w, bias)"),
        ("(float[6,4] x, float[4,6] w) => (float[] y)", "c = Gemm(x, w)"),
        ("(float[6,4] x, float[6] mean) => (float[] y)", "c = Gemm(x, w)"),
    ],
    ids=["an output", "another reader", "bias by row", "bias is an input", "default weights", "default mean"],
)
def test_batch_norm_stays_where_folding_is_unsound(onnx_model, convert_and_compare, signature, nodes):
    model = with_weights(f"g {signature} {{ {nodes} {NORM} }}", w=(4, 6), by_row=(6, 1), **STATISTICS)
    assert b"the_norm" in convert_and_compare(onnx_model(model))


def test_batch_norm_stays_after_a_gemm_of_higher_rank(onnx_model):
    model = with_weights(f"g (float[2,6,4] x) => (float[] y) {{ c = Gemm(x, w) {NORM} }}", w=(4, 6), **STATISTICS)
    model.opset_import[0].version = 29
    w, scale, shift, mean, variance = map(onnx.numpy_helper.to_array, model.graph.initializer)
    x = np.linspace(0, 1, 48, dtype=np.float32).reshape(2, 6, 4)
    expected = ((x @ w).swapaxes(1, 2) - mean) / np.sqrt(variance + 0.01) * scale + shift
    actual = strida.Session(onnx_model(model)).run({"x": x})["y"]
    np.testing.assert_allclose(actual, expected.swapaxes(1, 2), rtol=1e-4, atol=1e-5)


def test_control_flow_keeps_only_what_its_results_need(onnx_model, convert_and_compare):
    model = """
    g (float[2] x, bool flag) => (float[2] y) <int64 n = {3}> {
      [unread_capture] outer = Exp(x)
      a, b, c, stack = Loop<body = l (int64 i, bool go, float[2] p, float[2] q, float[2] r)
                                  => (bool go2, float[2] p2, float[2] q2, float[2] r2, float[2] s) {
        go2 = Identity(go)
        p2 = Add(p, q)
        [feeds_the_result] q2 = Sin(q)
        [unread_carried] r2 = Add(r, outer)
        [unread_stack] s = Cos(r)
      }>(n, "", x, x, x)
      z, y = If<then_branch = t () => (float[2] u, float[2] v) { [unread_result] u = Tan(a) v = Neg(a) },
                else_branch = e () => (float[2] u, float[2] v) { u = Identity(x) v = Abs(a) }>(flag)
    }"""
    file = convert_and_compare(onnx_model(model), flag=np.array(True))
    assert b"unread" not in file
    assert b"feeds_the_result" in file


def test_equal_nodes_are_shared_and_unequal_ones_are_not(onnx_model, convert_and_compare):
    model = """
    g (float[3, 3] x) => (float[3, 3] y, float[3, 3] c) <float two = {2}, float also_two = {2}, float three = {3}> {
      [first] a = Mul(x, two)
      [twin] b = Mul(x, also_two)
      [other] t = Mul(x, three)
      [rows] c = Softmax<axis = 0>(a)
      [again] d = Softmax<axis = 0>(b)
      [columns] e = Softmax<axis = 1>(b)
      y = Sum(c, d, e, t)
    }"""
    file = convert_and_compare(onnx_model(model))
    names = [b"first", b"twin", b"other", b"rows", b"again", b"columns"]
    assert [name for name in names if name not in file] == [b"twin", b"again"]


PADDED = "pads = [1, 1, 1, 1]"


@pytest.mark.parametrize(
    ("first", "second", "ending", "left"),
    [
        ("Conv(x, point, bias)", f"Conv<{PADDED}>(x, square, bias)", "Add(a, b)", 1),
        (f"Conv<{PADDED}>(x, square)", "Conv<pads = [0, 1, 0, 1]>(x, row, bias)", "Add(a, b)", 1),
        (f"Conv<{PADDED}>(x, square)", f"Conv<{PADDED}>(x, square)", "Add(b, a)", 1),
        ("Conv<strides = [2, 2]>(x, point)", "Conv<strides = [2, 2], pads = [0, 2, 2, 0]>(x, square)", "Add(a, b)", 1),
        ("Conv(x, point)", f"Conv<{PADDED}>(x, square)", "Add(with_x, b)", 1),
        ("Conv<pads = [0, 1, 0, 1]>(x, row)", "Conv<pads = [1, 0, 1, 0]>(x, column)", "Add(a, b)", 2),
        ("Conv(x, point)", "Conv<pads = [2, 2, 2, 2], dilations = [2, 2]>(x, square)", "Add(a, b)", 2),
        ("Conv(x, point)", 'Conv<auto_pad = "SAME_UPPER">(x, square)', "Add(a, b)", 2),
        ("Conv(x, point)", "Conv(a, point)", "Add(a, b)", 2),
        ("Conv(x, point)", f"Conv<{PADDED}>(x, square)", "Mul(both, a)", 2),
    ],
)
def test_parallel_convolutions_merge(onnx_model, convert_and_compare, first, second, ending, left):
    graph = f"""
    g (float[1,4,7,6] x) => (float[] y) {{
      [first_branch] a = {first}
      [second_branch] b = {second}
      {"with_x = Add(a, x)" if "with_x" in ending else ""}
      {"both = Add(a, b)" if "both" in ending else ""}
      y = {ending}
    }}"""
    shapes = {"point": (4, 4, 1, 1), "square": (4, 4, 3, 3), "row": (4, 4, 1, 3), "column": (4, 4, 3, 1), "bias": (4,)}
    file = convert_and_compare(onnx_model(with_weights(graph, **shapes)))
    assert (b"first_branch" in file) + (b"second_branch" in file) == left


@pytest.mark.parametrize(
    ("shape", "folds"),
    [((1, 4, 1, 1), True), ((4, 1, 1), True), ((4,), False), ((1, 1, 4, 1), False), ((4, 1, 1, 1), False)],
)
@pytest.mark.parametrize("layer", ["Conv", "ConvTranspose"])
def test_arithmetic_by_channel_folds_into_a_layer(onnx_model, convert_and_compare, layer, shape, folds):
    graph = f"""
    g (float[1,4,4,4] x) => (float[] y) {{
      c = {layer}(x, w, b)
      [scaling] s = Mul(gain, c)
      [shifting] y = Add(s, shift)
    }}"""
    file = convert_and_compare(onnx_model(with_weights(graph, w=(4, 4, 1, 1), b=(4,), gain=shape, shift=shape)))
    assert (b"scaling" in file, b"shifting" in file) == (not folds, not folds)


@pytest.mark.parametrize("last", ["Div(e, total)", "Sub(d, log)"])
@pytest.mark.parametrize(("axes", "found"), [("last", True), ("first", False)])
def test_a_softmax_that_is_spelled_out_becomes_one(onnx_model, convert_and_compare, last, axes, found):
    graph = f"""
    g (float[3,3] x) => (float[] y) <int64[1] first = {{0}}, int64[1] last = {{1}}> {{
      most = ReduceMax(x, {axes})
      d = Sub(x, most)
      [powers] e = Exp(d)
      total = ReduceSum(e, last)
      log = Log(total)
      y = {last}
    }}"""
    assert (b"powers" not in convert_and_compare(onnx_model(graph))) == found


def test_shared_weights_are_not_copied_to_take_in_a_factor(onnx_model, convert_and_compare):
    graph = "g (float[1,64,2,2] x) => (float[] y) { a = Conv(x, w) b = Mul(a, k) c = Conv(b, w) y = Mul(c, k) }"
    assert len(convert_and_compare(onnx_model(with_weights(graph, w=(64, 64, 1, 1), k=(64, 1, 1))))) < 2 * 64 * 64 * 4


def test_quantised_weights_stay_small(onnx_model, convert_and_compare):
    numbers = ", ".join(str(i % 7) for i in range(64 * 64))
    graph = f"""
    g (float[1,64] x) => (float[] y) <int8[64,64] q = {{{numbers}}}, float s = {{0.5}}> {{
      w = DequantizeLinear(q, s)
      t = Transpose(w)
      y = Add(x, t)
    }}"""
    assert len(convert_and_compare(onnx_model(graph))) < 2 * 64 * 64


def test_a_transpose_stays_ahead_of_quantisation_in_one_block(onnx_model):
    graph = """
    g (float[1,4,1,1] x) => (uint8[] y) <float[1,1,1,1] scale = {0.5}> {
      p = MaxPool<kernel_shape = [1, 1]>(x)
      t = Transpose<perm = [0, 2, 3, 1]>(p)
      y = QuantizeLinear<axis = 3, block_size = 4>(t, scale)
    }"""
    x = np.float32([1, 2, 3, 4]).reshape(1, 4, 1, 1)
    assert strida.Session(onnx_model(graph, opset=21)).run({"x": x})["y"].tolist() == [[[[2, 4, 6, 8]]]]
