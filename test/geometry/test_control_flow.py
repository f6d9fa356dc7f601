"""Sequences, Loop and If against Python's lists and loops."""

import numpy as np
import pytest
from small_models import Model, assert_close, assert_same, declare, i64, ints, noise, pick, ramp, replaying, sweep

import strida


@pytest.mark.parametrize("optimize", [True, False])
def test_random_sequence_edits(run, optimize):
    for seed, rng in sweep(150):
        model = Model()
        axis, lengths = pick(rng, 0, 1), ints(rng, 0, 3, rng.integers(1, 5))
        x = np.moveaxis(noise(rng, (sum(lengths), 3)), 0, axis)
        items = np.split(x, np.cumsum(lengths)[:-1], axis)
        sequence = model.op("SplitToSequence", model.input(x), lengths, axis=axis)
        for _ in range(rng.integers(8)):
            at = int(rng.integers(-len(items), len(items)))
            position = pick(rng, lambda i: i, model.input)(i64(at))
            edit = pick(rng, "insert", "append", "erase")
            if edit == "erase" and len(items) > 1:
                sequence = model.op("SequenceErase", sequence, position)
                del items[at]
            elif edit == "append":
                sequence = model.op(
                    "SequenceInsert", sequence, model.op("Neg", model.op("SequenceAt", sequence, position))
                )
                items.append(-items[at])
            else:
                items.insert(at, np.moveaxis(noise(rng, (2, 3)), 0, axis))
                new = items[at if at >= 0 else at - 1]
                sequence = model.op("SequenceInsert", sequence, model.input(new), position)
        model.outputs = [
            sequence,
            model.op("ConcatFromSequence", sequence, axis=axis),
            model.op("SequenceLength", sequence),
        ]
        with replaying(seed, model):
            assert_same(run(model, optimize=optimize), [items, np.concatenate(items, axis), i64(len(items))])


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_unstack_and_stack(run, axis):
    x, model = ramp(2, 3, 4), Model()
    sequence = model.op("SplitToSequence", model.input(x), axis=1, keepdims=0)
    model.op("ConcatFromSequence", sequence, axis=axis, new_axis=1)
    assert_same(run(model), [np.moveaxis(x, 1, axis)])


def test_a_sequence_is_an_input_and_an_output(load):
    session = load("""g (seq(float[?]) s, int64 at) => (seq(float[?]) t, float[?] y) {
        t = SequenceErase(s, at)
        y = ConcatFromSequence<axis = 0>(s) }""")
    for count, at in ((3, 1), (5, -1), (1, 0), (3, 0)):
        items = [ramp(i + 1) for i in range(count)]
        outputs = session.run({"s": items, "at": i64(at)})
        assert_same(outputs["y"], np.concatenate(items))
        del items[at]
        assert_same(outputs["t"], items)
    with pytest.raises(strida.Error, match="range"):
        session.run({"s": [ramp(1)], "at": i64(1)})


def test_nested_loops_with_a_branch(load):
    session = load("""g (int64 n) => (int64 y) <int64 zero = {0}, int64 two = {2}> {
        y = Loop(n, "", zero) <body = outer (int64 i, bool c, int64 a) => (bool c2, int64 a2) {
          c2 = Identity(c)
          a2 = Loop(i, "", a) <body = inner (int64 j, bool d, int64 b) => (bool d2, int64 b2) {
            d2 = Identity(d)
            rest = Mod(j, two)
            even = Equal(rest, zero)
            b2 = If(even) <then_branch = t () => (int64 p) { p = Add(b, i) },
                           else_branch = e () => (int64 q) { q = Sub(b, j) }> }> }> }""")
    for n in (7, 0, 1, 12):
        expected = sum(-j if j % 2 else i for i in range(n) for j in range(i))
        assert_same(session.run({"n": i64(n)})["y"], i64(expected))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def convolved(x):
    return np.convolve(x.ravel(), [1, 1, 1], "full")[1:-1]


# Each takes the first rows of a [40, 4] input and their number, as nodes and in NumPy.
GROWING = {
    "attention": (
        lambda m, x, n: m.op("MatMul", m.op("Softmax", m.op("MatMul", x, ramp(4))), x),
        lambda x, n: softmax(x @ ramp(4)) @ x,
    ),
    "gram": (lambda m, x, n: m.op("Gemm", x, x, transB=1), lambda x, n: x @ x.T),
    "mean": (lambda m, x, n: m.op("ReduceMean", x, [0]), lambda x, n: x.mean(0)),
    "last_largest": (
        lambda m, x, n: m.op("Cast", m.op("ArgMax", x, select_last_index=1), to=1),
        lambda x, n: n - 1 - x[::-1].argmax(0),
    ),
    "causal_mask": (
        lambda m, x, n: m.op("Trilu", m.op("Gemm", x, x, transB=1), upper=0),
        lambda x, n: np.tril(x @ x.T),
    ),
    "range": (lambda m, x, n: m.op("Cast", m.op("Range", 0, n, 2), to=1), lambda x, n: np.arange(0, n, 2)),
    "last_row": (lambda m, x, n: m.op("Gather", x, m.op("Sub", n, 1)), lambda x, n: x[-1]),
    "split": (lambda m, x, n: m.op("Split", x, num_outputs=2, outputs=2)[0], lambda x, n: x[: (n + 1) // 2]),
    "conv": (
        lambda m, x, n: m.op("Conv", m.op("Reshape", x, [1, 1, -1]), np.ones((1, 1, 3), np.float32), pads=[1, 1]),
        lambda x, n: convolved(x),
    ),
    "conv_transpose": (
        lambda m, x, n: m.op("ConvTranspose", m.op("Reshape", x, [1, 1, -1]), ramp(1, 1, 2), strides=[2]),
        lambda x, n: np.kron(x.ravel(), ramp(2)),
    ),
    "resize": (lambda m, x, n: m.op("Resize", x, None, np.float32([2, 1])), lambda x, n: x.repeat(2, 0)),
    "norm": (
        lambda m, x, n: m.op("RMSNormalization", x, ramp(4), axis=0, epsilon=1.0),
        lambda x, n: x / np.sqrt((x * x).mean() + 1) * ramp(4),
    ),
}


def growing_loop(nodes, x):
    """Pass i appends the flattened result of `nodes` on x[: i + 1] to the output."""
    model, body = Model(), Model(prefix="b")
    count = body.op("Add", "i", 1)
    result = nodes(body, body.op("Slice", model.input(x), [0], body.op("Unsqueeze", count, [0])), count)
    body.outputs = [body.op("Identity", "go"), body.op("Concat", "all", body.op("Reshape", result, [-1]), axis=0)]
    inputs = [declare("i", np.int64, []), declare("go", np.bool_, []), declare("all", np.float32, [None])]
    model.op("Loop", model.input(i64(len(x))), None, ramp(0), body=body.graph(inputs))
    return model


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", GROWING)
def test_operators_on_a_growing_length(run, name, optimize):
    nodes, meaning = GROWING[name]
    x = noise(np.random.default_rng(0), (40, 4))
    expected = np.concatenate([np.ravel(meaning(x[:n], n)) for n in range(1, len(x) + 1)]).astype(np.float32)
    assert_close(run(growing_loop(nodes, x), optimize=optimize), [expected])


@pytest.mark.parametrize("name", ["attention", "mean", "last_row", "conv"])
def test_a_growing_length_is_not_planned_for_each_pass(load, name):
    model = growing_loop(GROWING[name][0], noise(np.random.default_rng(0), (200, 4)))
    session = load(model.proto())
    session.run(model.feeds)
    assert session.stats()["plans_built"] <= 40
