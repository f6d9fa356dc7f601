"""Slices, pads, reductions, indexing, broadcasting, products and norms, with random attributes and element types."""

import numpy as np
import pytest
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
    ramp,
    replaying,
    single,
    sweep,
)

NUMBERS = (np.float32, np.float64, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)


def some_axes(rng, rank, least=1):
    return [int(axis) - pick(rng, 0, rank) for axis in rng.permutation(rank)[: rng.integers(least, rank + 1)]]


def narrowed(rng, shape):
    """A shape that broadcasts to `shape`."""
    return [pick(rng, 1, size, size) for size in shape[rng.integers(len(shape) + 1) :]]


def test_slice(run):
    for seed, rng in sweep(200):
        x = noise(rng, ints(rng, 1, 6, rng.integers(1, 4)))
        axes = some_axes(rng, x.ndim)
        starts, ends = ([pick(rng, *range(-8, 9), 2**62, -(2**63)) for _ in axes] for _ in range(2))
        steps = [pick(rng, 1, 2, 3, -1, -2, 2**40, -(2**40)) for _ in axes]
        model = single("Slice", x, i64(starts), i64(ends), axes, steps)
        with replaying(seed, model):
            assert_same(run(model), by_onnxruntime(model))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad_crops_first_and_may_exceed_the_axis(run, mode):
    for seed, rng in sweep(100):
        x = noise(rng, ints(rng, 3, 5, rng.integers(1, 4)), pick(rng, *NUMBERS))
        axes = some_axes(rng, x.ndim)
        pads = ints(rng, -1, pick(rng, 2, 13), 2 * len(axes))
        filler, expected = noise(rng, (), x.dtype), x
        for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
            expected = expected.take(range(max(-before, 0), x.shape[axis] + min(after, 0)), axis)
            widths = np.zeros((x.ndim, 2), int)
            widths[axis] = max(before, 0), max(after, 0)
            expected = np.pad(expected, widths, mode, **({"constant_values": filler} if mode == "constant" else {}))
        model = single("Pad", x, i64(pads), filler, axes, mode=mode)
        with replaying(seed, model):
            assert_same(run(model), [expected])


REDUCTIONS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceL1": lambda x, **how: np.sum(abs(x), **how),
    "ReduceL2": lambda x, **how: np.sqrt(np.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: np.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: np.log(np.sum(x, **how)),
    "ReduceLogSumExp": lambda x, **how: np.log(np.sum(np.exp(x), **how)),
}


@pytest.mark.parametrize("op", REDUCTIONS)
def test_reduction(run, op):
    types = (np.float32, np.float64) if "Log" in op else (np.float32, np.float64, np.int32, np.int64)
    for seed, rng in sweep(40):
        x = noise(rng, ints(rng, 1, 5, rng.integers(0, 5)), pick(rng, *types))
        x = abs(x) if op == "ReduceLogSum" else x
        axes, keep, noop = some_axes(rng, x.ndim, least=0), pick(rng, 0, 1), pick(rng, 0, 1)
        model = single(op, x, axes, keepdims=keep, noop_with_empty_axes=noop)
        expected = REDUCTIONS[op](x, axis=tuple(axes) if axes or noop else None, keepdims=bool(keep))
        with replaying(seed, model):
            assert_close(run(model), [np.asarray(expected).astype(x.dtype)])


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_search(run, op):
    for seed, rng in sweep(60):
        x = rng.integers(0, 3, ints(rng, 1, 7, rng.integers(1, 4))).astype(pick(rng, *NUMBERS, np.float16))
        model = single(
            op, x, axis=some_axes(rng, x.ndim)[0], keepdims=pick(rng, 0, 1), select_last_index=pick(rng, 0, 1)
        )
        with replaying(seed, model):
            assert_same(run(model), by_specification(model))


def test_gather(run):
    for seed, rng in sweep(100):
        x = noise(rng, ints(rng, 1, 5, rng.integers(1, 4)), pick(rng, *NUMBERS, np.bool_))
        axis = some_axes(rng, x.ndim)[0]
        shape = ints(rng, 0, 7, rng.integers(0, 3))
        indices = np.asarray(rng.integers(-x.shape[axis], x.shape[axis], shape), pick(rng, np.int32, np.int64))
        model = single("Gather", x, indices, axis=axis)
        with replaying(seed, model):
            assert_same(run(model), [x.take(indices, axis)])


COMBINE = {"none": None, "add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum, "mean": None}


def scattered(x, places, updates, reduction):
    y = x.copy()
    if reduction == "none":
        y[places] = updates
    elif reduction == "mean":
        counts, y = np.ones(x.shape, object), x.astype(object)
        np.add.at(y, places, updates.astype(object))
        np.add.at(counts, places, 1)
        y = (y / counts if np.issubdtype(x.dtype, np.floating) else y // counts).astype(x.dtype)
    else:
        COMBINE[reduction].at(y, places, updates)
    return y


def test_gather_and_scatter_elements(run):
    for seed, rng in sweep(100):
        x = noise(rng, ints(rng, 1, 5, rng.integers(1, 4)), pick(rng, *NUMBERS))
        axis, shape = some_axes(rng, x.ndim)[0], ints(rng, 1, x.shape, x.ndim)
        shape[axis] = pick(rng, 1, 3, 7)
        indices = rng.integers(-x.shape[axis], x.shape[axis], shape).astype(pick(rng, np.int32, np.int64))
        places = list(np.indices(shape))
        places[axis] = indices
        updates, reduction = noise(rng, shape, x.dtype), pick(rng, *COMBINE)
        model = single("ScatterElements", x, indices, updates, axis=axis, reduction=reduction, opset=29)
        with replaying(seed, model):
            assert_close(run(model), [scattered(x, tuple(places), updates, reduction)])
            assert_same(run(single("GatherElements", x, indices, axis=axis)), [x[tuple(places)]])


def draw_tuples(rng, sizes, shape):
    return np.stack([rng.integers(-size, size, shape) for size in sizes], -1)


def test_gather_nd(run):
    for seed, rng in sweep(100):
        x = noise(rng, ints(rng, 1, 4, rng.integers(1, 5)))
        batch = int(rng.integers(x.ndim))
        sizes = x.shape[batch : rng.integers(batch, x.ndim) + 1]
        indices = draw_tuples(rng, sizes, [*x.shape[:batch], *ints(rng, 1, 3, rng.integers(0, 3))])
        model = single("GatherND", x, indices, batch_dims=batch)
        with replaying(seed, model):
            assert_same(run(model), by_onnxruntime(model))


def test_scatter_nd(run):
    for seed, rng in sweep(100):
        x = noise(rng, ints(rng, 1, 4, rng.integers(1, 5)), pick(rng, *NUMBERS))
        indices = draw_tuples(rng, x.shape[: rng.integers(x.ndim) + 1], ints(rng, 1, 3, rng.integers(1, 3)))
        places = tuple(np.moveaxis(indices, -1, 0))
        updates, reduction = noise(rng, x[places].shape, x.dtype), pick(rng, *COMBINE)
        model = single("ScatterND", x, indices, updates, reduction=reduction, opset=29)
        with replaying(seed, model):
            assert_close(run(model), [scattered(x, places, updates, reduction)])


BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Mod": np.mod,
    "Min": np.minimum,
    "Max": np.maximum,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}


@pytest.mark.parametrize("op", BINARY)
def test_broadcasting(run, op):
    for seed, rng in sweep(40):
        shape, dtype = ints(rng, pick(rng, 0, 1, 1, 1), 5, rng.integers(0, 6)), pick(rng, *NUMBERS, np.float16)
        a, b = noise(rng, narrowed(rng, shape), dtype), noise(rng, narrowed(rng, shape), dtype)
        model = single(op, a, b, opset=29)
        with replaying(seed, model), np.errstate(all="ignore"):
            assert_close(run(model), [BINARY[op](a, b)])


def test_matmul(run):
    for seed, rng in sweep(150):
        batch, (m, k, n) = ints(rng, 1, 3, rng.integers(0, 4)), ints(rng, pick(rng, 0, 1, 1), 9, 3)
        dtype = pick(rng, np.float32, np.float32, np.float64, np.int32, np.int64, np.uint32)
        a = noise(rng, [k] if rng.random() < 0.2 else [*narrowed(rng, batch), m, k], dtype)
        b = noise(rng, [k] if rng.random() < 0.2 else [*narrowed(rng, batch), k, n], dtype)
        model = single("MatMul", a, b)
        with replaying(seed, model):
            assert_close(run(model), [a @ b])


def test_gemm(run):
    for seed, rng in sweep(100):
        (m, k, n), (turn_a, turn_b) = ints(rng, 1, 9, 3), ints(rng, 0, 1, 2)
        dtype, alpha, beta = pick(rng, np.float32, np.int64), pick(rng, 1.0, -0.5), pick(rng, 0.0, 1.0, 2.5)
        a, b, c = noise(rng, (m, k), dtype), noise(rng, (k, n), dtype), noise(rng, narrowed(rng, [m, n]), dtype)
        model = single(
            "Gemm", a.T if turn_a else a, b.T if turn_b else b, c, transA=turn_a, transB=turn_b, alpha=alpha, beta=beta
        )
        with replaying(seed, model):
            assert_close(run(model), [(alpha * (a @ b) + beta * c).astype(dtype)])


def test_layer_normalization(run):
    for seed, rng in sweep(60):
        x = noise(rng, ints(rng, 1, 5, rng.integers(1, 5)))
        axis = some_axes(rng, x.ndim)[0]
        gain, bias = noise(rng, narrowed(rng, x.shape)), noise(rng, narrowed(rng, x.shape))
        axes = tuple(range(axis % x.ndim, x.ndim))
        mean, inverse = x.mean(axes, keepdims=True), 1 / np.sqrt(x.var(axes, keepdims=True) + np.float32(0.01))
        model = single("LayerNormalization", x, gain, bias, axis=axis, epsilon=0.01, outputs=3)
        with replaying(seed, model):
            assert_close(run(model), [(x - mean) * inverse * gain + bias, mean, inverse])


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(run, op, opset):
    for seed, rng in sweep(20):
        x = noise(rng, ints(rng, 1, 5, rng.integers(1, 5))) * np.float32(10)
        model = single(op, x, axis=some_axes(rng, x.ndim)[0], opset=opset)
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(model))


def test_batch_normalization_in_training_mode_is_not_folded(run):
    rng, model = np.random.default_rng(0), Model()
    x, w, gain, bias = noise(rng, (2, 1, 9)), ramp(3, 1, 1), noise(rng, 3), noise(rng, 3)
    model.op("BatchNormalization", model.op("Conv", model.input(x), w), gain, bias, ramp(3), ramp(3), training_mode=1)
    unit = (x - x.mean()) / x.std()
    assert_close(run(model), [unit * gain[:, None] + bias[:, None]])


def test_float16_accumulates_in_float32(run):
    """Adding 1 to 2048 changes nothing in float16."""
    ones = np.ones(4096, np.float16)
    for model, expected in (
        (single("ReduceSum", ones), 4096),
        (single("MatMul", ones, ones), 4096),
        (single("Conv", ones[None, None], ones[None, None]), 4096),
        (single("AveragePool", 100 * ones[None, None], kernel_shape=[4096]), 100),
        (single("Softmax", ones), 1 / 4096),
        (single("RMSNormalization", 300 * ones, ones), 1),
    ):
        (y,) = run(model)
        assert_same(y, np.full(y.shape, expected, np.float16))
