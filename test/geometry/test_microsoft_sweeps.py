"""The attentions and fused operators of com.microsoft, with random shapes and attributes, against ONNX Runtime."""

import numpy as np
import pytest
from other_domains import ExtendedModel, microsoft
from small_models import assert_close, assert_same, by_onnxruntime, i64, ints, noise, pick, replaying, sweep

import strida


def maybe(rng, x):
    return pick(rng, None, x)


def tables(rng, rows, pairs):
    angles = noise(rng, (rows, pairs))
    return np.cos(angles), np.sin(angles)


def score_bias(rng, batch, heads, queries, keys):
    return noise(rng, (pick(rng, 1, batch), pick(rng, 1, heads), queries, keys))


def group_query_attention(rng):
    """A padded prompt, a later part of one, or a token for each item of a ragged batch."""
    form = pick(rng, "prompt", "more", "token", "token")
    batch = 1 if form == "more" else pick(rng, 1, 2, 3)
    added = 1 if form == "token" else pick(rng, 2, 5)
    total = added if form == "prompt" else added + pick(rng, 1, 3, 9)
    lengths = np.int32(pick(rng, [total] * batch, ints(rng, 1 if form == "prompt" else added, total, batch)))
    held = pick(rng, total - added, total - added, total, total + 4)
    shared, each, size = pick(rng, 1, 2), pick(rng, 1, 3), pick(rng, 16, 32)
    heads = shared * each
    qkv = [noise(rng, (batch, added, count * size)) for count in (heads, shared, shared)]
    past = [noise(rng, (batch, shared, held, size)) if held else None for _ in range(2)]
    rotary = pick(rng, 0, 1)
    positions = i64(ints(rng, 0, 9, (batch, added))) if rotary and pick(rng, 0, 1) else None
    causal = pick(rng, 1, 1, 1, 0)
    return microsoft(
        "GroupQueryAttention",
        *pick(rng, qkv, [np.concatenate(qkv, 2), None, None]),
        *past,
        lengths - 1,
        np.int32(total),
        *(tables(rng, 20, pick(rng, 8, size // 2)) if rotary else (None, None)),
        positions,
        maybe(rng, score_bias(rng, batch, heads, added, total)),
        pick(rng, None, None, noise(rng, heads)),
        num_heads=heads,
        kv_num_heads=shared,
        do_rotary=rotary,
        rotary_interleaved=pick(rng, 0, 1),
        causal=causal,
        local_window_size=pick(rng, -1, 1, 3, 40) if causal else -1,
        scale=maybe(rng, 0.3),
        softcap=maybe(rng, 1.5),
        smooth_softmax=pick(rng, 0, 0, 0, 1),
        outputs=3,
    )


def test_group_query_attention(run):
    for seed, rng in sweep(150):
        model = group_query_attention(rng)
        with replaying(seed, model):
            actual, expected = run(model), by_onnxruntime(model)
            # What a prompt's padding gives is not specified.
            for item, last in enumerate(model.feeds[model.nodes[0].input[5]]):
                assert np.isfinite(actual[0][item]).all()
                actual[0][item, last + 1 :] = expected[0][item, last + 1 :] = 0
            assert_close(actual, expected)


def padding_mask(rng, batch, queries, keys, lists):
    """Every query keeps its first key, since the scores of one that keeps none are rounded to a thousandth."""
    kept = np.int32(noise(rng, pick(rng, (batch, keys), (batch, queries, keys)), np.bool_))
    kept[..., 0] = 1
    return pick(rng, None, kept, np.int32(pick(rng, *lists)))


def multi_head_attention(rng):
    batch, heads, queries, size, width = ints(rng, 1, 4, 5)
    causal = pick(rng, 0, 1)
    added = queries if causal else pick(rng, 1, 6)
    as_heads = not causal and pick(rng, 0, 0, 1)
    held = 0 if as_heads else pick(rng, 0, 3)
    width = size if held or as_heads else width
    keys = held + added
    kv = [noise(rng, (batch, heads, added, n) if as_heads else (batch, added, heads * n)) for n in (size, width)]
    ends = ints(rng, 1, keys, batch)
    return microsoft(
        "MultiHeadAttention",
        noise(rng, (batch, queries, heads * size)),
        *kv,
        maybe(rng, noise(rng, heads * (2 * size + width))),
        padding_mask(rng, batch, queries, keys, [ends, ends + [0] * (2 * batch + 2)]),
        maybe(rng, score_bias(rng, batch, heads, queries, keys)),
        *[noise(rng, (batch, heads, held, size)) if held else None for _ in range(2)],
        num_heads=heads,
        unidirectional=causal,
        scale=maybe(rng, 0.3),
        mask_filter_value=maybe(rng, -2.0),
        outputs=1 if as_heads else 3 if causal else pick(rng, 3, 4),
    )


def attention(rng):
    batch, heads, length, size, width, depth = ints(rng, 1, 4, 6)
    held, causal = pick(rng, 0, 3), pick(rng, 0, 1)
    sizes = [heads * size, heads * size, heads * (size if held else width)]
    keys = held + length
    ends = ints(rng, 1, keys, batch)
    starts = [0 if causal else rng.integers(end) for end in ends]
    return microsoft(
        "Attention",
        noise(rng, (batch, length, depth)),
        noise(rng, (depth, sum(sizes))),
        noise(rng, sum(sizes)),
        padding_mask(rng, batch, length, keys, [ends, ends + starts]),
        noise(rng, (2, batch, heads, held, size)) if held else None,
        None if held else maybe(rng, score_bias(rng, batch, heads, length, keys)),
        num_heads=heads,
        unidirectional=causal,
        qkv_hidden_sizes=None if held else sizes,
        scale=maybe(rng, 0.3),
        outputs=2 if held else 1,
    )


def rotary_embedding(rng):
    batch, heads, length = ints(rng, 1, 4, 3)
    turned = pick(rng, 0, 4)
    return microsoft(
        "RotaryEmbedding",
        noise(rng, pick(rng, (batch, length, heads * 8), (batch, heads, length, 8))),
        i64(ints(rng, 0, 5, pick(rng, 1, (batch, length)))),
        *tables(rng, 10, (turned or 8) // 2),
        interleaved=pick(rng, 0, 1),
        rotary_embedding_dim=turned,
        num_heads=heads if turned else pick(rng, 0, heads),
    )


def embed_layer_normalization(rng):
    batch, length, width = ints(rng, 1, 5, 3)
    segments = pick(rng, 0, 1)
    return microsoft(
        "EmbedLayerNormalization",
        np.int32(ints(rng, 0, 6, (batch, length))),
        np.int32(ints(rng, 0, 1, (batch, length))) if segments else None,
        *[noise(rng, (rows, width + 2)) if rows else None for rows in (7, 6, 2 * segments)],
        *noise(rng, (2, width + 2)),
        maybe(rng, np.int32(np.arange(length) < np.c_[ints(rng, 0, length, batch)])),
        maybe(rng, np.int32(ints(rng, 0, 5, (pick(rng, 1, batch), length)))),
        epsilon=maybe(rng, 0.1),
        outputs=pick(rng, 2, 3),
    )


def fused_mat_mul(rng):
    batch, (m, k, n) = ints(rng, 1, 3, pick(rng, 1, 2)), ints(rng, 1, 5, 3)
    flags = {f"trans{kind}{name}": pick(rng, 0, 1) for kind in ("", "Batch") for name in "AB"}

    def operand(name, *matrix):
        first, second = reversed(matrix) if flags[f"trans{name}"] else matrix
        return noise(rng, (first, *batch, second) if flags[f"transBatch{name}"] else (*batch, first, second))

    return microsoft("FusedMatMul", operand("A", m, k), operand("B", k, n), alpha=maybe(rng, 0.25), **flags)


@pytest.mark.parametrize(
    "make", [multi_head_attention, attention, rotary_embedding, embed_layer_normalization, fused_mat_mul]
)
def test_sweep(run, make):
    for seed, rng in sweep(60):
        with replaying(seed, model := make(rng)):
            assert_close(run(model), by_onnxruntime(model))


def test_packed_heads_are_the_same_as_separate_ones(run):
    """ONNX Runtime runs the packed forms only on CUDA."""
    rng = np.random.default_rng(0)
    packed, bias = noise(rng, (2, 5, 4, 3, 2)), noise(rng, 24)
    q, k, v = (packed[:, :, :, i].reshape(2, 5, 8) for i in range(3))
    expected = by_onnxruntime(microsoft("MultiHeadAttention", q, k, v, bias, num_heads=4))
    assert_close(run(microsoft("MultiHeadAttention", packed, None, None, bias, num_heads=4)), expected)
    assert_close(run(microsoft("MultiHeadAttention", q, packed[:, :, :, 1:], None, bias, num_heads=4)), expected)


def test_fused_biases(run):
    """ONNX Runtime runs these only on GPUs."""
    rng = np.random.default_rng(0)
    x, skip, bias = *noise(rng, (2, 2, 3, 8)), noise(rng, 8)
    assert_close(run(microsoft("BiasAdd", x, bias, skip)), [x + bias + skip])
    left, right = np.split(x + bias, 2, -1)
    assert_close(run(microsoft("BiasSplitGelu", x, bias)), [left * by_onnxruntime(microsoft("Gelu", right))[0]])


def test_group_query_attention_in_float16(run):
    rng = np.random.default_rng(0)
    floats = [noise(rng, shape, np.float16) for shape in [(1, 2, 64), (1, 1, 3, 16), (1, 1, 3, 16), (9, 8), (9, 8)]]

    def model(qkv, past_k, past_v, cos, sin):
        inputs = qkv, None, None, past_k, past_v, np.int32([4]), np.int32(5), cos, sin
        return microsoft("GroupQueryAttention", *inputs, num_heads=2, kv_num_heads=1, do_rotary=1, outputs=3)

    expected = [np.float16(y) for y in by_onnxruntime(model(*map(np.float32, floats)))]
    assert_same(run(model(*floats)), expected, rtol=2e-3, atol=2e-3)


X = np.zeros((1, 1, 48), np.float32)
ONE = np.int32([1])
HEADS = {"num_heads": 1, "kv_num_heads": 1}
REFUSED = [
    (microsoft("GroupQueryAttention", X, *[None] * 4, ONE, ONE, *[None] * 5, X, **HEADS), "input 'k_scale'"),
    (microsoft("GroupQueryAttention", X, *[None] * 4, ONE, ONE, sliding_window_cache=1, **HEADS), "window_cache = 1"),
    (microsoft("GroupQueryAttention", X, *[None] * 4, ONE, ONE, k_quant_type="PER_TENSOR", **HEADS), "quantised"),
    (microsoft("GroupQueryAttention", X, *[None] * 4, ONE, ONE, outputs=4, **HEADS), "output_qk"),
    (microsoft("MultiHeadAttention", X, X, X, *[None] * 5, ONE, num_heads=1), "input 'past_sequence_length'"),
    (microsoft("Attention", X, X, num_heads=1, do_rotary=1), "do_rotary = 1"),
    (microsoft("RotaryEmbedding", X, ONE, X, X, scale=2.0), "a scale"),
]


@pytest.mark.parametrize(("model", "form"), REFUSED, ids=[form for _, form in REFUSED])
def test_other_forms_are_refused_when_converting(onnx_model, model, form):
    with pytest.raises(strida.UnsupportedError, match=rf"{model.nodes[0].op_type} \(com.microsoft\) with .*{form}"):
        strida.Session(onnx_model(model.proto()))


def test_products_with_blocks_of_few_bits(run):
    for seed, rng in sweep(24):
        bits, block, depth, columns = pick(rng, 2, 4, 8), pick(rng, 16, 32), int(rng.integers(1, 100)), 5
        blocks = -(-depth // block)
        weights = rng.integers(0, 256, (columns, blocks, block * bits // 8), np.uint8)
        packed = rng.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8)
        zeros = pick(rng, None, packed, noise(rng, (columns, blocks)) if bits == 4 else None)
        model = ExtendedModel()
        inputs = [model.input(noise(rng, (2, 3, depth))), weights, noise(rng, (columns, blocks)), zeros, None]
        sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
        model.op("MatMulNBits", *inputs, maybe(rng, noise(rng, columns)), domain="com.microsoft", **sizes)
        with replaying(seed, model):
            assert_close(run(model)[0], by_onnxruntime(model)[0])


def test_its_own_quantising(run):
    x, scales, zeros = np.float32([[-9, 0.8], [300, 2]]), np.float32([0.5, 0.25]), np.int16([1, -1])
    (steps,) = run(microsoft("QuantizeLinear", x, scales, zeros, axis=0))
    assert steps.tolist() == [[-17, 3], [1199, 7]]
    assert run(microsoft("DequantizeLinear", steps, scales, zeros, axis=0))[0].tolist() == [[-9, 1], [300, 2]]
