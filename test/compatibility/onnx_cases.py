"""The cases that are converted from ONNX. ONNX Runtime gives the outputs, unless `by_specification` is named."""

import ml_dtypes
import numpy as np
from authoring import Graph, by_onnxruntime, by_specification, integers, noise, onnx_case, text_case
from onnx import TensorProto, numpy_helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

SPECIFIED = {"truth": by_specification}
FLOAT = TensorProto.FLOAT


@onnx_case()
def movement(g):
    x = g.input(noise(2, 1, 3, 2))
    g("Reshape", x, [0, -1])
    g("Reshape", g.input(noise(3, 0)), [0, 3], allowzero=1)
    g.both("Flatten", x, axis=3)
    g("Squeeze", x, [1])
    g("Unsqueeze", x, [0, -1])
    g.both("Transpose", x, perm=[2, 0, 1, 3])
    g("Slice", x, [2, 1], [-9, 2], [2, 0], [-2, 1])
    g("Concat", x, noise(2, 1, 1, 2), axis=2)
    g("Split", x, [1, 2], axis=2, outputs=2)
    g("Split", x, num_outputs=2, outputs=2)
    g("Expand", x, [2, 1, 1])
    g("Tile", x, [1, 1, 1, 2])
    g("Identity", x)


@onnx_case()
def padding(g):
    x = g.input(noise(2, 3))
    g("Pad", x, [1, -1, 0, 2])
    g("Pad", x, [1, 2], 7.0, [1], mode="constant")
    for mode in ("reflect", "edge", "wrap"):
        g("Pad", x, [1, 2, 0, 1], mode=mode)
    g("CenterCropPad", x, [4, 2])
    g("CenterCropPad", x, [6], axes=[1])
    g.both("Trilu", x, 1, upper=0)


@onnx_case(29, by_specification)
def blocks(g):
    deep, wide = g.input(noise(1, 8, 1, 2)), g.input(noise(1, 2, 2, 4))
    for mode in (None, "DCR", "CRD"):
        g("DepthToSpace", deep, blocksize=2, mode=mode)
        g("SpaceToDepth", wide, blocksize=2, mode=mode)
    columns = g.input(noise(1, 4, 4))
    g("Col2Im", columns, [3, 3], [2, 2])
    g("Col2Im", columns, [3, 3], [2, 2], strides=[2, 1], pads=[1, 0, 0, 1], dilations=[1, 2])


@onnx_case()
def shapes(g):
    x, n = g.input(noise(2, 3, 4), ["batch", None, 4]), g.input(3)
    g.both("Shape", x, start=1, end=-1)
    g("Size", x)
    g.both("ConstantOfShape", g.input([2, 3]), value=numpy_helper.from_array(np.int32([7])))
    g("Range", 9, n, -2)
    g.both("EyeLike", g.input(noise(2, 3), ["rows", 3]), k=1, dtype=TensorProto.INT32)
    g.both("OneHot", g.input([[0, -1], [2, 5]]), n, [0.5, 2.0], axis=1)


@onnx_case(29, by_specification)
def indexing(g):
    x, pairs = g.input(noise(2, 3)), g.input([[1, 0], [-1, 1]])
    g.both("Gather", x, pairs, axis=1)
    g("GatherElements", x, [[1, 0, -1]])
    g("GatherElements", x, pairs, axis=1)
    g("GatherND", x, pairs)
    g("GatherND", x, [[2], [0]], batch_dims=1)
    g.both("ReverseSequence", g.input(noise(3, 3)), [3, 1, 2], batch_axis=0, time_axis=1)
    cache, rows = g.input(noise(2, 3, 2)), g.input(noise(2, 2, 2))
    g("TensorScatter", cache, rows, [1, 0])
    g("TensorScatter", cache, rows, [2, 1], mode="circular", axis=1)


@onnx_case(29, by_specification)
def scatters(g):
    x, updates = g.input(noise(2, 3)), g.input(noise(2, 2))
    twice, rows = g.input([[1, 1], [0, -1]]), g.input(noise(2, 3))
    g("ScatterElements", x, [[1, 0], [0, 1]], updates)
    g("ScatterND", x, [[1, 2], [0, 0]], [5.0, 6.0])
    for reduction in ("add", "mul", "min", "max", "mean"):
        g("ScatterElements", x, twice, updates, axis=1, reduction=reduction)
        g("ScatterND", x, [[1], [1]], rows, reduction=reduction)


@onnx_case()
def unary(g):
    x, positive = g.input([-1.5, -0.3, 0.0, 0.5, 1.2, 2.5]), g.input(noise(6, low=0.2))
    for op in ("Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Exp", "Tanh", "Erf"):
        g(op, x)
    for op in ("Sqrt", "Reciprocal", "Log"):
        g(op, positive)
    odd = g.input([np.nan, np.inf, -np.inf, 1.0])
    g("IsNaN", odd)
    g.both("IsInf", odd, detect_negative=0)
    g("IsInf", odd, detect_positive=0)


@onnx_case()
def trigonometry(g):
    x = g.input(noise(6, low=-0.9, high=0.9))
    for op in ("Sin", "Cos", "Tan", "Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Atanh"):
        g(op, x)
    g("Acosh", g.input(noise(6, low=1.1, high=4)))


@onnx_case()
def arithmetic(g):
    a, b = g.input(noise(2, 3)), g.input(noise(3, low=0.3))
    for op in ("Add", "Sub", "Mul", "Div"):
        g(op, a, b)
    g("Pow", b, a)
    for op in ("Min", "Max", "Sum", "Mean"):
        g(op, a, b, 0.75)
    i, j = g.input(np.int32([7, -7, 7, -7])), g.input(np.int32([3, 3, -3, -3]))
    g.both("Mod", i, j, fmod=1)
    g("Div", i, j)


@onnx_case()
def logic(g):
    a, b = g.input([1.0, 2.0, 3.0]), g.input([2.0, 2.0, 2.0])
    for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
        g(op, a, b)
    p, q = g.input([True, False, True]), g.input([[True], [False]])
    for op in ("And", "Or", "Xor"):
        g(op, p, q)
    g("Not", p)
    g("Where", q, a, b)
    i, j = g.input(integers(np.uint8, 4, high=256)), g.input(np.uint8([0, 1, 3, 7]))
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        g(op, i, j)
    g("BitwiseNot", i)
    for direction in ("LEFT", "RIGHT"):
        g("BitShift", i, j, direction=direction)


@onnx_case()
def activations(g):
    x = g.input([-3.5, -1.2, -0.3, 0.0, 0.4, 0.8, 1.5, 3.5])
    for op in ("Relu", "Sigmoid", "HardSwish", "Softplus", "Softsign", "Mish"):
        g(op, x)
    for op in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu"):
        g.both(op, x, alpha=0.6)
    g.both("Selu", x, alpha=1.5, gamma=2.0)
    g.both("HardSigmoid", x, alpha=0.3, beta=0.4)
    g.both("Gelu", x, approximate="tanh")
    g.both("Shrink", x, bias=0.25, lambd=1.0)
    g("PRelu", x, noise(8))
    g("Clip", x, -1.0, 0.5)
    g("Clip", x, None, 0.5)


@onnx_case(29, by_specification)
def gates(g):
    a, b = g.input(noise(2, 4)), g.input(noise(2, 4))
    g.both("Swish", a, alpha=1.7)
    g.both("SwiGLU", a, b, alpha=0.6)
    g.both("GeGLU", a, b, approximate="tanh")
    small = g.input([1e-6, -3e-7, 2e-5])
    for op in ("Log1p", "Expm1"):
        g(op, g("Abs", a))
        g(op, small)


@onnx_case()
def reductions(g):
    x, positive, axes = g.input(noise(2, 3, 2)), g.input(noise(2, 3, 2, low=0.5)), g.constant([-1, 0])
    for kind in ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"):
        g(f"Reduce{kind}", x, axes, keepdims=0)
    g("ReduceLogSum", positive, axes)
    g.both("ReduceSum", x, noop_with_empty_axes=1)
    ties = g.input([[1.0, 3.0, 3.0], [2.0, 0.0, 0.0]])
    for op in ("ArgMax", "ArgMin"):
        g.both(op, ties, axis=1, keepdims=0, select_last_index=1)


@onnx_case(29, by_specification)
def running_results(g):
    x = g.input(noise(2, 5))
    for op in ("CumSum", "CumProd"):
        g.both(op, x, 1, exclusive=1, reverse=1)
    g.both("LogCumSumExp", x, axis=1)
    g("TopK", x, [2], outputs=2)
    g("TopK", x, [1], axis=0, largest=0, sorted=1, outputs=2)


@onnx_case()
def products(g):
    a, b = g.input(noise(3, 4)), g.input(noise(2, 4, 3))
    g("MatMul", a, b)
    g("MatMul", a, noise(4))
    g.both("Gemm", g.input(noise(3, 3)), noise(3, 3), noise(3), alpha=0.5, beta=2.0, transA=1, transB=1)
    g("Einsum", a, b, equation="ij,bjk->kbi")
    g("Einsum", b, equation="...ij->...j")
    tokens, experts = g.input(noise(3, 2)), g.input([[1, 0], [1, 1], [0, 1]])
    g.opset = 29
    g.both("GroupedMatMul", tokens, noise(2, 2, 2), experts, noise(2, 2), transB=1, **SPECIFIED)


@onnx_case()
def convolutions(g):
    x, w = g.input(noise(1, 2, 4, 5)), g.constant(noise(2, 2, 2, 3))
    g.both("Conv", x, w, noise(2), kernel_shape=[2, 3], strides=[1, 2], dilations=[2, 1], pads=[1, 0, 0, 2])
    g("Conv", x, noise(4, 1, 3, 3), group=2)
    for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        g("Conv", x, w, auto_pad=mode, strides=[1, 2])
    y = g.input(noise(1, 2, 2, 2))
    g.both("ConvTranspose", y, w, noise(2), strides=[2, 2], pads=[0, 1, 1, 0], output_padding=[1, 0], dilations=[1, 2])
    g("ConvTranspose", y, noise(2, 1, 3, 3), group=2, strides=[2, 2], output_shape=[4, 4])


@onnx_case(29, by_specification)
def other_convolutions(g):
    x, w = g.input(noise(1, 2, 4)), g.constant(noise(2, 1, 3))
    g("CausalConvWithState", x, w, outputs=2)
    g("CausalConvWithState", x, w, noise(2), g.input(noise(1, 2, 4)), dilation=2, activation="silu", outputs=2)
    image = g.input(noise(1, 2, 3, 3))
    g("DeformConv", image, noise(1, 2, 2, 2), g.input(noise(1, 8, 2, 2, low=-1, high=1)))
    offsets, mask = g.input(noise(1, 16, 2, 2, low=-1, high=1)), g.input(noise(1, 8, 2, 2))
    window = {"kernel_shape": [2, 2], "strides": [2, 1], "pads": [1, 0, 0, 1], "dilations": [1, 2]}
    g("DeformConv", image, noise(2, 1, 2, 2), offsets, noise(2), mask, group=2, offset_group=2, **window)


@onnx_case()
def pools(g):
    x = g.input(noise(1, 2, 4, 5))
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}
    g("MaxPool", x, dilations=[1, 2], storage_order=1, outputs=2, **window)
    values, indices = g("MaxPool", g.input(noise(1, 1, 4, 4)), kernel_shape=[2, 2], strides=[2, 2], outputs=2)
    g("MaxUnpool", values, indices, kernel_shape=[2, 2], strides=[2, 2])
    g("AveragePool", x, **window)
    g("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 0, 0], count_include_pad=1)
    for p in (None, 3):
        g("LpPool", x, kernel_shape=[3, 3], p=p)
    g("GlobalMaxPool", x)
    g("GlobalAveragePool", x)
    g.both("GlobalLpPool", x, p=1, truth=_at_opset(21))


def _at_opset(version):
    """For an operator of which ONNX Runtime has only an earlier version, with the same meaning."""

    def truth(model, inputs):
        model.opset_import[0].version = version
        return by_onnxruntime(model, inputs)

    return truth


@onnx_case()
def resizing(g):
    x, sizes = g.input(noise(1, 1, 3, 4)), g.constant([1, 1, 5, 3])
    g("Resize", x, None, [1.0, 1.0, 2.0, 0.5])
    for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
        g("Resize", x, None, None, [1, 1, 4, 8], coordinate_transformation_mode="asymmetric", nearest_mode=rounding)
    for mode in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"):
        g("Resize", x, None, [1.0, 1.0, 1.5, 0.3], mode="linear", coordinate_transformation_mode=mode, **SPECIFIED)
    g("Resize", x, None, None, sizes, mode="cubic")
    g("Resize", x, None, None, sizes, mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1)
    g("Resize", x, None, None, [1, 1, 2, 2], mode="linear", antialias=1)
    for policy in ("not_larger", "not_smaller"):
        g("Resize", x, None, None, [6, 4], axes=[2, 3], keep_aspect_ratio_policy=policy)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 3.0}
    g("Resize", x, [0, 0, 0.2, 0.1, 1, 1, 1.4, 0.8], None, sizes, mode="linear", **crop)


@onnx_case(21)
def sampling(g):
    x, grid = g.input(noise(1, 1, 4, 5)), g.input(noise(1, 2, 3, 2, low=-1.4, high=1.4))
    g.both("GridSample", x, grid, mode="nearest", padding_mode="border", align_corners=1)
    g("GridSample", x, grid, mode="cubic", padding_mode="reflection")
    g.both("AffineGrid", g.input(noise(1, 2, 3)), [1, 1, 2, 3], align_corners=1)
    rois, batch = g.input([[0.3, 0.4, 3.2, 2.7], [1.1, 0.2, 3.9, 1.6]]), g.constant([0, 0])
    bins = {"output_height": 2, "output_width": 3, "sampling_ratio": 2, "spatial_scale": 0.8}
    g.both("RoiAlign", x, rois, batch, coordinate_transformation_mode="output_half_pixel", **bins)
    g("RoiAlign", x, rois, batch, mode="max", **bins | {"sampling_ratio": 1})
    g("MaxRoiPool", x, g.input([[0.0, 0.0, 2.0, 8.0, 6.0]]), pooled_shape=[2, 2], spatial_scale=0.5)


@onnx_case()
def normalization(g):
    x, channels, last = g.input(noise(2, 4, 2)), [g.constant(noise(4)) for _ in range(3)], g.constant(noise(2))
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        g.both(op, x, axis=1)
    g("LayerNormalization", x, last)
    g("LayerNormalization", x, noise(4, 2), noise(4, 2), axis=1, epsilon=0.1, stash_type=1, outputs=3)
    g("RMSNormalization", x, last)
    g("RMSNormalization", x, noise(4, 2), axis=1, epsilon=0.1)
    g.both("LpNormalization", x, axis=1, p=1)
    variance = g.constant(noise(4, low=0.01, high=0.1))
    g.both("BatchNormalization", x, *channels, variance, epsilon=0.1)
    g("BatchNormalization", x, *channels, variance, training_mode=1, momentum=0.7, outputs=3)


@onnx_case(21)
def image_normalization(g):
    x, scale, bias = g.input(noise(2, 4, 1, 3)), g.constant(noise(4)), g.constant(noise(4))
    g.both("InstanceNormalization", x, scale, bias, epsilon=0.1)
    g("GroupNormalization", x, scale, bias, num_groups=2, epsilon=0.1)
    g("LRN", x, size=3)
    g("LRN", x, size=3, alpha=0.5, beta=0.6, bias=2.0)
    g.both("MeanVarianceNormalization", x, axes=[1, 3])


@onnx_case(10)
def opset_10(g):
    x = g.input(noise(2, 3, 2))
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        g(op, x)
    g("OneHot", g.input([0, 2, 1]), 3, [0.0, 1.0])
    g("Pad", x, pads=[0, 1, 0, 0, 0, 1], value=2.0)
    g("Slice", x, [1], [3], [1])
    g("Clip", x, min=-0.5, max=1.0)
    g("ReduceMean", x, axes=[1])
    g("Resize", g.input(noise(1, 1, 2, 2)), [1.0, 1.0, 2.0, 1.5], mode="linear")


@onnx_case(11)
def opset_11(g):
    x = g.input(noise(1, 1, 3, 4))
    g("Resize", x, np.float32([]), [1.0, 1.0, 1.0, 2.0], coordinate_transformation_mode="tf_half_pixel_for_nn")


@onnx_case(18)
def opset_18(g):
    g("GroupNormalization", g.input(noise(2, 4, 3)), noise(2), noise(2), num_groups=2)


@onnx_case()
def losses(g):
    scores, labels, weights = g.input(noise(4, 3)), g.input([2, 0, 1, 2]), g.constant(noise(3, low=0.5))
    for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
        g.both(op, scores, labels, weights, reduction="sum", ignore_index=1, **SPECIFIED)
        g(op, scores, labels, reduction="none", **SPECIFIED)


@onnx_case(29, by_specification)
def signals(g):
    real, size = g.input(noise(1, 6, 1)), g.input(6)
    g.both("DFT", real, onesided=1)
    g("DFT", g.input(noise(1, 3, 2)), 4, 1, inverse=1)
    g.both("STFT", real, 2, noise(4), onesided=0)
    for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
        g.both(op, size, periodic=0, output_datatype=TensorProto.FLOAT16)
    g("HammingWindow", size, alpha=0.6, beta=0.3)
    g("MelWeightMatrix", g.input(3), 16, 8000, 100.0, 3500.0)


@onnx_case(25, by_specification)
def attention(g):
    q, k, v = g.input(noise(1, 2, 3, 2)), g.input(noise(1, 1, 3, 2)), g.input(noise(1, 1, 3, 2))
    g.both("Attention", q, k, v, is_causal=1, scale=0.4, softcap=1.5, softmax_precision=FLOAT)
    g("Attention", q, k, v, left_window_size=1, right_window_size=0)
    g("Attention", q, k, v, None, None, None, g.input([2]))
    past = [g.input(noise(1, 1, 1, 2)) for _ in range(2)]
    g("Attention", q, k, v, g.input(noise(3, 4)), *past, qk_matmul_output_mode=3, outputs=4)
    flat = g.input(noise(1, 2, 8))
    g("Attention", flat, *[g.input(noise(1, 2, 4)) for _ in range(2)], q_num_heads=4, kv_num_heads=2)
    g("RotaryEmbedding", flat, noise(3, 2), noise(3, 2), g.input([[2, 0]]), num_heads=2)
    g("RotaryEmbedding", flat, noise(1, 2, 2), noise(1, 2, 2), num_heads=1, interleaved=1, rotary_embedding_dim=4)


@onnx_case(23, by_specification)
def opset_23(g):
    q, k, v = (g.input(noise(1, 1, 3, 2)) for _ in range(3))

    def broadcast(model, inputs):
        """At this opset, a mask whose last size is 1 is not padded."""
        return by_specification(model, inputs | {mask: np.repeat(inputs[mask], 3, 1)})

    mask = g.input(noise(3, 1))
    g("Attention", q, k, v, mask, truth=broadcast)


@onnx_case()
def microsoft_attention(g):
    q, k, v = g.input(noise(1, 3, 32)), g.input(noise(1, 3, 16)), g.input(noise(1, 3, 16))
    heads, lengths = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}, (g.input(np.int32([2])), np.int32(3))
    g("ms_GroupQueryAttention", q, k, v, None, None, *lengths, causal=0, smooth_softmax=1, **heads)
    angles, past = noise(4, 8), [g.input(noise(1, 1, 2, 16)) for _ in range(2)]
    rotary = {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 2, "scale": 0.3, "softcap": 1.5}
    token = (g.input(noise(1, 1, 64)), None, None)
    g("ms_GroupQueryAttention", *token, *past, *lengths, np.cos(angles), np.sin(angles), **rotary, **heads)
    q, k, v = (g.input(noise(1, 3, 4)) for _ in range(3))
    g("ms_MultiHeadAttention", q, k, v, noise(12), num_heads=2, unidirectional=1, scale=0.3)
    g("ms_MultiHeadAttention", q, k, v, None, g.input(np.int32([[1, 0, 1]])), num_heads=2, mask_filter_value=-2.0)
    g("ms_RotaryEmbedding", q, g.input([1]), noise(4, 1), noise(4, 1))


@onnx_case()
def on_the_host(g):
    x = g.input([[2.0, 0.0], [1.0, 3.0], [2.0, 0.0]])
    g("NonZero", x)
    g("Unique", x, outputs=4)
    g("Unique", x, axis=0, sorted=0, outputs=4)
    g("Det", g.input(noise(2, 3, 3)))
    boxes, scores = g.input([[[1.0, 1, 2, 2], [1, 1, 2, 2.4], [2, 2, 3, 3], [4, 4, 5, 5]]]), [[[0.9, 0.8, 0.7, 0.1]]]
    g.both("NonMaxSuppression", boxes, scores, [3], [0.1], [0.2], center_point_box=1)
    g.opset = 26
    g("BitCast", x, to=TensorProto.INT32, **SPECIFIED)


@onnx_case(21)
def random_numbers(g):
    """The series is Strida's own and may change, so the outputs are rounded statistics."""
    uniform = g("RandomUniform", shape=[2000], low=2.0, high=6.0, seed=1.0)
    for op in ("ReduceMin", "ReduceMean", "ReduceMax"):
        g("Round", g(op, uniform))
    normal = g("RandomNormalLike", g("Expand", g.input([0.0]), [2000]), mean=5.0, scale=3.0, seed=2.0)
    mean = g("Round", g("ReduceMean", normal))
    g("Round", g("Div", g("ReduceL2", g("Sub", normal, mean)), 2000**0.5))


@onnx_case(29, by_specification)
def types(g):
    """A constant of each type. Which of its elements are read is an input, so that it is not folded."""
    indices = g.input([4, 0, 3, 1, 2])
    for dtype in (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64):
        g("Gather", np.array([np.iinfo(dtype).min, 1, 2, 100, np.iinfo(dtype).max], dtype), indices)
    for dtype in (np.float16, np.float32, np.float64):
        g("Gather", np.array([-np.inf, 1 / 3, -2.5, 0, np.pi], dtype), indices)
    g("Gather", [True, False, False, True, True], indices)


@onnx_case(29, by_specification)
def small_types(g):
    indices = g.input([4, 0, 3, 1, 2])
    floats = "bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float6_e2m3fn float6_e3m2fn"
    values = {name: [-1.4, 0.3, 0, 5.7, 2.2] for name in [*floats.split(), "float4_e2m1fn"]}
    values |= {"float8_e8m0fnu": [0.25, 1, 2, 8, 0.5], "int4": [-8, 7, 0, -1, 3], "uint4": [15, 0, 8, 1, 6]}
    values |= {"int2": [-2, 1, 0, -1, 1], "uint2": [3, 0, 2, 1, 3]}
    for name, numbers in values.items():
        g("Cast", g("Gather", np.array(numbers).astype(getattr(ml_dtypes, name)), indices), to=FLOAT)


@onnx_case(29, by_specification)
def casts(g):
    x, positive = g.input([-2.7, 0.3, 1.6, 500.0]), g.input([0.3, 1.4, 1.6, 5.0])
    for to in (TensorProto.INT32, TensorProto.FLOAT16, TensorProto.BOOL, TensorProto.DOUBLE):
        g("Cast", x, to=to)
    g("CastLike", x, g("Unique", g.input(np.int16([1]))))
    for saturate in (None, 0):
        g("Cast", g("Cast", x, to=TensorProto.FLOAT8E4M3FN, saturate=saturate), to=FLOAT)
    for mode in (None, "down", "nearest"):
        g("Cast", g("Cast", positive, to=TensorProto.FLOAT8E8M0, round_mode=mode), to=FLOAT)
    g("Range", g.input(np.float16(1)), np.float16(3), np.float16(0.5), stash_type=FLOAT)


@onnx_case(25, by_specification)
def quantizing(g):
    x, codes = g.input(noise(2, 4)), g.input(integers(np.int8, 2, 4, low=-100))
    g("QuantizeLinear", x, 0.013, np.uint8(120))
    g("QuantizeLinear", x, [0.02, 0.03], np.int8([1, -2]), axis=0, precision=FLOAT)
    g("QuantizeLinear", x, noise(2, 2, low=0.01, high=0.1), block_size=2, output_dtype=TensorProto.INT16)
    g("Cast", g("QuantizeLinear", x, 0.002, output_dtype=TensorProto.FLOAT8E4M3FN, saturate=0), to=FLOAT)
    g("DequantizeLinear", codes, noise(4), integers(np.int8, 4))
    g("DequantizeLinear", codes, noise(1, 4), axis=0, block_size=2, output_dtype=TensorProto.FLOAT16)
    g("DynamicQuantizeLinear", x, outputs=3)


@onnx_case(21, by_specification)
def integer_products(g):
    a, b = g.input(integers(np.uint8, 3, 8, high=256)), g.constant(integers(np.int8, 8, 4, low=-100))
    g("MatMulInteger", a, b, np.uint8(120), np.int8(3))
    g("QLinearMatMul", a, 0.02, np.uint8(120), b, 0.01, np.int8(0), 0.07, np.uint8(128))
    x, w = g.input(integers(np.uint8, 1, 2, 4, 4, high=256)), g.constant(integers(np.int8, 2, 2, 3, 3, low=-100))
    g("ConvInteger", x, w, np.uint8(120), pads=[1, 1, 0, 0], strides=[1, 2])
    bias = integers(np.int32, 2, high=4000)
    g("QLinearConv", x, 0.02, np.uint8(120), w, [0.01, 0.02], np.int8([0, 0]), 0.11, np.uint8(128), bias, pads=[1] * 4)


@onnx_case(21)
def imported_qdq(g):
    def rounded(x, scale, zero):
        return g("DequantizeLinear", g("QuantizeLinear", x, scale, np.uint8(zero)), scale, np.uint8(zero))

    scales = noise(4, low=0.005, high=0.01)
    w = g("DequantizeLinear", integers(np.int8, 4, 2, 3, 3, low=-100), scales, axis=0)
    bias = g("DequantizeLinear", integers(np.int32, 4, high=4000), scales * np.float32(0.017), axis=0)
    y = rounded(g("Relu", g("Conv", rounded(g.input(noise(1, 2, 4, 4)), 0.017, 128), w, bias)), 0.031, 0)
    g("MatMul", g("Flatten", y), g("DequantizeLinear", integers(np.int8, 16, 3, low=-100), 0.01))


@onnx_case(21)
def imported_4_bits(g):
    x = g.input(noise(2, 32))
    sizes = {"K": 32, "N": 4, "bits": 4, "block_size": 16}
    codes, zeros = integers(np.uint8, 4, 2, 8, high=256), integers(np.uint8, 4, 1, high=256)
    g("ms_MatMulNBits", x, codes, noise(4, 2), zeros, **sizes)
    g("ms_MatMulNBits", x, integers(np.uint8, 4, 2, 16, high=256), noise(4, 2), **sizes | {"bits": 8})
    signed = integers(ml_dtypes.int4, 32, 4, low=-8, high=8)
    g("MatMul", x, g("DequantizeLinear", signed, noise(2, 4), axis=0, block_size=16))
    g("MatMul", x, g("DequantizeLinear", integers(ml_dtypes.uint4, 32, 40, high=16), noise(40)))
    table = integers(ml_dtypes.uint4, 4, 32, high=16)
    g("ms_GatherBlockQuantized", table, g.input([3, 0]), noise(4, 2), block_size=16)


@onnx_case(21)
def imported_operators(g):
    a, b = (g.input(integers(np.uint8, 2, 8, high=256)) for _ in range(2))
    w, middle = g.constant(integers(np.int8, 8, 3, low=-60, high=60)), g.constant(np.uint8(128))
    g("ms_QLinearAdd", a, 0.021, middle, b, 0.0337, middle, 0.0471, middle)
    g("ms_QLinearSigmoid", a, 0.021, middle, 1 / 256, np.uint8(0))
    g("ms_QGemm", a, 0.021, middle, w, 0.01, np.int8(0), integers(np.int32, 3), 0.0471, middle)
    g("ms_MatMulIntegerToFloat", a, w, 0.021, 0.01, middle)
    g("ms_DynamicQuantizeMatMul", g.input(noise(2, 8)), w, 0.01)


@onnx_case(29, by_specification)
def packing(g):
    x = g.input(integers(np.uint8, 3, 5, high=3))
    g("Pack", x, bits=3)
    g("Pack", x, radix=3, group_size=2, axis=0, output_type=TensorProto.UINT32)
    g("Unpack", g.input(integers(np.uint8, 2, 2, high=256)), 5, bits=3)
    g("Unpack", g("Pack", x, radix=3, group_size=3, axis=0), 3, radix=3, group_size=3, axis=0)


def _gguf(g, names, **attributes):
    for name in names.split():
        elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
        for _ in range(100):  # Until the bytes that hold scales give moderate numbers.
            trial = Graph(g.opset, g.truth)
            payload, settings = integers(np.uint8, size, high=256), {"format": f"gguf:{name}", "shape": [elements]}
            with np.errstate(all="ignore"):
                if 1e-2 < np.abs(trial.values[trial("DequantizePacked", payload, **settings)]).max() < 1e4:
                    break
        else:
            raise AssertionError(f"no payload suits {name}")
        g("DequantizePacked", g.input(payload), **settings, **attributes)


@onnx_case(29, by_specification)
def gguf_blocks(g):
    _gguf(g, "q1_0 q2_0 q4_0 q4_1 q5_0 q5_1 q8_0 q8_1 iq4_nl mxfp4 nvfp4")
    _gguf(g, "q4_0", output_dtype=TensorProto.FLOAT16)


@onnx_case(29, by_specification)
def gguf_superblocks(g):
    _gguf(g, "q2_k q3_k q4_k q5_k q6_k iq4_xs tq1_0 tq2_0")


@onnx_case(21)
def recurrent(g):
    x, lengths = g.input(noise(3, 2, 2), ["steps", "batch", 2]), g.input(np.int32([3, 2]))
    g("LSTM", x, noise(1, 8, 2), noise(1, 8, 2), noise(1, 16), lengths, hidden_size=2, outputs=3)


@onnx_case(21)
def recurrent_float16(g):
    x, w, r = g.input(np.float16(noise(3, 1, 2))), np.float16(noise(1, 6, 2)), np.float16(noise(1, 6, 2))

    def in_float32(model, inputs):
        for port in model.graph.input:
            port.type.tensor_type.elem_type = FLOAT
        return map(np.float16, by_onnxruntime(model, {name: np.float32(x) for name, x in inputs.items()}))

    g("GRU", x, w, r, hidden_size=2, direction="reverse", outputs=2, truth=in_float32)


text_case(
    "control_flow",
    """g (float[2] x, int64 n, float[2] gain) => (float[2] last, float[N, 2] all) <float[2] gain = {0.5, -1.5}> {
      yes = Constant<value = bool {1}>()
      last, all = Loop(n, yes, x) <body = b (int64 i, bool go, float[2] a) => (bool on, float[2] next, float[2] seen) {
        two = Constant<value = int64 {2}>()
        early = Less(i, two)
        next = If(early) <then_branch = t () => (float[2] p) { p = Mul(a, gain) },
                          else_branch = e () => (float[2] q) { q = Add(a, x) }>
        on = LessOrEqual(i, two)
        seen = Neg(next) }> }""",
    lambda: {"x": noise(2), "n": np.array(9)},
    lambda: {"x": noise(2), "n": np.array(1), "gain": noise(2)},
    lambda: {"x": noise(2), "n": np.array(0)},
)

text_case(
    "scan",
    """g (float[2] start, float[N, 2] x) => (float[2] total, float[2, N] sums) {
      total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
        body = b (float[2] a, float[2] row) => (float[2] next, float[2] out) {
          next = Add(a, row) out = Abs(next) }> }""",
    lambda: {"start": noise(2), "x": noise(3, 2)},
)

text_case(
    "sequences",
    """g (seq(float[N]) s, float[2, 3] x, int64 i)
        => (seq(float[N]) edited, int64 size, float[N] read, float[N] joined, float[2, 3] stacked,
            seq(float[2, N]) cut) {
      read = SequenceAt(s, i)
      longer = SequenceInsert(s, read, i)
      edited = SequenceErase(longer)
      size = SequenceLength(longer)
      empty = SequenceEmpty<dtype = 1>()
      one = SequenceInsert(empty, read)
      joined = ConcatFromSequence<axis = 0>(one)
      columns = SplitToSequence<axis = 1, keepdims = 0>(x)
      stacked = ConcatFromSequence<axis = 1, new_axis = 1>(columns)
      lengths = Constant<value = int64[2] {1, 2}>()
      cut = SplitToSequence<axis = 1>(x, lengths) }""",
    lambda: {"s": [noise(1), noise(3), noise(2)], "x": noise(2, 3), "i": np.array(1)},
)

text_case(
    "optionals",
    """g (optional(float[2]) maybe, float[2] x) => (bool has, float[2] y, optional(float[2]) wrapped) {
      has = OptionalHasElement(maybe)
      y = If(has) <then_branch = t () => (float[2] p) { p = OptionalGetElement(maybe) },
                   else_branch = e () => (float[2] q) { q = Neg(x) }>
      wrapped = Optional(y) }""",
    lambda: {"maybe": None, "x": noise(2)},
    lambda: {"maybe": noise(2), "x": noise(2)},
)
