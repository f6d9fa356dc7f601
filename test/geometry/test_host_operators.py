"""The operators that run on the host: those whose result's size depends on the data, Det and random numbers."""

import numpy as np
import onnxruntime
import pytest
from small_models import (
    Model,
    assert_close,
    assert_same,
    by_onnxruntime,
    i64,
    ints,
    noise,
    pick,
    replaying,
    single,
    sweep,
)

import strida


def test_non_zero(run):
    for seed, rng in sweep(30):
        x = noise(rng, ints(rng, 0, 5, rng.integers(1, 4)), pick(rng, np.bool_, np.int8, np.float16, np.float64))
        model = single("NonZero", x * noise(rng, x.shape, np.bool_))
        with replaying(seed, model):
            assert_same(run(model), [i64(np.nonzero(*model.feeds.values()))])
    assert run(single("NonZero", np.float32([-0.0, np.nan])))[0].tolist() == [[1]]


def test_compress(run):
    for seed, rng in sweep(30):
        x, axis = noise(rng, ints(rng, 1, 5, 3)), pick(rng, None, 0, 1, -1)
        condition = noise(rng, rng.integers(1 + (x.size if axis is None else x.shape[axis])), np.bool_)
        model = single("Compress", x, condition, axis=axis)
        with replaying(seed, model):
            assert_same(run(model), [np.compress(condition, x, axis)])


def test_unique(run):
    for seed, rng in sweep(40):
        x = rng.integers(-1, 2, ints(rng, 1, 4, rng.integers(1, 4))).astype(pick(rng, np.float32, np.int64, np.int8))
        model = single("Unique", x, outputs=4, axis=pick(rng, None, 0, -1), sorted=pick(rng, 0, 1))
        with replaying(seed, model):
            assert_same(run(model), by_onnxruntime(model))
    values, _, _, counts = run(single("Unique", np.float32([np.nan, 0, -np.inf, -0.0, np.nan]), outputs=4))
    assert_same([values, counts], [np.float32([-np.inf, 0, np.nan]), i64([1, 2, 2])])
    assert run(single("Unique", np.uint64([2**63, 1])))[0].tolist() == [1, 2**63]


def test_det(run):
    for seed, rng in sweep(20):
        x = noise(rng, [*ints(rng, 0, 3, rng.integers(3)), *[rng.integers(6)] * 2])
        x[..., :1, :1] = 0
        with replaying(seed, model := single("Det", x)):
            assert_close(run(model), [np.linalg.det(x)])


def test_non_max_suppression(run):
    for seed, rng in sweep(60):
        batch, classes, count = ints(rng, [1, 1, 0], [2, 3, 60], 3)
        boxes = rng.integers(0, 12, (batch, count, 4)).astype(np.float32)
        scores = noise(rng, (batch, classes, count)).round(1)
        limits = [i64([pick(rng, 0, 3, 2**63 - 1)]), np.float32([pick(rng, 0, 0.3, 0.5, 1)]), np.float32([0.1])]
        model = single("NonMaxSuppression", boxes, scores, *limits[: rng.integers(4)], center_point_box=pick(rng, 0, 1))
        with replaying(seed, model):
            assert_same(run(model), by_onnxruntime(model))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (single("Det", np.ones((2, 3), np.float32)), "must be square"),
        (single("Unique", np.ones(2), axis=1), "axis 1 is out of range"),
        (single("Compress", np.ones(2), np.ones(3, bool)), "index 2 is out of range"),
        (single("RandomUniform", shape=[2], low=1.0, high=0.0), "'low' is 1, which is above 'high', 0"),
        (single("RandomNormal", shape=[-2]), "-2"),
        (single("NonMaxSuppression", np.ones((1, 2, 4), "f"), np.ones((1, 1, 3), "f")), r"shape \[1, 3, 4\]"),
        (single("NonMaxSuppression", np.ones((1, 1, 4), "f"), np.ones((1, 1, 1), "f"), [1], np.float32(2)), "0 to 1"),
    ],
)
def test_bad_operands(run, model, message):
    with pytest.raises(strida.InvalidArgumentError, match=message):
        run(model)


# As YOLO and torchvision export them: a threshold on the scores, suppression, and arithmetic on the boxes that stay.
DETECTOR = """
g (float[1, 400, 4] boxes, float[1, 400] scores) => (float[N, 6] rows, int64[N] labels, float[N, 8] features)
  <int64 zero = {0}, int64[1] first = {0}, int64[1] last = {1}, int64[2] both = {0, 1}, int64 two = {2},
   int64 one = {1}, int64[1] most = {300}, float half = {0.5}, float wide = {640}, int64[2] fours = {-1, 4},
   int64[2] size = {4, 8}> {
  line = Squeeze(scores, first)
  good = Greater(line, half)
  found = NonZero(good)
  candidates = Squeeze(found, first)
  some_boxes = Gather<axis = 1>(boxes, candidates)
  some_scores = Gather(line, candidates)
  by_class = Unsqueeze(some_scores, both)
  kept = NonMaxSuppression(some_boxes, by_class, most, half)
  which = Gather<axis = 1>(kept, two)
  labels = Gather<axis = 1>(kept, one)
  flat = Reshape(some_boxes, fours)
  chosen = Gather(flat, which)
  scaled = Mul(chosen, half)
  clipped = Min(scaled, wide)
  best = Gather(some_scores, which)
  column = Unsqueeze(best, last)
  classes = Cast<to = 1>(labels)
  class_column = Unsqueeze(classes, last)
  rows = Concat<axis = 1>(clipped, column, class_column)
  weights = ConstantOfShape<value = float[1] {0.25}>(size)
  mixed = MatMul(clipped, weights)
  features = Softmax(mixed)
}"""


def frame(rng, count):
    """`count` objects that lie apart, and second boxes on a few of them."""
    corners = np.arange(400, dtype=np.float32)[:, None] * 3 + np.float32([0, 0, 2, 2])
    scores = np.where(np.arange(400) < count, rng.uniform(0.7, 1, 400), 0).astype(np.float32)
    twins = count // 4
    corners[300 : 300 + twins], scores[300 : 300 + twins] = corners[:twins] + 0.1, 0.6
    return {"boxes": corners[None], "scores": scores[None]}


def test_no_number_of_detections_costs_a_plan_after_warm_up(load, onnx_model):
    rng, session = np.random.default_rng(0), load(DETECTOR)
    peer = onnxruntime.InferenceSession(onnx_model(DETECTOR))
    for count in (7, 20, 0, 12):
        session.run(frame(rng, count))
    for count in [0, 1, 2, 300, *ints(rng, 0, 300, 996)]:
        outputs = session.run(feeds := frame(rng, count))
        assert (len(outputs["rows"]), session.stats()["plans_built"]) == (count, 0)
        assert_close(list(outputs.values()), peer.run(None, feeds))


def test_the_first_empty_result_costs_no_plan(load):
    session = load("g (float[9] x) => (float[N] y) { c = Cast<to = 9>(x) \n kept = Compress(x, c) \n y = Neg(kept) }")
    for count in (5, 6, 0):
        assert session.run({"x": np.float32(np.arange(9) < count)})["y"].tolist() == [-1] * count
    assert session.stats()["plans_built"] == 0


def test_a_device_reports_them_and_a_strict_one_refuses(onnx_model, gpu):
    path = onnx_model("g (float[3] x) => (int64[1, N] y) { y = NonZero(x) }")
    session, feeds = strida.Session(path, gpu), {"x": np.float32([0, 1, 2])}
    assert (session.run(feeds)["y"].tolist(), session.stats()["fallback_ops"]) == ([[1, 2]], ["y"])
    with pytest.raises(strida.UnsupportedError, match="runs on the host, and the session is strict"):
        strida.Session(path, gpu, strict=True).run(feeds)


def test_distributions(run):
    count = 100_000
    (uniform,) = run(single("RandomUniform", shape=[count], low=-1.0, high=3.0, seed=1.0))
    assert (uniform.dtype, uniform.min() >= -1, uniform.max() < 3) == (np.float32, True, True)
    np.testing.assert_allclose(np.quantile(uniform, [0.1, 0.5, 0.9]), [-0.6, 1, 2.6], atol=0.03)
    (normal,) = run(single("RandomNormalLike", np.zeros((2, count)), mean=5.0, scale=2.0, seed=1.0))
    assert (normal.dtype, normal.shape) == (np.float64, (2, count))
    np.testing.assert_allclose(np.quantile(normal, [0.1587, 0.5, 0.9772]), [3, 5, 9], atol=0.05)
    (coins,) = run(single("Bernoulli", np.tile(np.float32([0, 0.3, 1]), (count, 1)), seed=1.0))
    np.testing.assert_allclose(coins.mean(0), [0, 0.3, 1], rtol=0.02)
    (classes,) = run(single("Multinomial", np.log(np.float32([[1, 3, 6], [8, 1, 1]])), sample_size=count, seed=1.0))
    assert classes.dtype == np.int32
    np.testing.assert_allclose(
        [np.bincount(row) / count for row in classes], [[0.1, 0.3, 0.6], [0.8, 0.1, 0.1]], atol=0.01
    )


def test_draws_are_neither_folded_nor_shared_and_a_seed_repeats_them(load):
    model = Model()
    draws = [model.op("RandomNormal", shape=[8], seed=seed) for seed in (None, None, 3.0)]
    model.op("Concat", *draws, axis=0)
    sessions = [load(model.proto()) for _ in range(2)]
    first, second = ([session.run({})[model.outputs[0]].reshape(3, 8) for _ in range(2)] for session in sessions)
    assert len(np.unique(first)) == 48
    np.testing.assert_array_equal(np.equal(first, second).all(axis=2), [[False, False, True]] * 2)


@pytest.mark.parametrize(
    "model",
    [
        single("NonMaxSuppression", np.ones((1, 10**6, 4), "f"), np.ones((1, 1, 10**6), "f"), i64([10**6])),
        single("Det", np.eye(4000, dtype=np.float16)),
    ],
    ids=["NonMaxSuppression", "Det"],
)
def test_long_work_stops_at_a_timeout(onnx_model, model):
    with pytest.raises(strida.TimedOutError, match=r"NonMaxSuppression|Det"):
        strida.Session(onnx_model(model.proto())).run(model.feeds, timeout=0.5)
