"""Bad shapes, types, indices and attributes get a message that names the operator and the cause."""

import numpy as np
import pytest
from other_domains import in_domain, microsoft
from small_models import i64, pick, ramp, replaying, single, sweep

import strida

X = ramp(2, 3)
IMAGE = ramp(1, 4, 5, 5)
HUGE = 2**62
TOKEN = ramp(1, 1, 4)
PAST = ramp(1, 1, 2, 4)
BYTES = ramp(4, dtype=np.uint8)
BOX = ramp(1, 4)


def group_query_attention(last, total, *more, token=TOKEN, past=PAST, **attributes):
    inputs = token, token, token, past, past, np.int32(last), np.int32(total), *more
    return microsoft("GroupQueryAttention", *inputs, **{"num_heads": 1, "kv_num_heads": 1} | attributes)


def linear_attention(*inputs, **attributes):
    return single("LinearAttention", *inputs, opset=29, **{"q_num_heads": 2, "kv_num_heads": 2} | attributes)


def tf_idf(**attributes):
    lengths = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0}
    pool = {"pool_int64s": [1, 2, 3], "ngram_counts": [0, 1], "ngram_indexes": [0, 1]}
    return single("TfIdfVectorizer", i64([1]), **{"mode": "TFIDF"} | lengths | pool | attributes)


CASES = [
    (single("Add", X, ramp(2)), r"\[2, 3\] and \[2\] do not broadcast"),
    (single("Add", X, i64(1)), "same element type"),
    (single("Sqrt", i64([4])), "floating-point"),
    (single("Where", X, X, X), "bool"),
    (single("Mod", X, X, fmod=2), "fmod"),
    (single("Gelu", X, approximate="fast"), "'fast' is not supported; use one of none, tanh"),
    (single("Clip", X, ramp(2)), "'min' must have one element"),
    (single("PRelu", ramp(3), X), "does not broadcast"),
    (single("TopK", X, [4], outputs=2), r"k = 4 is out of range for axis 1 .* \[0, 3\]"),
    (single("TopK", X, [-1], outputs=2), "k = -1 is out of range"),
    (single("TopK", X, [1, 1], outputs=2), "'K' must have one element"),
    (single("TopK", X, np.float32([1]), outputs=2), "K"),
    (single("TopK", X, [1], axis=2, outputs=2), "axis 2 is out of range"),
    (single("TopK", np.float32(1), [1], outputs=2), "at least 1"),
    (single("Celu", X, alpha=0.0), "must not be 0"),
    (single("SwiGLU", X, ramp(3), opset=28), "'B' must have shape"),
    (single("BitShift", i64(1), i64(1), direction="UP"), "use one of LEFT, RIGHT"),
    (single("CumSum", X, 2), "axis 2 is out of range"),
    (single("Einsum", X, equation="ij,jk"), "2 terms for 1 inputs"),
    (single("Einsum", X, equation="i"), "does not name each axis"),
    (single("Einsum", X, equation="i.j"), "only letters"),
    (single("Einsum", X, equation="ii"), "differ in size"),
    (single("Einsum", X, equation="ij->k"), "must be in an input"),
    (single("Einsum", X, X, equation="ij,jk"), "do not broadcast"),
    (single("GroupNormalization", IMAGE, ramp(4), ramp(4), num_groups=3), "into 3 groups"),
    (single("LRN", IMAGE, size=0), "at least 1"),
    (single("LpPool", IMAGE, kernel_shape=[2, 2], p=0), "at least 1"),
    (single("OneHot", i64([1]), -1, [0, 1]), "must not be negative"),
    (single("OneHot", i64([1]), HUGE, [0, 1]), "table"),
    (single("ReverseSequence", X, i64([1, 3, 1])), "out of range"),
    (single("TensorScatter", IMAGE, IMAGE, i64([1]), opset=24), "index 5 is out of range"),
    (single("CenterCropPad", X, [2]), "'shape' must have length 2"),
    (single("Col2Im", ramp(1, 4, 3), [3, 3], [2, 2]), "each of 4 blocks"),
    (single("QuantizeLinear", X, ramp(2)), r"'scale' must have shape \[3\]"),
    (single("DequantizeLinear", np.int8([1]), np.float32(1), np.uint8(0)), "zero point must be int8"),
    (single("MatMulInteger", X, X), "at most 8 bits"),
    (single("Attention", IMAGE, ramp(1, 3, 5, 5), ramp(1, 3, 5, 5)), "cannot be shared"),
    (single("Attention", IMAGE, IMAGE, IMAGE, None, IMAGE), "given together"),
    (single("Attention", IMAGE, IMAGE, IMAGE, ramp(2, 5)), "'attn_mask'"),
    (single("RotaryEmbedding", IMAGE, X, X), "even number"),
    (single("RotaryEmbedding", ramp(1, 2, 4), X, X, num_heads=3), "does not divide"),
    (single("RotaryEmbedding", TOKEN, ramp(3, 2), ramp(3, 2), i64([[-1]]), num_heads=1), "holds -1"),
    (single("ReverseSequence", X, [1, -1, 1]), "'sequence_lens' holds -1, but must not be negative"),
    (single("ReverseSequence", X, i64([1, -1, 1])), "out of range"),
    (single("TensorScatter", IMAGE, IMAGE, i64([-1]), opset=24), "'write_indices' holds -1"),
    (single("TensorScatter", X, X, i64([0, -1]), axis=1, mode="circular", opset=24), "out of range"),
    (group_query_attention([3], 3), "holds 3, but must be below total_sequence_length"),
    (group_query_attention([-1], 3), "'seqlens_k' is -1"),
    (group_query_attention([2, 2], 3), r"'seqlens_k' must have shape \[1\]"),
    (group_query_attention([4], 5), "4 earlier tokens, but past_key has 2"),
    (group_query_attention([0], 4, token=ramp(1, 2, 4)), "must count all 2 new tokens"),
    (group_query_attention([2], 3, past=ramp(1, 1, 2, 3)), "'past_key' must have shape"),
    (group_query_attention([2], 3, num_heads=0), "'num_heads' is 0"),
    (group_query_attention([2], 3, do_rotary=1), "needs cos_cache"),
    (group_query_attention([2], 3, ramp(2, 2), ramp(2, 2), do_rotary=1), "index 2 is out of range"),
    (group_query_attention([2], 3, ramp(3, 3), ramp(3, 3), do_rotary=1), "'cos_cache' must have shape"),
    (group_query_attention([2], 3, None, None, None, PAST), "'attention_bias'"),
    (group_query_attention([2], 3, None, None, None, None, X), "'head_sink'"),
    (group_query_attention([2], 3, local_window_size=0), "local_window_size is 0"),
    (microsoft("MultiHeadAttention", TOKEN, num_heads=1), "without 'value'.*rank 5"),
    (microsoft("MultiHeadAttention", *[TOKEN] * 3, ramp(4), num_heads=1), r"'bias' must have shape \[12\]"),
    (microsoft("MultiHeadAttention", *[TOKEN] * 3, None, np.int32([1] * 3), num_heads=1), "'key_padding_mask'"),
    (microsoft("MultiHeadAttention", *[TOKEN] * 3, None, np.int32(PAST), num_heads=1), "rank 1, 2 or 3"),
    (microsoft("MultiHeadAttention", TOKEN, PAST, PAST, num_heads=2), "'key' must have shape"),
    (single("CausalConvWithState", TOKEN, ramp(2, 1, 2), opset=29), "'weight' must have shape"),
    (single("CausalConvWithState", TOKEN, TOKEN, dilation=0, opset=29), "empty or too large"),
    (single("CausalConvWithState", TOKEN, TOKEN, None, TOKEN, opset=29), "'past_state' must have shape"),
    (single("GroupedMatMul", BOX, ramp(2, 4, 1), i64([[2]]), opset=29), "index 2 is out of range"),
    (single("GroupedMatMul", BOX, ramp(2, 4, 1), i64([[0, -1]]), opset=29), "out of range"),
    (single("GroupedMatMul", BOX, ramp(2, 3, 1), i64([[0]]), opset=29), "'weights' must have shape"),
    (single("Pack", BYTES, bits=9, opset=29), "from 1 to 8"),
    (single("Pack", BYTES, bits=2, radix=4, opset=29), "either 'bits'"),
    (single("Pack", BYTES, radix=2, group_size=63, opset=29), "group_size 63"),
    (single("Pack", BYTES, bits=2, output_type=1, opset=29), "uint8 or uint32"),
    (single("Unpack", BYTES, 9, bits=4, opset=29), "9 codes take 5 words"),
    (single("DequantizePacked", BYTES, format="gguf:q4_0", shape=[32], opset=29), r"must have shape \[18\]"),
    (single("DequantizePacked", BYTES, format="gguf:q4_0", shape=[32, 1], opset=29), "multiple of the 32"),
    (single("DeformConv", IMAGE, ramp(1, 4, 5, 5), IMAGE), r"'offset' must have shape \[1, 50, 1, 1\]"),
    (single("DeformConv", IMAGE, ramp(1, 4, 5, 5), IMAGE, offset_group=3), "'offset_group' is 3"),
    (single("DeformConv", IMAGE, ramp(1, 3, 5, 5), IMAGE), "'W' must have shape"),
    (single("MaxUnpool", TOKEN, i64([[[0, 1, 2, 5]]]), kernel_shape=[2]), "index 5 is out of range"),
    (single("MaxUnpool", TOKEN, i64([[[0, 1, 2, -1]]]), kernel_shape=[2]), "out of range"),
    (single("MaxUnpool", TOKEN, i64(TOKEN), [9], kernel_shape=[2]), "'output_shape' must have length 3"),
    (single("RoiAlign", IMAGE, BOX, i64([1])), "index 1 is out of range"),
    (single("RoiAlign", IMAGE, BOX, [-1], sampling_ratio=2), "'batch_indices' holds -1"),
    (single("RoiAlign", IMAGE, ramp(1, 5), i64([0])), "'rois' must have shape"),
    (single("RoiAlign", IMAGE, BOX, i64([0]), output_height=0), "must be positive"),
    (single("RoiAlign", IMAGE, BOX, i64([0]), sampling_ratio=-1), "must not be negative"),
    (single("MaxRoiPool", IMAGE, ramp(1, 5), pooled_shape=[1, 1]), "index 1 is out of range"),
    (single("MaxRoiPool", IMAGE, ramp(1, 5), pooled_shape=[1]), "a height and a width"),
    (linear_attention(*[TOKEN] * 3), "takes a 'decay' and a 'beta'"),
    (linear_attention(*[TOKEN] * 3, update_rule="linear", kv_num_heads=3), "are 2, 3 and 0"),
    (tf_idf(max_gram_length=3), "max_gram_length <= the length of ngram_counts"),
    (tf_idf(ngram_counts=[0, 2]), "2-grams, from 2 to 3"),
    (tf_idf(ngram_indexes=[0, -1]), "ngram_indexes from 0"),
    (tf_idf(weights=[1.0]), "1 weights and 2 ngram_indexes"),
    (tf_idf(max_skip_count=HUGE), "so many skips"),
    (single("GridSample", IMAGE, IMAGE), "'grid' must have shape"),
    (single("AffineGrid", X, [1, 1, 2, 2]), "'theta' must have shape"),
    (single("DFT", X), "last size"),
    (single("DFT", ramp(3, 1), 2**40), "table"),
    (single("STFT", ramp(1, 4, 1), 0), "'frame_step' is 0"),
    (single("STFT", ramp(1, 4, 1), 1, ramp(5)), "shorter than a frame"),
    (single("HannWindow", -1), "'size' is -1"),
    (single("NegativeLogLikelihoodLoss", X, i64([0, -1])), "out of range"),
    (single("Reshape", X, [4, -1]), "do not divide"),
    (single("Reshape", X, [HUGE, HUGE]), "numbers of elements differ"),
    (single("Reshape", X, [6, 1, 0]), "does not have"),
    (single("Reshape", X, [1] * 16 + [6]), "at most 16"),
    (single("Reshape", ramp(0, 2), [0, -1]), "ambiguous"),
    (single("Reshape", X, np.float32([6])), "shape"),
    (single("Flatten", X, axis=3), "axis 3 is out of range"),
    (single("Squeeze", X, [0]), "not 1"),
    (single("Unsqueeze", X, [1, -3]), "twice"),
    (single("Unsqueeze", X, list(range(15))), "limit of 16"),
    (single("Transpose", X, perm=[0, 0]), "twice"),
    (single("Transpose", X, perm=[0]), "'perm' must have length 2"),
    (single("Slice", X, [0], [1], [0], [0]), "step"),
    (single("Slice", X, [0], [1, 1]), "'ends' must have length 1"),
    (single("Concat", X, ramp(3, 2), axis=0), "other sizes must match"),
    (single("Concat", X, ramp(3), axis=1), "cannot be joined"),
    (single("Split", X, [1, 3], axis=1, outputs=2), "does not add up"),
    (single("Split", X, [4, -1], axis=1, outputs=2), "negative"),
    (single("Expand", X, [HUGE, 2, 3]), r"2\^48"),
    (single("Expand", ramp(1), [-1]), "negative"),
    (single("Tile", X, [HUGE, 1]), r"2\^48"),
    (single("Tile", X, [-1, 1]), "negative"),
    (single("Pad", X, [0, 0]), "'pads' must have length 4"),
    (single("Pad", X, [-2, 0, -1, 0]), "crop more"),
    (single("Pad", X, [HUGE, 0, HUGE, 0]), "too large"),
    (single("Pad", ramp(0), [1, 1], mode="edge"), "no elements to pad from"),
    (single("DepthToSpace", IMAGE, blocksize=0), "blocksize"),
    (single("SpaceToDepth", IMAGE, blocksize=2), "blocks of 2 by 2"),
    (single("ConstantOfShape", i64([-1])), "negative"),
    (single("Range", i64(0), i64(5), i64(0)), "'delta' is 0"),
    (single("Range", i64(0), i64(HUGE), i64(1)), "limit"),
    (single("Range", np.float32(0), np.float32(np.inf), np.float32(1)), "no length"),
    (single("Gather", X, [2]), "out of range"),
    (single("Gather", X, i64([0] * 2000 + [-3])), "out of range"),
    (single("Gather", ramp(0, 3), i64([0] * 2000)), "out of range"),
    (single("Gather", X, X), "int32 or int64"),
    (single("GatherElements", X, i64([[0, 0, 0, 0]])), "larger"),
    (single("GatherElements", X, i64([[HUGE]])), "out of range"),
    (single("GatherND", X, i64([[0, 0, 0]])), "too few axes"),
    (single("GatherND", X, i64([[0]]), batch_dims=1), "batch axes"),
    (single("ScatterND", X, i64([[2]]), ramp(1, 3)), "out of range"),
    (single("ScatterND", X, i64([[0]]), ramp(1, 2)), r"'updates' must have shape \[1, 3\]"),
    (single("ReduceSum", X, [2]), "axis 2 is out of range"),
    (single("ArgMax", ramp(0, 2)), "no element"),
    (single("MatMul", X, X), r"inner sizes .* \(3 and 2\)"),
    (single("MatMul", ramp(2, 1, 1), ramp(3, 1, 1)), "batch axes"),
    (single("Gemm", X, X, ramp(3), transB=1), "'C'"),
    (single("Conv", IMAGE, ramp(2, 3, 1, 1)), "4 channels"),
    (single("Conv", IMAGE, ramp(2, 4, 1, 1), group=0), "0 groups"),
    (single("Conv", IMAGE, ramp(2, 4, 1, 1), strides=[0, 1]), "strides"),
    (single("Conv", IMAGE, ramp(2, 4, 1, 1), ramp(3)), r"'B' must have shape \[2\]"),
    (single("Conv", IMAGE, ramp(2, 4, 7, 1)), "too small"),
    (single("Conv", IMAGE, ramp(2, 4, 1, 1), kernel_shape=[3, 3]), "kernel_shape"),
    (single("Conv", IMAGE, ramp(2, 4, 3, 3), dilations=[2**31 - 1, 1]), "too large"),
    (single("ConvTranspose", IMAGE, ramp(4, 1, 1, 1), pads=[9, 9, 9, 9]), "negative"),
    (single("ConvTranspose", IMAGE, ramp(4, 1, 1, 1), strides=[1000, 1000]), "strides"),
    (single("MaxPool", IMAGE, kernel_shape=[2]), "'kernel_shape' must have length 2"),
    (single("AveragePool", IMAGE, kernel_shape=[2, 2], auto_pad="SAME"), "auto_pad 'SAME'"),
    (single("Resize", X), "exactly one"),
    (single("Resize", X, None, np.float32([1, 0])), "positive"),
    (single("Resize", X, None, np.float32([1, np.nan])), "finite"),
    (single("Resize", X, None, np.float32([1, 1e30])), "too many"),
    (single("Resize", X, None, None, [2, 2**40]), "limit"),
    (single("Resize", ramp(0), None, None, [3]), "empty axis"),
    (single("Softmax", X, axis=2), "axis 2"),
    (single("LayerNormalization", X, ramp(2)), "'scale'"),
    (single("BatchNormalization", IMAGE, *[ramp(3)] * 4), r"must have shape \[4\]"),
]


@pytest.mark.parametrize(("model", "message"), CASES, ids=[f"{m.nodes[0].op_type}-{text}" for m, text in CASES])
def test_message(run, model, message):
    with pytest.raises(strida.Error, match=message) as caught:
        run(model)
    assert model.nodes[0].op_type in str(caught.value)


EXPANDED = [
    (single("RoiAlign", IMAGE, BOX, i64([0, 0])), "the length of batch_indices is 2, but must be 1"),
    (linear_attention(TOKEN, ramp(1, 2, 4), TOKEN, update_rule="linear"), "the shape of key is"),
    (linear_attention(*[TOKEN] * 3, PAST, update_rule="linear"), "the shape of past_state is"),
    (linear_attention(*[TOKEN] * 3, None, ramp(1, 1, 6), update_rule="gated"), "the shape of decay is"),
    (in_domain("ai.onnx.preview", "FlexAttention", *[TOKEN] * 3), "the rank of Q is 3"),
    (in_domain("ai.onnx.preview", "FlexAttention", IMAGE, *[ramp(1, 3, 5, 5)] * 2), "the heads of Q by those of K"),
]


@pytest.mark.parametrize(("model", "message"), EXPANDED, ids=[text for _, text in EXPANDED])
def test_message_of_an_operator_that_becomes_many(run, model, message):
    with pytest.raises(strida.Error, match=message):
        run(model)


EXTREMES = (0, 1, 1, 2, 3, -1, -2, 5, 2**31 - 1, 2**31, 2**47, HUGE, 2**63 - 1, -(2**63))


def extreme_models(rng):
    """Each operator that takes sizes, with numbers from the ends of their range."""

    def one():
        return pick(rng, *EXTREMES)

    def some(count):
        return [pick(rng, 1, one()) for _ in range(count)]

    x = pick(rng, IMAGE, IMAGE, ramp(0, 4, 5, 5), ramp(1, 4, 0, 5))
    window = {"strides": some(2), "dilations": some(2), "pads": some(4)}
    window["auto_pad"] = pick(rng, "NOTSET", "NOTSET", "SAME_LOWER")
    scales = np.float32([pick(rng, 1, 1, 1e-30, 0.3, 1e9, 1e38) for _ in range(4)])
    return [
        single("Reshape", x, some(3), allowzero=pick(rng, 0, 1)),
        single("Slice", x, [one()], [one()], [pick(rng, 2, one())], [one()]),
        single("Split", x, [one(), one()], axis=pick(rng, 1, one()), outputs=2),
        single("Expand", x, some(5)),
        single("Tile", x, some(4)),
        single("Pad", x, [one(), one()], None, [2], mode=pick(rng, "constant", "edge", "reflect", "wrap")),
        single(pick(rng, "DepthToSpace", "SpaceToDepth"), x, blocksize=one()),
        single("Shape", x, start=one(), end=one()),
        single("Range", one(), i64(one()), one()),
        single("Trilu", x, one()),
        single("GatherND", x, i64([[one()]]), batch_dims=pick(rng, 0, one())),
        single("Conv", x, ramp(2, 4, 2, 2), group=pick(rng, 1, 1, one()), **window),
        single("ConvTranspose", x, ramp(4, 1, 2, 2), output_padding=some(2), **window),
        single("ConvTranspose", x, ramp(4, 1, 2, 2), output_shape=some(2), group=pick(rng, 1, one())),
        single("MaxPool", x, kernel_shape=some(2), ceil_mode=1, **window),
        single("LpPool", x, kernel_shape=some(2), ceil_mode=1, **window),
        single("LRN", x, size=one()),
        single("MaxUnpool", x, i64(x), pick(rng, None, some(4)), kernel_shape=some(2), strides=some(2), pads=some(4)),
        single("DeformConv", x, ramp(2, 4, 1, 1), ramp(1, 2, 5, 5), offset_group=pick(rng, 1, one()), **window),
        single("RoiAlign", x, BOX, [0], output_height=one(), sampling_ratio=pick(rng, 2, HUGE, -1)),
        single("CausalConvWithState", TOKEN, TOKEN, dilation=one(), opset=29),
        single("Pack", BYTES, radix=one(), group_size=one(), opset=29),
        single("Unpack", BYTES, one(), radix=pick(rng, 3, one()), group_size=one(), opset=29),
        single("DequantizePacked", BYTES, format="gguf:q8_0", shape=[one(), 32], opset=29),
        group_query_attention([2], 3, num_heads=pick(rng, 1, one()), local_window_size=one()),
        single("CenterCropPad", x, some(4)),
        single("Col2Im", ramp(1, 4, 1), some(2), some(2), **window),
        single("STFT", ramp(1, 9, 1), one(), None, pick(rng, 3, one())),
        single("DequantizeLinear", np.int8([[1, 2]]), ramp(1, 1), block_size=one()),
        single("Resize", x, None, scales, mode=pick(rng, "nearest", "cubic"), antialias=1),
        single("Resize", x, None, None, some(4), keep_aspect_ratio_policy=pick(rng, "stretch", "not_smaller")),
    ]


def test_extreme_numbers_give_a_shape_or_a_message(run):
    """Only the shape is asked for, since some of the results would fill any memory."""
    outcomes = {"shape": 0, "message": 0}
    for seed, rng in sweep(60):
        for model in extreme_models(rng):
            model.op("Shape", model.outputs[0])
            with replaying(seed, model):
                try:
                    (shape,) = run(model)
                except strida.Error:
                    outcomes["message"] += 1
                else:
                    assert all(0 <= size <= 2**48 for size in shape)
                    outcomes["shape"] += 1
    assert min(outcomes.values()) > 200
