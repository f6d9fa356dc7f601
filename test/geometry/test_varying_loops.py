"""Random loop bodies whose sizes follow the pass number, so that one plan must hold for many of them."""

import numpy as np
from onnx import helper
from small_models import (
    Model,
    assert_close,
    assert_same,
    by_onnxruntime,
    declare,
    declare_list,
    i64,
    ints,
    noise,
    pick,
    replaying,
    sweep,
)

PASSES = 19


def as_list(body, scalar):
    return body.op("Unsqueeze", scalar, [0])


def affine(rng, body):
    return as_list(body, body.op("Add", body.op("Mul", "i", pick(rng, 1, 1, -1, 2)), int(rng.integers(-3, 7))))


def edited(op, x, axis):
    pieces = op("SequenceInsert", op("SplitToSequence", x, axis=axis), op("Neg", x), 0)
    return op("ConcatFromSequence", op("SequenceErase", pieces), axis=axis)


def step(rng, body, x):
    """One more operator on a tensor of rank 3 that is not empty. All keep small integers exact."""
    op, axis = body.op, int(rng.integers(3))
    weights = np.arange(6, dtype=np.float32)

    def doubled():
        return op("Concat", x, op("Neg", x), axis=axis)

    return pick(
        rng,
        doubled,
        lambda: op("Transpose", x, perm=rng.permutation(3).tolist()),
        lambda: op("Concat", op("Slice", doubled(), affine(rng, body), [99], [axis]), x, axis=axis),
        lambda: op("Slice", x, [-1], [-999], [axis], [pick(rng, -1, -2)]),
        lambda: op("Reshape", x, pick(rng, [0, -1, 1], [1, -1, 1], [0, 1, -1])),
        lambda: op("Reshape", op("Transpose", op("Neg", x), perm=[2, 0, 1]), op("Shape", x)),
        lambda: op("Pad", x, ints(rng, 0, 2, 6), mode=pick(rng, "constant", "edge")),
        lambda: op("Tile", x, np.roll([2, 1, 1], axis).tolist()),
        lambda: op("Gather", x, [0, -1, 0], axis=axis),
        lambda: op("Add", x, op("ReduceMax", x, [axis])),
        lambda: op("Add", x, op("Cast", "i", to=1)),
        lambda: op("Expand", op("ReduceSum", op("Sign", x), [axis]), op("Shape", x)),
        lambda: op("MatMul", op("Transpose", op("Sign", x), perm=[0, 2, 1]), op("ReduceMin", x, [2])),
        lambda: op("Sub", x, op("Cast", op("Shape", x, start=2), to=1)),
        lambda: op("Conv", op("ReduceMax", x, [1]), weights.reshape(2, 1, 3), pads=[1, 1], strides=[pick(rng, 1, 2)]),
        lambda: op("MaxPool", x, kernel_shape=[2], pads=[1, 1]),
        lambda: op("Trilu", x, op("Sub", "i", 3), upper=pick(rng, 0, 1)),
        lambda: edited(op, x, axis),
    )()


def random_loop(rng, axis):
    """Collects a function of a growing slice of x, and of a carried tensor that slides along the same axis."""
    model, body = Model(opset=18), Model(opset=18, prefix="b")
    x = model.input(np.zeros((1, 1, 1), np.float32))
    head = body.op("Slice", pick(rng, x, body.op("Neg", x)), [0], as_list(body, body.op("Add", "i", 1)), [axis])
    value = pick(rng, head, head, "carried")
    for _ in range(rng.integers(2, 6)):
        value = step(rng, body, value)
    grown = body.op("Concat", pick(rng, "carried", body.op("Neg", "carried")), head, axis=axis)
    slid = body.op("Slice", grown, [pick(rng, 0, 1, -5)], [999], [axis])
    outputs = [declare(body.op("Identity", "go"), np.bool_, []), declare(slid, np.float32, None)]
    outputs.append(declare_list(body.op("SequenceInsert", "all", value), np.float32))
    inputs = [declare("i", np.int64, []), declare("go", np.bool_, []), declare("carried", np.float32, None)]
    graph = helper.make_graph(body.nodes, "body", [*inputs, declare_list("all", np.float32)], outputs, body.constants)
    model.op("Loop", PASSES, None, x, model.op("SequenceEmpty"), outputs=2, body=graph)
    return model, x


def test_bodies_agree_with_onnxruntime_at_changing_shapes(load):
    for seed, rng in sweep(60):
        axis = int(rng.integers(3))
        model, x = random_loop(rng, axis)
        session = load(model.proto())
        for length in (7, 20):
            shape = ints(rng, 1, 3, 3)
            shape[axis] = length
            model.feeds[x] = rng.integers(-9, 10, shape).astype(np.float32)
            with replaying(seed, model):
                outputs = session.run(model.feeds)
                assert_same([outputs[name] for name in model.outputs], by_onnxruntime(model))


def test_a_convolution_whose_groups_change_width_between_runs(load):
    rng, model = np.random.default_rng(0), Model()
    width = model.input(i64([1]))
    x = model.op("Slice", model.input(noise(rng, [1, 40, 9, 9])), [0], model.op("Mul", width, [4]), [1])
    weights = model.op("Slice", model.input(noise(rng, [16, 10, 3, 3])), [0], width, [1])
    model.op("Conv", x, weights, group=4)
    session = load(model.proto())
    for size in (10, 4, 6, 1, 2):
        model.feeds[width] = i64([size])
        assert_close(session.run(model.feeds)[model.outputs[0]], by_onnxruntime(model)[0])
