"""Operators that lower to several primitives, with random shapes and attributes, against ONNX Runtime."""

import numpy as np
import pytest
from small_models import (
    assert_close,
    by_onnxruntime,
    by_specification,
    i64,
    ints,
    noise,
    pick,
    ramp,
    replaying,
    single,
    sweep,
)

import strida


def quantized(rng, shape, dtype):
    return np.asarray(rng.integers(0, 256, shape)).astype(dtype)


def scales(rng, shape=()):
    """Powers of two, so that the order of the products cannot move a tie."""
    return np.asarray(2.0 ** rng.integers(-7, -4, shape), np.float32)


def grid_sample(rng):
    axes = pick(rng, 2, 2, 3)
    grid = noise(rng, [2, *ints(rng, 1, 4, axes), axes])
    modes = ("linear", "nearest", "cubic") if axes == 2 else ("linear", "nearest")
    outside = pick(rng, "zeros", "border", "reflection")
    image = noise(rng, [2, 3, *ints(rng, 2, 6, axes)])
    return single(
        "GridSample", image, grid, mode=pick(rng, *modes), padding_mode=outside, align_corners=pick(rng, 0, 1)
    )


def old_grid_sample(rng):
    mode = pick(rng, "bilinear", "bicubic", "nearest")
    return single("GridSample", noise(rng, [1, 2, 4, 5]), noise(rng, [1, 3, 3, 2]), mode=mode, opset=16)


def affine_grid(rng):
    axes = pick(rng, 2, 3)
    size = [2, 1, *ints(rng, 2, 5, axes)]
    return single("AffineGrid", noise(rng, [2, axes, axes + 1]), size, align_corners=pick(rng, 0, 1))


def group_norm(rng):
    groups, opset = pick(rng, 1, 2, 3), pick(rng, 18, 21)
    scale, bias = noise(rng, [2, groups if opset == 18 else 6])
    x = noise(rng, [2, 6, *ints(rng, 2, 4, pick(rng, 1, 2))])
    return single("GroupNormalization", x, scale, bias, num_groups=groups, opset=opset)


def lrn(rng):
    return single("LRN", noise(rng, ints(rng, 1, 6, 4)), size=pick(rng, 1, 3, 5, 21), alpha=0.7, beta=0.6, bias=1.5)


def lp_pool(rng):
    window = {"kernel_shape": ints(rng, 2, 3, 2), "strides": ints(rng, 1, 2, 2), "pads": ints(rng, 0, 1, 4)}
    return single("LpPool", noise(rng, [2, 3, 7, 6]), p=pick(rng, 1, 2, 3), ceil_mode=pick(rng, 0, 1), **window)


def hardmax(rng):
    return single("Hardmax", noise(rng, [2, 3, 4], np.int8).astype("f"), axis=pick(rng, 0, 1), opset=pick(rng, 11, 13))


def col2im(rng):
    image, block, strides, pads = ints(rng, 4, 7, 2), ints(rng, 1, 3, 2), ints(rng, 1, 3, 2), ints(rng, 0, 2, 2)
    blocks = np.prod((i64(image) + 2 * i64(pads) - block) // strides + 1)
    return single("Col2Im", noise(rng, [2, 3 * np.prod(block), blocks]), image, block, strides=strides, pads=pads * 2)


def quantize(rng):
    axis, block = pick(rng, 0, 1), pick(rng, 0, 2, 3)
    shape = [-(-size // block) if a == axis else size for a, size in enumerate((5, 7))] if block else [(5, 7)[axis]]
    encoding = scales(rng, shape), quantized(rng, shape, pick(rng, np.int8, np.uint8))
    if pick(rng, False, True):
        return single("QuantizeLinear", noise(rng, [5, 7]), *encoding, axis=axis, block_size=block, opset=21)
    x = quantized(rng, [5, 7], encoding[1].dtype)
    return single("DequantizeLinear", x, *encoding, axis=axis, block_size=block, opset=21)


def integer_matmul(rng):
    a, b = quantized(rng, [2, 3, 700], np.uint8), quantized(rng, [700, 5], np.uint8)
    return single("MatMulInteger", a, b, quantized(rng, (), np.uint8), quantized(rng, pick(rng, (), 5), np.uint8))


def quantized_conv(rng):
    x = quantized(rng, [2, 4, 5, 6], np.uint8), scales(rng), np.uint8(120)
    weights = quantized(rng, [6, 2, 3, 3], np.uint8), scales(rng, pick(rng, (), 6)), np.uint8(131)
    bias = noise(rng, [6], np.int32) * 999
    window = {"group": 2, "pads": ints(rng, 0, 1, 4), "strides": ints(rng, 1, 2, 2)}
    return single("QLinearConv", *x, *weights, np.float32(0.125), np.uint8(100), bias, **window)


def rotary(rng):
    turned = pick(rng, 4, 8)
    x = noise(rng, pick(rng, [2, 3, 5, 8], [2, 5, 24]))
    operands = x, *noise(rng, [2, 9, turned // 2]), rng.integers(0, 9, [2, 5])
    return single("RotaryEmbedding", *operands, num_heads=3, rotary_embedding_dim=turned, interleaved=pick(rng, 0, 1))


@pytest.mark.parametrize(
    "make",
    [
        grid_sample,
        old_grid_sample,
        affine_grid,
        group_norm,
        lrn,
        lp_pool,
        hardmax,
        col2im,
        quantize,
        integer_matmul,
        quantized_conv,
        rotary,
    ],
)
@pytest.mark.long_on_gpus
def test_against_onnxruntime(run, make):
    for seed, rng in sweep(24):
        model = make(rng)
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(model))


def test_integer_products_are_exact_beyond_float32(run):
    a, b = np.full([2, 1001], 255, np.uint8), np.full([1001, 3], -128, np.int8)
    (y,) = run(single("MatMulInteger", a, b, None, np.int8(127)))
    assert y.tolist() == [[-255 * 255 * 1001] * 3] * 2


@pytest.mark.long_on_gpus
def test_attention(run):
    for seed, rng in sweep(60):
        groups, shared, queries, keys, past = ints(rng, (1, 1, 1, 1, 0), (2, 3, 5, 5, 3), 5)
        q, (k, v) = noise(rng, [2, groups * shared, queries, 8]), noise(rng, [2, 2, groups, keys, 8])
        mask_shape = [*pick(rng, [], [2, 1], [groups * shared]), queries, past + keys]
        mask = pick(rng, None, noise(rng, mask_shape), noise(rng, mask_shape, np.bool_))
        cache = list(noise(rng, [2, 2, groups, past, 8])) if past else pick(rng, [], [None, None, i64([keys, 1])])
        rules = {"is_causal": pick(rng, 0, 1), "softcap": pick(rng, 0.0, 2.0), "left_window_size": pick(rng, -1, 1)}
        model = single("Attention", q, k, v, mask, *cache, opset=25, **rules)
        with replaying(seed, model):
            assert_close(run(model), by_specification(model)[:1])


def test_attention_hides_no_nan_but_that_of_a_row_without_keys(run):
    q = np.float32([np.nan, 1]).reshape(1, 1, 2, 1)
    mask = np.array([[True, True], [False, False]])
    expected = np.float32([np.nan, 0]).reshape(q.shape)
    assert_close(run(single("Attention", q, ramp(1, 1, 2, 1), ramp(1, 1, 2, 1), mask)), [expected])


@pytest.mark.parametrize(("opset", "expected"), [(23, 1.5), (24, 1.0)])
def test_a_short_mask_broadcasts_and_then_is_padded(run, opset, expected):
    zero = np.zeros((1, 1, 1, 1), np.float32)
    model = single("Attention", zero, ramp(1, 1, 2, 1), ramp(1, 1, 2, 1), zero, opset=opset)
    assert_close(run(model), [zero + expected])


@pytest.mark.parametrize(("opset", "expected"), [(9, [0, 0]), (11, [0, 1])])
def test_one_hot_counts_from_the_end_since_opset_11(run, opset, expected):
    assert_close(run(single("OneHot", i64(-1), 2, [0, 1], opset=opset)), [i64(expected)])


def test_attention_over_a_bound_cache_equals_one_causal_pass(load):
    q, k, v = noise(np.random.default_rng(0), [3, 1, 2, 20, 8])
    whole = by_onnxruntime(single("Attention", q, k, v, is_causal=1))[0]
    step = single("Attention", q, k, v, None, k, v, is_causal=1, outputs=3)
    (*now, past_k, past_v), (y, next_k, next_v) = step.feeds, step.outputs
    session = load(step.proto(), state={past_k: next_k, past_v: next_v})
    for i in range(0, 20, 2):
        feeds = {name: x[:, :, i : i + 2] for name, x in zip(now, (q, k, v), strict=True)}
        start = {past_k: k[:, :, :0], past_v: v[:, :, :0]} if i == 0 else {}
        assert_close(session.run(feeds | start)[y], whole[:, :, i : i + 2])


def test_a_running_sum_of_what_grows(load):
    session = load(
        """g (int64[N] past, int64[1] x) => (int64[M] all, int64[M] sums) <int64 axis = {0}> {
          all = Concat<axis = 0>(past, x)
          sums = CumSum(all, axis)
        }""",
        state={"past": "all"},
    )
    for i in range(40):
        sums = session.run({"x": i64([i])} | ({"past": i64([])} if i == 0 else {}))["sums"]
        assert sums.tolist() == np.cumsum(np.arange(i + 1)).tolist()


def test_the_nearest_sample_of_int64_is_exact(onnx_model):
    text = """g (int64[1, 1, 1, 2] x, float[1, 1, 3, 2] g) => (int64[1, 1, 1, 3] y) {
        y = GridSample<mode = "nearest">(x, g) }"""
    inputs = {"x": np.int64([[[[2**60 + 1, 5]]]]), "g": np.float32([[[[-0.5, 0], [0.5, 0], [0.5, 3]]]])}
    assert strida.Session(onnx_model(text, opset=20)).run(inputs)["y"].ravel().tolist() == [2**60 + 1, 5, 0]
