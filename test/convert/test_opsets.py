"""Old forms of operators mean what they meant at their opset."""

import numpy as np
import pytest

import strida

X = "float[2,3,4] x"
IMAGE = "float[1,2,4,6] x"
SCALES = "s = Constant<value = float[4] {1, 1, 1.5, 0.5}>()"
EMPTY = "e = Constant<value = float[0] {}>()"
SIZES = "n = Constant<value = int64[4] {1, 2, 7, 3}>()"
SCATTER = "i = Constant<value = int64[1,2] {2, 0}>()"
NORM = "a = Abs(v) y = BatchNormalization<{}>(x, s, b, m, a)"
REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]

CASES = [
    (9, X, "y = Slice<starts = [1, -3], ends = [9, -1], axes = [1, 2]>(x)"),
    (7, X, "y = Slice<starts = [1], ends = [2]>(x)"),
    (7, X, "y = Clip<min = -0.5, max = 1.0>(x)"),
    (10, X, "y = Clip<max = 1.0>(x)"),
    (10, X, "y = Clip<min = 0.0>(x)"),
    (10, X, "y = Pad<pads = [0, 1, 2, 1, 0, -1], value = 2.5>(x)"),
    (7, "double[2,3] x", "p = Pad<pads = [0, 1, 2, 1], value = 2.5>(x) y = Cast<to = 1>(p)"),
    (7, X, 'y = Pad<pads = [0, 1, 2, 0, 2, 1], mode = "reflect">(x)'),
    (11, "float[1,3,1] x", "y = Squeeze<axes = [-1]>(x)"),
    (7, "float[1,3,1] x", "y = Squeeze(x)"),
    (12, X, "y = Unsqueeze<axes = [0, -1]>(x)"),
    (11, X, "a, y = Split<axis = -1, split = [1, 3]>(x)"),
    (7, X, "a, b, y = Split<axis = 1>(x)"),
    (13, X, "a, y = Split<axis = 2>(x)"),
    (18, X, "a, y = Split<axis = 1, num_outputs = 2>(x)"),
    *[(12, X, f"y = Reduce{name}<axes = [0, -1], keepdims = 0>(x)") for name in REDUCTIONS],
    (17, X, "a = Abs(x) y = ReduceLogSum<axes = [1]>(a)"),
    (7, X, "y = ReduceMean(x)"),
    (13, X, "y = ReduceSum<noop_with_empty_axes = 1>(x)"),
    *[(opset, X, f"y = {op}(x)") for opset in (7, 12, 13) for op in ("Softmax", "LogSoftmax")],
    *[(opset, X, "y = Softmax<axis = 0>(x)") for opset in (11, 13)],
    (7, IMAGE, "y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)"),
    (9, IMAGE, 's = Constant<value = float[4] {1, 1, 2, 1.5}>() y = Upsample<mode = "linear">(x, s)'),
    (10, "float[1,2,5,7] x", "s = Constant<value = float[4] {1, 1, 1.7, 0.6}>() y = Resize(x, s)"),
    (10, IMAGE, SCALES + ' y = Resize<mode = "linear">(x, s)'),
    (11, IMAGE, f"{EMPTY} {SCALES} y = Resize(x, e, s)"),
    (11, IMAGE, f'{EMPTY} {SIZES} y = Resize<mode = "cubic">(x, e, e, n)'),
    (11, IMAGE, f'{EMPTY} {SIZES} y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, e, e, n)'),
    (9, "float[2,3] x, float[1,2] u", SCATTER + " y = Scatter<axis = 1>(x, i, u)"),
    (7, X, "y = Dropout<ratio = 0.3>(x)"),
    (13, X, "r = Constant<value_float = 0.5>() t = Constant<value = bool {0}>() y = Dropout(x, r, t)"),
    (13, X, "d, m = Dropout(x) y = Cast<to = 1>(m)"),
    (7, X + "".join(f", float[3] {n}" for n in "sbmv"), NORM.format("spatial = 1, momentum = 0.8")),
    (7, X + "".join(f", float[3,4] {n}" for n in "sbmv"), NORM.format("spatial = 0, epsilon = 0.1")),
    (15, X + "".join(f", float[3] {n}" for n in "sbmv"), NORM.format("training_mode = 0")),
    (19, X, "h = Cast<to = 10, saturate = 1>(x) y = CastLike<saturate = 1>(h, x)"),
    (13, X, "c = Constant<value_floats = [1.0, 2.0, 3.0, 4.0]>() y = Add(x, c)"),
    (13, X, "c = Constant<value_ints = [4, -1]>() y = Reshape(x, c)"),
    (13, X, "c = Constant<value_int = 0>() y = Gather(x, c)"),
]


@pytest.mark.parametrize(("opset", "inputs", "body"), CASES)
def test_agrees_with_onnx_runtime(onnx_model, convert_and_compare, opset, inputs, body):
    convert_and_compare(onnx_model(f"g ({inputs}) => (float[] y) {{ {body} }}", opset))


def test_opset_6_broadcasts_trailing_axes(onnx_model):
    path = onnx_model("g (float[2,3] x, float[3] b) => (float[] y) { y = Add<broadcast = 1>(x, b) }", 6)
    x, b = np.arange(6, dtype=np.float32).reshape(2, 3), np.float32([10, 20, 30])
    np.testing.assert_array_equal(strida.Session(path).run({"x": x, "b": b})["y"], x + b)
