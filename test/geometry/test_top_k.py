"""TopK, against a stable sort in NumPy and against ONNX Runtime."""

import numpy as np
import pytest
from small_models import Model, assert_same, by_onnxruntime, i64, ints, noise, pick, ramp, replaying, single, sweep

import strida

INTEGERS = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)


def by_numpy(x, k, axis=-1, largest=1):
    ranks = np.searchsorted(np.unique(x), x)
    indices = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis).astype(np.int64)
    return [np.take_along_axis(x, indices, axis), indices]


def test_every_type_with_ties(run):
    for seed, rng in sweep(80):
        dtype = pick(rng, np.bool_, np.float16, np.float32, np.float64, *INTEGERS)
        shape = ints(rng, 1, 4, rng.integers(1, 4))
        axis = int(rng.integers(-len(shape), len(shape)))
        shape[axis] = pick(rng, 1, 7, 40, 300)
        x = noise(rng, shape, dtype)
        if np.issubdtype(dtype, np.floating):
            x.flat[ints(rng, 0, x.size - 1, 8)] = [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1, 1]
        k, largest = min(pick(rng, 1, 3, 25, 300), shape[axis]), pick(rng, 0, 1)
        model = single("TopK", x, pick(rng, [k], i64([k])), axis=axis, largest=largest, outputs=2)
        with replaying(seed, model):
            assert_same(run(model), by_numpy(x, k, axis, largest))


@pytest.mark.parametrize("opset", [1, 10, 11])
def test_each_opset(run, opset):
    x = noise(np.random.default_rng(0), (9, 4))
    inputs, attributes = ((), {"k": 3}) if opset < 10 else (([3],), {})
    model = single("TopK", x, *inputs, axis=0, outputs=2, opset=opset, **attributes)
    assert_same(run(model), by_onnxruntime(model))


@pytest.mark.parametrize("kept", [0, 1])
def test_an_output_is_left_out(run, kept):
    x = noise(np.random.default_rng(0), (2, 9))
    model = single("TopK", x, [4], outputs=2)
    model.nodes[0].output[1 - kept] = ""
    model.outputs = [model.outputs[kept]]
    assert_same(run(model), [by_numpy(x, 4)[kept]])


def test_a_view_is_sorted(run):
    x = noise(np.random.default_rng(0), (50, 1))
    model = Model()
    model.op("TopK", model.op("Transpose", model.op("Expand", model.input(x), [50, 3])), [2], axis=0, outputs=2)
    assert_same(run(model), by_numpy(np.broadcast_to(x, (50, 3)).T, 2, 0))


def test_the_length_and_k_change_between_runs(load):
    rng = np.random.default_rng(0)
    model = single("TopK", ramp(2, 3), i64([1]), outputs=2)
    session = load(model.proto())
    for length, k in [(5, 2), (6, 3), (7, 4), (900, 5), (33, 33), (8, 0), (1, 1), (200, 70)]:
        x = noise(rng, (2, length))
        outputs = session.run(dict(zip(model.feeds, [x, i64([k])], strict=True)))
        assert_same([outputs[name] for name in model.outputs], by_numpy(x, k))
    with pytest.raises(strida.InvalidArgumentError, match="k = 10 is out of range"):
        session.run(dict(zip(model.feeds, [ramp(2, 9), i64([10])], strict=True)))


@pytest.mark.parametrize(("shape", "k"), [((2, 3), 0), ((2, 0), 0), ((0, 3), 2)])
def test_empty(run, shape, k):
    expected = [ramp(shape[0], k), ramp(shape[0], k, dtype=np.int64)]
    assert_same(run(single("TopK", ramp(*shape), [k], outputs=2)), expected)
