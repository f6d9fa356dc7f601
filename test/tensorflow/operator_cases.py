"""Functions that between them hold the operators. Each names those that it is about: TensorFlow's, and TFLite's."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from beside_tensorflow import integers, noise
from tensorflow import raw_ops as raw


@dataclass
class Case:
    operators: list
    function: object
    inputs: tuple
    shapes: list | None


CASES = []


def case(operators, function, *inputs, shapes=None):
    CASES.append(Case(operators.split(), function, inputs, shapes))


def each(*functions):
    return lambda *inputs: [function(*inputs) for function in functions]


X, Y = noise(2, 3, 4), noise(3, 4)
POSITIVE, UNIT = noise(2, 3, 4, low=0.1), noise(2, 3, 4, low=-0.9, high=0.9)
I, J = integers(3, 4), np.int32([3, -2, 5, -7])  # noqa: E741
HALVES = np.arange(-3, 3.5, 0.5, np.float32)
SPECIAL = np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan])
IMAGE, VOLUME = noise(2, 9, 8, 4), noise(1, 5, 6, 7, 2)

# ---- Elementwise ----

case("Abs ABS Neg NEG Sign SIGN Square SQUARE", each(tf.abs, tf.negative, tf.sign, tf.square), X)
case("Floor FLOOR Ceil CEIL Round ROUND", each(tf.floor, tf.math.ceil, tf.round), HALVES)
case("Rint Round", lambda x, i: [tf.math.rint(x), raw.Round(x=i)], HALVES, I)
case("Sqrt SQRT Rsqrt RSQRT Log LOG Exp EXP", each(tf.sqrt, tf.math.rsqrt, tf.math.log, tf.exp), POSITIVE)
case(
    "Reciprocal Inv Expm1 Log1p",
    each(tf.math.reciprocal, lambda x: raw.Inv(x=x), tf.math.expm1, tf.math.log1p),
    POSITIVE,
)
case("Sin SIN Cos COS Tanh TANH Sigmoid LOGISTIC", each(tf.sin, tf.cos, tf.tanh, tf.sigmoid), X)
case("Tan Asin Acos Atan Atanh", each(tf.tan, tf.asin, tf.acos, tf.atan, tf.atanh), UNIT)
case("Sinh Cosh Asinh Acosh", each(tf.sinh, tf.cosh, tf.asinh, lambda x: tf.acosh(x + 1)), POSITIVE)
case("Erf Erfc Selu Softplus Softsign", each(tf.math.erf, tf.math.erfc, tf.nn.selu, tf.nn.softplus, tf.nn.softsign), X)
case("IsNan IsInf IsFinite", each(tf.math.is_nan, tf.math.is_inf, tf.math.is_finite), SPECIAL)
case("CheckNumerics", lambda x: tf.debugging.check_numerics(x, "x"), X)
case("Relu RELU Relu6 RELU6 Elu ELU", each(tf.nn.relu, tf.nn.relu6, tf.nn.elu), X * 4)
case("LeakyRelu LEAKY_RELU", each(tf.nn.leaky_relu, lambda x: tf.nn.leaky_relu(x, 0.7)), X)
case("HARD_SWISH", lambda x: x * tf.nn.relu6(x + 3) * (1 / 6), X * 3)
case("AddV2 ADD Sub SUB Mul MUL RealDiv DIV", each(tf.add, tf.subtract, tf.multiply, tf.divide), X, Y)
case("ADD MUL", lambda x, y: [tf.nn.relu6(x + y * 5), tf.nn.relu(x * y)], X * 3, Y)
case(
    "Add Div Mod TruncateMod", lambda a, b: [op(x=a, y=b) for op in (raw.Add, raw.Div, raw.Mod, raw.TruncateMod)], I, J
)
case("AddN ADD_N", lambda *xs: tf.add_n(xs), X, POSITIVE, UNIT)
case("FloorDiv FLOOR_DIV FloorMod FLOOR_MOD", each(tf.math.floordiv, tf.math.floormod), I, J)
case("FloorDiv FLOOR_DIV FloorMod FLOOR_MOD", each(tf.math.floordiv, tf.math.floormod), X, Y)
case("DivNoNan MulNoNan", each(tf.math.divide_no_nan, tf.math.multiply_no_nan), SPECIAL[:, None], np.float32([0, 2]))
case("Pow POW SquaredDifference SQUARED_DIFFERENCE", each(tf.pow, tf.math.squared_difference), POSITIVE, Y)
case(
    "Atan2 ATAN2",
    tf.atan2,
    *np.meshgrid(np.append(SPECIAL, np.float32([0.3, -2.5])), np.append(SPECIAL, np.float32([0.3, -2.5]))),
)
case("Minimum MINIMUM Maximum MAXIMUM", each(tf.minimum, tf.maximum), X, Y)
case("ClipByValue", lambda x, a: raw.ClipByValue(t=x, clip_value_min=a, clip_value_max=a + 1), X, UNIT)
case("Equal EQUAL NotEqual NOT_EQUAL", lambda a, b: [a == b, a != b], I % 3, J % 3)
case(
    "Less LESS LessEqual LESS_EQUAL Greater GREATER GreaterEqual GREATER_EQUAL",
    lambda a, b: [a < b, a <= b, a > b, a >= b],
    I % 3,
    J % 3,
)
case(
    "LogicalAnd LOGICAL_AND LogicalOr LOGICAL_OR LogicalNot LOGICAL_NOT", lambda a, b: [a & b, a | b, ~a], X > 0, Y > 0
)
case(
    "BitwiseAnd BitwiseOr Invert",
    each(tf.bitwise.bitwise_and, tf.bitwise.bitwise_or, lambda a, _: tf.bitwise.invert(a)),
    I,
    J,
)
case(
    "BitwiseXor BITWISE_XOR RightShift RIGHT_SHIFT",
    each(tf.bitwise.bitwise_xor, tf.bitwise.right_shift),
    I * 99,
    abs(J),
)
case("LeftShift RightShift", each(tf.bitwise.left_shift, tf.bitwise.right_shift), I * 99, np.int32([-1, 3, 31, 40]))
case("Select SELECT", lambda c, x, y: raw.Select(condition=c, x=x, y=y), np.array([True, False]), X, UNIT)
case("SelectV2 SELECT_V2", tf.where, Y[0] > 0, X, Y)
case("Bucketize BUCKETIZE", lambda x: raw.Bucketize(input=x, boundaries=[-1, 0.25, 2]), HALVES)
case("Bucketize", lambda x: raw.Bucketize(input=x, boundaries=[1.0]), np.float64([1 - 1e-12, 1]))
case("Cast CAST", lambda x, i: [tf.cast(x, tf.int32), tf.cast(i, tf.bool), tf.cast(i, tf.float32)], X * 3, I)
case("Bitcast BITCAST", lambda x: tf.bitcast(x, tf.int32), X)
case(
    "FakeQuantWithMinMaxArgs",
    lambda x: tf.quantization.fake_quant_with_min_max_args(x, -1.1, 1.6, 4, narrow_range=True),
    X,
)
case("FakeQuantWithMinMaxVars", tf.quantization.fake_quant_with_min_max_vars, X, np.float32(0.2), np.float32(1.3))
case(
    "FakeQuantWithMinMaxVarsPerChannel",
    tf.quantization.fake_quant_with_min_max_vars_per_channel,
    Y,
    -POSITIVE[0, 0],
    POSITIVE[0, 1],
)

# ---- Reductions ----

for names, reduce, x in [
    ("Sum SUM", tf.reduce_sum, X),
    ("Mean MEAN", tf.reduce_mean, X),
    ("Prod REDUCE_PROD", tf.reduce_prod, X),
    ("Min REDUCE_MIN", tf.reduce_min, X),
    ("Max REDUCE_MAX", tf.reduce_max, X),
    ("All REDUCE_ALL", tf.reduce_all, X > -1.5),
    ("Any REDUCE_ANY", tf.reduce_any, X > 1.5),
]:
    case(
        names, lambda x, a, f=reduce: [f(x), f(x, [0, -1]), f(x, 1, keepdims=True), f(x, a), f(x, [])], x, np.int32([2])
    )
case(
    "ArgMin ARG_MIN ArgMax ARG_MAX", lambda x: [tf.argmin(x, 0), tf.argmax(x, -1, tf.int32), tf.argmax(x > 1, 1)], I % 3
)
case("Cumsum CUMSUM", lambda x: [tf.cumsum(x, 1), tf.cumsum(x, -1, exclusive=True, reverse=True)], X)
case("Cumprod", lambda x: [tf.math.cumprod(x, 1), tf.math.cumprod(x, -1, exclusive=True, reverse=True)], X)

# ---- Shapes and movement ----

OPEN = [[None, None, None]]
case("Shape SHAPE", lambda x: [tf.shape(x), tf.shape(x, tf.int64)], X, shapes=OPEN)
case("ShapeN Size Rank", lambda x: [tf.shape_n([x, x[0]]), tf.size(x), tf.rank(x)], X, shapes=[None])
case("EnsureShape", lambda x: tf.ensure_shape(x, [2, None, 4]), X, shapes=[None])
case(
    "Fill FILL Range RANGE",
    lambda n, x: [tf.fill([n, 2], x), tf.range(9, n, -2), tf.range(x, 3.0, 0.5)],
    np.int32(2),
    np.float32(0.3),
)
case("ZerosLike ZEROS_LIKE OnesLike", lambda x: [raw.ZerosLike(x=x), raw.OnesLike(x=x)], X, shapes=OPEN)
case("BroadcastTo BROADCAST_TO", tf.broadcast_to, Y[:, :1], np.int32([2, 3, 5]))
case("BroadcastArgs BROADCAST_ARGS", tf.broadcast_dynamic_shape, np.int32([2, 1, 5]), np.int32([3, 1]))
case(
    "Reshape RESHAPE",
    lambda x, s: [tf.reshape(x, [4, -1]), tf.reshape(x, s), tf.reshape(x[0, 0, :1], [])],
    X,
    np.int32([6, 4]),
)
case(
    "Squeeze SQUEEZE ExpandDims EXPAND_DIMS",
    lambda x: [tf.squeeze(x, [-1]), tf.squeeze(x), tf.expand_dims(x, -2)],
    noise(1, 3, 2, 1),
    shapes=[[None] * 4],
)
case("Transpose TRANSPOSE", lambda x, p: [tf.transpose(x, [2, 0, 1]), tf.transpose(x, p)], X, np.int32([1, 2, 0]))
case("Tile TILE", tf.tile, X, np.int32([2, 1, 3]))
case(
    "ConcatV2 CONCATENATION Pack PACK",
    lambda a, b: [tf.concat([a, b, a], -2), tf.stack([a, b], 1), tf.stack([a, b], -1)],
    X,
    UNIT,
)
case("Concat", lambda a, b: raw.Concat(concat_dim=2, values=[a, b]), X, UNIT)
case(
    "Pad PAD PadV2 PADV2",
    lambda x, p: [tf.pad(x, p), tf.pad(x, [[0, 1], [2, 0], [1, 3]], constant_values=7)],
    X,
    abs(I[:, :2]),
)
case(
    "MirrorPad MIRROR_PAD",
    lambda x: [tf.pad(x, [[1, 0], [2, 1], [0, 3]], "REFLECT"), tf.pad(x, [[2, 1], [0, 3], [4, 1]], "SYMMETRIC")],
    X,
)
case(
    "DepthToSpace DEPTH_TO_SPACE SpaceToDepth SPACE_TO_DEPTH",
    lambda x: [tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x, 2)],
    noise(2, 4, 6, 8),
)
case(
    "SpaceToBatchND SPACE_TO_BATCH_ND",
    lambda x: [tf.space_to_batch(x, [2, 3], [[1, 0], [1, 3]]), tf.space_to_batch(x[0], [4], [[1, 3]])],
    IMAGE,
)
case("BatchToSpaceND BATCH_TO_SPACE_ND", lambda x: tf.batch_to_space(x, [2, 3], [[1, 0], [2, 1]]), noise(12, 2, 3, 2))
case("MatrixBandPart", lambda x: [tf.linalg.band_part(x, *band) for band in [(-1, 0), (0, -1), (1, 2)]], X)
case(
    "MatrixDiagV3 MATRIX_DIAG MatrixSetDiagV3 MATRIX_SET_DIAG",
    lambda x, d: [tf.linalg.diag(d), tf.linalg.set_diag(x, d)],
    X,
    UNIT[..., 0],
)
case(
    "MatrixDiag MatrixSetDiag",
    lambda x, d: [raw.MatrixDiag(diagonal=d), raw.MatrixSetDiag(input=x, diagonal=d)],
    noise(2, 5, 3),
    UNIT[..., 0],
)
case(
    "Identity IdentityN StopGradient PreventGradient Snapshot PlaceholderWithDefault Const",
    lambda a, b: [
        tf.identity_n([a, b]),
        tf.stop_gradient(a),
        raw.PreventGradient(input=a),
        raw.Snapshot(input=b),
        raw.PlaceholderWithDefault(input=[1, 2], shape=[2]),
    ],
    X,
    I,
)

# ---- Slices ----

case("ReverseV2 REVERSE_V2", lambda x: [tf.reverse(x, [1]), tf.reverse(x, [-1, 1])], X)
case(
    "ReverseSequence REVERSE_SEQUENCE",
    lambda x, n: [tf.reverse_sequence(x, n, 1, 0), tf.reverse_sequence(tf.transpose(x), n, 0, 2)],
    X,
    np.int32([3, 2]),
)
case(
    "Slice SLICE", lambda x, b: [tf.slice(x, [1, 0, 1], [1, -1, 2]), tf.slice(x, b, [-1, 1, 2])], X, np.int32([0, 2, 1])
)
case(
    "StridedSlice STRIDED_SLICE",
    lambda x, i: [x[1], x[:, -1], x[..., 1::2], x[::-1, 2:0:-1], x[:, i, i:], x[:, :, -9:9], x[..., 9:-9:-3]],
    X,
    np.int32(1),
)
case(
    "StridedSlice",
    lambda x, i: [x[None, ..., None, i], x[:, None, :i], x[..., -9::-1], x[i, ..., ::-2, None], x[...]],
    X,
    np.int32(-1),
    shapes=[None, []],
)
case(
    "Split SPLIT SplitV SPLIT_V", lambda x: [tf.split(x, 2, -1), tf.split(x, [1, -1, 1], 2), tf.split(x, [2, 1], 1)], X
)
case("Unpack UNPACK", lambda x: [tf.unstack(x), tf.unstack(x, axis=-2)], X)

case("Roll", lambda x, n: [tf.roll(x, [n, -5], [1, -1]), tf.roll(x, 0, 0)], X, np.int32(7))
case(
    "TensorStridedSliceUpdate",
    lambda x, v: raw.TensorStridedSliceUpdate(
        input=x, begin=[1, 2], end=[2, 0], strides=[1, -1], value=v, shrink_axis_mask=1
    ),
    X,
    Y[:2],
)

# ---- Indexing ----

ROWS = np.int32([[2, 0], [1, 1]])
case(
    "GatherV2 GATHER", lambda x, i: [tf.gather(x, i, axis=1), tf.gather(x, i[0, 1]), tf.gather(x, i, axis=-1)], X, ROWS
)
case(
    "GatherV2 GATHER",
    lambda x, i: [
        tf.gather(x, i, batch_dims=1),
        tf.gather(x, i[..., None], axis=-1, batch_dims=1),
        tf.gather(x, i[:, 0], axis=2, batch_dims=1),
    ],
    X,
    ROWS,
)
case("Gather", lambda x, i: raw.Gather(params=x, indices=i), Y, ROWS)
case("GatherNd GATHER_ND", lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1])], noise(3, 2, 4), ROWS)
case("ScatterNd SCATTER_ND", lambda i, u: tf.scatter_nd(i, u, [5, 4]), np.int32([[3], [0], [3]]), Y)
case(
    "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax",
    each(
        tf.tensor_scatter_nd_update,
        tf.tensor_scatter_nd_add,
        tf.tensor_scatter_nd_sub,
        tf.tensor_scatter_nd_min,
        tf.tensor_scatter_nd_max,
    ),
    noise(3, 2, 4),
    ROWS,
    Y[:2],
)
case(
    "SparseToDense SPARSE_TO_DENSE",
    lambda i, v: [
        raw.SparseToDense(sparse_indices=i, output_shape=[3, 2], sparse_values=v, default_value=9.0),
        raw.SparseToDense(sparse_indices=i[:, 0], output_shape=[4], sparse_values=v[0], default_value=0.0),
    ],
    ROWS[::-1].copy(),
    Y[0, :2],
)
case("SegmentSum SEGMENT_SUM", tf.math.segment_sum, Y, np.int32([0, 0, 1]))
for kind in ["Sum", "Prod", "Min", "Max"]:
    combine = getattr(tf.math, f"unsorted_segment_{kind.lower()}")
    case(
        f"UnsortedSegment{kind} UNSORTED_SEGMENT_{kind.upper()}",
        lambda x, i, s, f=combine: [f(x, s, 4), f(i, s[0], 3)],
        X,
        I,
        np.int32([[2, -1, 0], [2, 2, 1]]),
    )
case("OneHot ONE_HOT", lambda i: [tf.one_hot(i, 5), tf.one_hot(i, 3, 7, -1, axis=0)], np.int32([[2, -1], [0, 4]]))
case("TopKV2 TOPK_V2", lambda x, k: [tf.math.top_k(x, 2), tf.math.top_k(x, k)], I % 4, np.int32(3))
case("Unique UNIQUE Where WHERE", lambda x: [tf.unique(tf.reshape(x, [-1])), tf.where(x > 2)], I)

# ---- Layers ----

W, CUBE, BIAS = noise(3, 2, 4, 6), noise(2, 3, 2, 2, 3), noise(6)
for padding in ["SAME", "VALID"]:
    case(
        "Conv2D CONV_2D BiasAdd",
        lambda x, p=padding: [
            tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(x, W, [2, 3], p), BIAS)),
            tf.nn.conv2d(x, W, 1, p, dilations=[2, 3]),
            tf.nn.conv2d(x, W[:, :, :2], 1, p),
        ],
        IMAGE,
    )
    case(
        "DepthwiseConv2dNative DEPTHWISE_CONV_2D",
        lambda x, p=padding: [
            tf.nn.depthwise_conv2d(x, W[..., :2], [1, 2, 2, 1], p),
            tf.nn.depthwise_conv2d(x, W[..., :1], [1] * 4, p, dilations=[2, 2]),
        ],
        IMAGE,
    )
    case("Conv3D CONV_3D", lambda x, p=padding: tf.nn.conv3d(x, CUBE, [1, 1, 2, 3, 1], p), VOLUME)
    case(
        "MaxPool MAX_POOL_2D AvgPool AVERAGE_POOL_2D",
        lambda x, p=padding: [pool(x, [3, 2], [2, 3], p) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)],
        IMAGE - 2,
    )
    case(
        "MaxPool3D AvgPool3D",
        lambda x, p=padding: [pool(x, [2, 3, 2], [1, 2, 3], p) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
        VOLUME,
    )
for padding, size, depth in [
    ("SAME", [7, 12], [6, 7, 7]),
    ("SAME", [8, 10], [5, 8, 8]),
    ("VALID", [9, 11], [6, 9, 8]),
    ("VALID", [10, 13], [7, 10, 9]),
]:
    case(
        "Conv2DBackpropInput TRANSPOSE_CONV",
        lambda x, p=padding, s=size: tf.nn.relu(tf.nn.conv2d_transpose(x, W, [2, *s, 4], [2, 3], p) + BIAS[:4]),
        noise(2, 4, 4, 6),
    )
    case(
        "Conv3DBackpropInputV2 CONV_3D_TRANSPOSE",
        lambda x, p=padding, s=depth: tf.nn.conv3d_transpose(x, CUBE.swapaxes(3, 4), [1, *s, 3], 2, p),
        noise(1, 3, 4, 4, 2),
    )
case(
    "Conv2DBackpropInput",
    lambda x, s: [
        raw.Conv2DBackpropInput(input_sizes=size, filter=W, out_backprop=x, strides=[1, 2, 2, 1], padding="SAME")
        for size in ([7, 7], s)
    ],
    noise(2, 4, 4, 6),
    np.int32([2, 8, 7, 4]),
)
case(
    "Conv2D MaxPool",
    lambda x, w: [
        tf.nn.conv2d(x, w, 2, [[0, 0], [1, 2], [0, 3], [0, 0]]),
        tf.nn.max_pool2d(x, 3, 1, [[0, 0], [1, 2], [0, 1], [0, 0]]),
    ],
    IMAGE,
    W,
)
case("BiasAdd", lambda x: tf.nn.bias_add(x, BIAS[:3], "NCHW"), noise(2, 3, 4, 5))
for corners, centres in [(False, False), (True, False), (False, True)]:
    case(
        "ResizeBilinear RESIZE_BILINEAR ResizeNearestNeighbor RESIZE_NEAREST_NEIGHBOR",
        lambda x, s, a=corners, h=centres: [
            resize(images=x, size=size, align_corners=a, half_pixel_centers=h)
            for resize in (raw.ResizeBilinear, raw.ResizeNearestNeighbor)
            for size in ([28, 52], [5, 1], [46, 22], s)
        ],
        noise(1, 14, 26, 2),
        np.int32([82, 39]),
    )
# TensorFlow rounds positions to 1/1024, which these are multiples of.
case(
    "ResizeBicubic",
    lambda x: [raw.ResizeBicubic(images=x, size=[36, 4], half_pixel_centers=h) for h in (False, True)],
    IMAGE,
)
case(
    "CropAndResize",
    lambda x, b: [
        tf.image.crop_and_resize(x, b, [1, 0, 1], s, m, 7) for s, m in [([4, 5], "bilinear"), ([1, 3], "nearest")]
    ],
    IMAGE,
    np.float32([[0.1, 0.2, 0.8, 0.93], [0.9, -0.3, 0.2, 0.7], [0, 0, 1, 1]]),
)
case(
    "ExtractImagePatches",
    lambda x: [tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 3, 1], p) for p in ("SAME", "VALID")],
    IMAGE,
)
MOMENTS = {"scale": BIAS[:4], "offset": BIAS[2:], "mean": Y[0], "variance": POSITIVE[0, 0]}
case(
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
    lambda x: (
        [
            norm(x=x, **MOMENTS, epsilon=0.01, is_training=False)[0]
            for norm in (raw.FusedBatchNorm, raw.FusedBatchNormV2, raw.FusedBatchNormV3)
        ]
        + [
            raw.FusedBatchNormV3(x=x, **MOMENTS)[0],
            raw.FusedBatchNormV3(x=x[:, :4], **MOMENTS, data_format="NCHW", is_training=False)[0],
        ]
    ),
    IMAGE,
)
case("LRN LOCAL_RESPONSE_NORMALIZATION", lambda x: [tf.nn.lrn(x), tf.nn.lrn(x, 1, 2.0, 0.3, 0.75)], IMAGE)
case("Softmax SOFTMAX LogSoftmax LOG_SOFTMAX", each(tf.nn.softmax, tf.nn.log_softmax), X)
case(
    "MatMul",
    lambda a, b: [tf.matmul(a, b, transpose_b=True), tf.matmul(a, b, transpose_a=True), tf.matmul(I, I.T)],
    Y,
    UNIT[0],
)
case(
    "BatchMatMulV2 BATCH_MATMUL",
    lambda a, b: [tf.matmul(a, b, adjoint_b=True), tf.matmul(a, b[:1], adjoint_a=True)],
    X,
    UNIT,
)
case(
    "BatchMatMul BatchMatMulV3",
    lambda a, i: [raw.BatchMatMul(x=a, y=a, adj_y=True), raw.BatchMatMulV3(x=i, y=i, Tout=tf.int32, adj_x=True)],
    X,
    (I * 12).astype(np.int8),
)
case("FULLY_CONNECTED", lambda x: [tf.nn.relu(x[0] @ W[0, 0] + BIAS), x @ W[1, 0]], X)
case("Einsum", lambda a, b: tf.einsum("bij,kj->kbi", a, b), X, Y)

# ---- Signals and boxes ----

case(
    "RFFT RFFT2D ComplexAbs COMPLEX_ABS Real REAL Imag IMAG",
    lambda x: [
        part(z)
        for z in (tf.signal.rfft(x, [16]), tf.signal.rfft2d(x, [4, 8]))
        for part in (tf.abs, tf.math.real, tf.math.imag)
    ],
    noise(2, 5, 12),
)
case("RFFT RFFT2D", lambda x: tf.abs(tf.signal.stft(x, 32, 8)), noise(2, 100))
case(
    "Complex IRFFT Cast",
    lambda a, b: [tf.signal.irfft(tf.complex(a, b)[:, :3]), tf.abs(tf.cast(a, tf.complex64))],
    Y,
    Y[0],
)
CORNERS = noise(40, 2, low=0, high=1)
BOXES = {"boxes": np.hstack([CORNERS, CORNERS + noise(40, 2, low=0.2, high=0.6)]), "scores": noise(40, low=0, high=1)}
LIMITS = {"max_output_size": 30, "iou_threshold": 0.3, "score_threshold": 0.2}
case(
    "NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4",
    lambda b, s: [
        raw.NonMaxSuppressionV2(boxes=b, scores=s, max_output_size=4, iou_threshold=0.3),
        raw.NonMaxSuppressionV3(boxes=b, scores=s, **LIMITS),
        raw.NonMaxSuppressionV4(boxes=b, scores=s, **LIMITS),
    ],
    *BOXES.values(),
)
case(
    "NonMaxSuppressionV4 NON_MAX_SUPPRESSION_V4 NonMaxSuppressionV5 NON_MAX_SUPPRESSION_V5",
    lambda b, s: [
        raw.NonMaxSuppressionV4(boxes=b, scores=s, **LIMITS, pad_to_max_output_size=True),
        raw.NonMaxSuppressionV5(boxes=b, scores=s, **LIMITS, soft_nms_sigma=0.0, pad_to_max_output_size=True),
    ],
    *BOXES.values(),
)

# ---- TensorLists ----

FLOATS = {"element_dtype": tf.float32}


def as_list(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=-1)


def stacked(handle, shape=-1):
    return raw.TensorListStack(input_handle=handle, element_shape=shape, **FLOATS)


def edit_list(x, i):
    handle = as_list(x)
    changed = raw.TensorListSetItem(input_handle=handle, index=i, item=x[0] * 2)
    grown = raw.TensorListSetItem(input_handle=changed, index=5, item=x[2], resize_if_index_out_of_bounds=True)
    item = raw.TensorListGetItem(input_handle=grown, index=3 + i, element_shape=-1, **FLOATS)
    return [stacked(handle), stacked(changed), stacked(grown), item, raw.TensorListLength(input_handle=grown)]


def push_and_pop(x):
    handle = raw.EmptyTensorList(element_shape=[-1], max_num_elements=3, **FLOATS)
    nothing = stacked(raw.EmptyTensorList(element_shape=[4], max_num_elements=-1, **FLOATS))
    for i in range(3):
        handle = raw.TensorListPushBack(input_handle=handle, tensor=x[i])
    rest, last = raw.TensorListPopBack(input_handle=handle, element_shape=-1, **FLOATS)
    return [nothing, stacked(handle), stacked(rest), last]


def reserve_and_resize(x, n):
    handle = raw.TensorListReserve(element_shape=tf.shape(x[0]), num_elements=n, **FLOATS)
    resized = [raw.TensorListResize(input_handle=as_list(x), size=size) for size in (n, n - 3)]
    return [stacked(handle), *map(stacked, resized)]


def split_and_concat(x, lengths):
    handle = raw.TensorListSplit(tensor=x, element_shape=[-1, 4], lengths=lengths)
    second = raw.TensorListConcatV2(
        input_handle=handle, element_shape=-1, leading_dims=tf.zeros([0], tf.int64), **FLOATS
    )
    return [raw.TensorListConcat(input_handle=handle, **FLOATS), second]


def scatter_and_gather(x, indices):
    first = raw.TensorListScatter(tensor=x, indices=indices, element_shape=-1)
    second = raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=[4], num_elements=6)
    third = raw.TensorListScatterIntoExistingList(input_handle=second, tensor=x[:2] * 3, indices=[1, 4])
    return [
        *map(stacked, [first, second, third]),
        raw.TensorListGather(input_handle=third, indices=indices + 1, element_shape=-1, **FLOATS),
    ]


case(
    "TensorListFromTensor TensorListSetItem TensorListGetItem TensorListLength TensorListStack",
    edit_list,
    Y,
    np.int32(1),
)
case("EmptyTensorList TensorListPushBack TensorListPopBack", push_and_pop, Y)
case("TensorListReserve TensorListResize", reserve_and_resize, Y, np.int32(5), shapes=[[None, None], []])
case("TensorListSplit TensorListConcat TensorListConcatV2", split_and_concat, Y, np.int64([1, 0, 2]))
case(
    "TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList TensorListGather",
    scatter_and_gather,
    Y,
    np.int32([4, 0, 2]),
)

# ---- Control flow ----


def checked(x):
    with tf.control_dependencies([tf.Assert(x[0, 0] < 9, [x])]):
        return x + 1


def collatz(n, check=lambda n: n):
    step = lambda n, count: [tf.cond(n % 2 == 0, lambda: check(n) // 2, lambda: 3 * n + 1), count + 1]  # noqa: E731
    return tf.while_loop(lambda n, _: n != 1, step, [n, 0])


def choices(x, index, check=lambda x: x):
    branches = [lambda k=k: check(x) * k for k in (2.0, 3.0, 5.0)]
    return [tf.switch_case(index + shift, branches) for shift in range(-1, 4)]


def effectful(x):
    with tf.control_dependencies([tf.Assert(tf.reduce_all(x < 999), [x])]):
        return tf.identity(x)


def noisy(x):
    with tf.control_dependencies([tf.print("x is", x, output_stream="file:///dev/null")]):
        return raw.Print(input=x, data=[x], first_n=0)


case("Print PrintV2 StringFormat", noisy, Y)
case("Assert", checked, Y)
case("StatelessWhile StatelessIf WHILE IF", collatz, np.int32(27))
case("While If", lambda n: collatz(n, effectful), np.int32(6))
case("StatelessCase", choices, Y, np.int32(0))
case("Case", lambda x, index: choices(x, index, effectful), Y, np.int32(0))
case("PartitionedCall StatefulPartitionedCall", lambda x: [tf.function(tf.math.top_k)(x), tf.function(effectful)(x)], Y)
