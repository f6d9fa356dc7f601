"""Operators for the layers and the packed weights of language models, against ONNX's evaluator."""

import numpy as np
import pytest
from onnx import TensorProto, helper, parser
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from other_domains import in_domain
from small_models import (
    Model,
    assert_close,
    assert_same,
    by_onnxruntime,
    by_specification,
    i64,
    ints,
    noise,
    pick,
    replaying,
    single,
    sweep,
)

import strida


def linear_attention(rng):
    batch, heads, depth, width = ints(rng, 1, 3, 4)
    steps, rule = pick(rng, 0, 1, 6), pick(rng, "linear", "gated", "delta", "gated_delta")
    queries, values = pick(rng, (heads, 0), (2 * heads, 0), (heads, 3 * heads))
    states = values or heads

    def tokens(size):
        return noise(rng, (batch, steps, size)) / 2

    return single(
        "LinearAttention",
        tokens(queries * depth),
        tokens(heads * depth),
        tokens(states * width),
        pick(rng, None, noise(rng, (batch, states, depth, width))),
        -abs(tokens(pick(rng, states, states * depth))) if "gated" in rule else None,
        abs(tokens(pick(rng, 1, states))) if "delta" in rule else None,
        opset=29,
        update_rule=rule,
        q_num_heads=queries,
        kv_num_heads=heads,
        v_num_heads=values,
        scale=pick(rng, None, 0.7),
        outputs=pick(rng, 2, 3),
    )


def causal_conv(rng):
    batch, channels, taps, dilation, length = ints(rng, 1, [2, 20, 4, 3, 9], 5)
    return single(
        "CausalConvWithState",
        noise(rng, (batch, channels, length)),
        noise(rng, (channels, 1, taps)),
        pick(rng, None, noise(rng, channels)),
        pick(rng, None, noise(rng, (batch, channels, (taps - 1) * dilation))),
        opset=29,
        dilation=dilation,
        activation=pick(rng, "none", "silu", "swish"),
        outputs=2,
    )


def grouped_mat_mul(rng):
    tokens, each, depth, width = ints(rng, 1, 4, 4)
    groups, transposed = pick(rng, 2, 40), pick(rng, 0, 1)
    return single(
        "GroupedMatMul",
        noise(rng, (tokens, depth)),
        noise(rng, (groups, width, depth) if transposed else (groups, depth, width)),
        i64(ints(rng, 0, groups - 1, (tokens, each))),
        pick(rng, None, noise(rng, (groups, width))),
        opset=29,
        transB=transposed,
    )


@pytest.mark.parametrize("make", [linear_attention, causal_conv, grouped_mat_mul])
def test_sweep(run, make):
    for seed, rng in sweep(40):
        with replaying(seed, model := make(rng)):
            assert_close(run(model), by_specification(model))


def test_pack_and_unpack(run):
    for seed, rng in sweep(60):
        bits = rng.integers(1, 9)
        radix, group = pick(rng, (2**bits, 1), (2**bits, 1), (3, 5), (3, 39), (2, 62), (256, 4), (255, 7), (10, 3))
        codes = {"bits": bits} if group == 1 else {"radix": radix, "group_size": group}
        shape, axis = ints(rng, 1, 3, 3), pick(rng, 0, 1, -1)
        shape[axis] = pick(rng, 0, 1, 8, 45)
        x = np.uint8(rng.integers(0, radix, shape))
        word = pick(rng, TensorProto.UINT8, TensorProto.UINT32)
        with replaying(seed, model := single("Pack", x, opset=29, axis=axis, output_type=word, **codes)):
            assert_same(words := run(model), by_specification(model))
            assert_same(run(single("Unpack", *words, shape[axis], opset=29, axis=axis, **codes)), [x])


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_dequantize_packed(run, name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    payload = np.uint8(np.random.default_rng(0).integers(0, 256, (60, size)))
    if name == "gguf:mxfp4":
        payload[:, 0] |= 2  # A GPU may flush the two least scales to zero.
    model = single("DequantizePacked", payload.ravel(), opset=29, format=name, shape=[30, 2 * elements])
    if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3", "gguf:q8_k")):
        with pytest.raises(strida.UnsupportedError, match=f"format '{name}' is not supported; use one of"):
            run(model)
        return
    with np.errstate(all="ignore"):
        assert_same(run(model), by_specification(model))


def test_tf_idf(run):
    for seed, rng in sweep(40):
        grams = [np.unique(rng.integers(0, 4, (5, n)), axis=0) for n in (1, 2, 3)]
        count = sum(map(len, grams))
        shortest = pick(rng, 1, 2, 3)
        model = single(
            "TfIdfVectorizer",
            np.int32(rng.integers(0, 4, ints(rng, 1, 12, pick(rng, 1, 2)))),
            mode=pick(rng, "TF", "IDF", "TFIDF"),
            min_gram_length=shortest,
            max_gram_length=rng.integers(shortest, 4),
            max_skip_count=pick(rng, 0, 1, 5),
            pool_int64s=np.concatenate(grams, None),
            ngram_counts=np.cumsum([0, grams[0].size, grams[1].size]),
            ngram_indexes=rng.permutation(count),
            weights=pick(rng, None, noise(rng, count).tolist()),
        )
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(model))


def test_the_graphs_of_flex_attention_read_outer_values_and_keep_their_own_names(run):
    rng = np.random.default_rng(0)
    q, k, v, bias = (noise(rng, shape) for shape in [(2, 4, 3, 5), (2, 2, 6, 5), (2, 2, 6, 7), (3, 6)])
    model = in_domain("ai.onnx.preview", "FlexAttention", q, k, v)
    graphs = {
        "score_mod": f"g (float[] x) => (float[] y) {{ y = Add(x, {model.input(bias)}) }}",
        "prob_mod": 'g (float[] x) => (float[] y) <float two = {2}> { z = Clip(x, "", two)  y = Mul(z, two) }',
    }
    model.nodes[0].attribute.extend(helper.make_attribute(name, parser.parse_graph(g)) for name, g in graphs.items())
    assert_close(run(model), [2 * by_onnxruntime(single("Attention", q, k, v, bias))[0]])


@pytest.mark.parametrize("columns", [32, 48, 130, 200, 257, 1000])
def test_one_row_by_many_panels_of_weights(run, columns):
    rng = np.random.default_rng(columns)
    shapes = (1, 700), (700, columns), columns, (1, columns)
    x, weights, bias, skip = (noise(rng, shape, np.int8).astype(np.float32) for shape in shapes)
    model = Model()
    model.op("Relu", model.op("Add", model.op("Gemm", model.input(x), weights, bias), model.input(skip)))
    assert_same(run(model)[0], np.maximum(x @ weights + bias + skip, 0))
