"""Scan, SequenceMap and optionals, and all kinds of control flow within each other."""

import numpy as np
import pytest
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
    ramp,
    replaying,
    sweep,
)

import strida


def vectors(*names):
    return [declare(name, np.float32, [None]) for name in names]


def typed_graph(body, inputs):
    """ONNX Runtime needs the types of what Scan's body yields."""
    graph = body.graph(vectors(*inputs))
    del graph.output[:]
    graph.output.extend(vectors(*body.outputs))
    return graph


class Nest:
    """Makes random control flow over float vectors of any length, which reads any vector in sight."""

    def __init__(self, rng, with_sequence_map):
        self.rng, self.with_sequence_map, self.count = rng, with_sequence_map, 0

    def name(self):
        self.count += 1
        return f"n{self.count}_"

    def vector(self, model, seen, depth):
        kinds = (self.branch, self.loop, self.scan, self.map) if depth > 0 else (self.grow, self.shrink, self.shift)
        return pick(self.rng, *kinds)(model, seen, depth - 1)

    def body(self, seen, depth):
        body = Model(prefix=self.name())
        body.outputs = [self.vector(body, seen, depth)]
        return body, body.outputs[0]

    def grow(self, model, seen, _):
        return model.op("Concat", seen[-1], model.op("Slice", pick(self.rng, *seen), [0], [2]), axis=0)

    def shrink(self, model, seen, _):
        return model.op("Slice", seen[-1], [-1], [-100], [0], [-2])

    def shift(self, model, seen, _):
        return model.op("Sin", model.op("Add", seen[-1], model.op("ReduceMean", pick(self.rng, *seen))))

    def branch(self, model, seen, depth):
        condition = model.op("Greater", model.op("Gather", seen[-1], 0), np.float32(0.1))
        then, otherwise = (self.body(seen, depth)[0].graph([]) for _ in range(2))
        return model.op("If", condition, then_branch=then, else_branch=otherwise)

    def loop(self, model, seen, depth):
        """Two carried values take turns, and only one is read afterwards."""
        i, go, a, b = (self.name() for _ in range(4))
        body, new = self.body([*seen, a, b], depth)
        body.outputs = [body.op("Identity", go), new, body.op("Neg", pick(self.rng, a, b))]
        inputs = [declare(i, np.int64, []), declare(go, np.bool_, []), *vectors(a, b)]
        passes = int(self.rng.integers(4))
        results = model.op("Loop", passes, None, pick(self.rng, *seen), seen[-1], body=body.graph(inputs), outputs=2)
        return pick(self.rng, *results)

    def scan(self, model, seen, depth):
        state, row = self.name(), self.name()
        body, new = self.body([*seen, state, row], depth)
        body.outputs = [body.op("Add", state, body.op("ReduceMean", new)), body.op("ReduceMax", new)]
        graph = typed_graph(body, [state, row])
        rows = model.op("Unsqueeze", model.op("Slice", seen[-1], [0], [3]), [1])
        attributes = {"num_scan_inputs": 1, "scan_input_directions": [pick(self.rng, 0, 1)]}
        last, stack = model.op("Scan", pick(self.rng, *seen), rows, body=graph, outputs=2, **attributes)
        return pick(self.rng, last, model.op("Reshape", stack, [-1]))

    def map(self, model, seen, depth):
        item, extra, i, go, done = (self.name() for _ in range(5))
        body, new = self.body([*seen, extra, item], depth)
        first, second = (model.op("SequenceConstruct", pick(self.rng, *seen), seen[-1]) for _ in range(2))
        other = pick(self.rng, second, seen[0])
        if self.with_sequence_map:
            mapped = model.op("SequenceMap", first, other, body=body.graph(vectors(item, extra)))
        else:
            read = ("SequenceAt", [second, i]) if other == second else ("Identity", [other])
            body.nodes[:0] = [helper.make_node("SequenceAt", [first, i], [item]), helper.make_node(*read, [extra])]
            body.outputs = [body.op("Identity", go), body.op("SequenceInsert", done, new)]
            inputs = [declare(i, np.int64, []), declare(go, np.bool_, []), declare_list(done, np.float32)]
            mapped = model.op("Loop", 2, None, model.op("SequenceEmpty"), body=body.graph(inputs))
        return model.op("ConcatFromSequence", mapped, axis=0)


def random_nest(seed, with_sequence_map):
    model, rng = Model(), np.random.default_rng(seed)
    seen = [model.input(noise(rng, size)) for size in ints(rng, 1, 4, 2)]
    model.outputs = [Nest(rng, with_sequence_map).vector(model, seen, pick(rng, 1, 2, 3))]
    return model


def test_random_nests(run):
    for seed in range(80):
        model = random_nest(seed, with_sequence_map=True)
        with replaying(seed, model):
            # ONNX Runtime refuses some SequenceMaps that read outer values, so it gets the same work as a Loop.
            expected = by_onnxruntime(random_nest(seed, with_sequence_map=False))
            assert_close(run(model, optimize=seed % 4 != 0), expected)


def running_sum(opset, *operands, **attributes):
    model, body = Model(opset), Model(prefix="b")
    total = body.op("Add", "sum", "p")
    body.outputs = [total, body.op("Mul", total, "q")]
    graph = body.graph([declare(name, np.float32, [2]) for name in ("sum", "p", "q")])
    inputs = [x if x is None else model.input(x) for x in operands]
    model.op("Scan", *inputs, body=graph, num_scan_inputs=2, outputs=2, **attributes)
    return model


def test_scan_with_a_batch_axis(run):
    for seed, rng in sweep(30):
        batch, steps = ints(rng, 1, 4, 2)
        lengths = pick(rng, None, i64(ints(rng, 1, steps, batch)))
        operands = noise(rng, (batch, 2)), *noise(rng, (2, batch, steps, 2))
        model = running_sum(8, lengths, *operands, directions=ints(rng, 0, 1, 2))
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(model))


@pytest.mark.parametrize(
    ("opset", "operands", "message"),
    [
        (16, (ramp(2), ramp(3, 2), ramp(4, 2)), "the length of scanned input 1 is 4, but must be 3"),
        (16, (ramp(2), ramp(0, 2), ramp(1, 2)), "the length of scanned input 1 is 1, but must be 0"),
        (8, (None, ramp(1, 2), ramp(1, 3, 2), ramp(1, 2, 2)), "the length of scanned input 1 is 2, but must be 3"),
        (8, (None, ramp(1, 2), ramp(2, 3, 2), ramp(2, 3, 2)), "the batch size of operand 1 is 2, but must be 1"),
        (8, (i64([4]), ramp(1, 2), ramp(1, 3, 2), ramp(1, 3, 2)), "sequence_lens is 4, but must be at most 3"),
    ],
)
def test_scanned_lengths_must_agree(run, opset, operands, message):
    with pytest.raises(strida.Error, match=message):
        run(running_sum(opset, *operands))


def test_sequence_map(load):
    session = load("""g (seq(float[?]) s, seq(float[?]) t, float[1] k) => (seq(float[?]) u, seq(int64[1]) sizes) {
        u, sizes = SequenceMap(s, k, t) <body = b (float[?] p, float[1] f, float[?] q) => (float[?] r, int64[1] n) {
          scaled = Mul(p, f)
          r = Concat<axis = 0>(scaled, q)
          n = Shape(r) }> }""")
    for count in (3, 0, 1, 6):
        s, t = [ramp(i) for i in range(count)], [ramp(2)] * count
        outputs = session.run({"s": s, "t": t, "k": np.float32([3])})
        assert_same(outputs["u"], [np.concatenate([3 * p, q]) for p, q in zip(s, t, strict=True)])
        assert_same(outputs["sizes"], [i64([i + 2]) for i in range(count)])
        with pytest.raises(strida.Error, match=f"sequence at input 2 is {count + 1}, but must be {count}"):
            session.run({"s": s, "t": [*t, ramp(1)], "k": np.float32([3])})


def test_sequence_map_finds_sequences_that_are_not_declared(load):
    session = load("""g (float[2] x, bool flag) => (seq(float[?]) y) <int64 two = {2}> {
        s = SplitToSequence(x)
        picked = If(flag) <then_branch = t () => (p) { p = Identity(s) }, else_branch = e () => (q) { q = Identity(s) }>
        y = Loop(two, "", picked) <body = l (i, c, carried) => (c, next) {
          next = SequenceMap(s, carried) <body = b (m, n) => (r) { r = Add(m, n) }> }> }""")
    assert_same(session.run({"x": ramp(2), "flag": np.array(True)})["y"], [np.float32([3]), np.float32([6])])


def test_an_optional_is_carried_until_it_has_a_value(load):
    session = load("""g (int64 n, optional(float[2]) start, float[2] x) => (optional(float[2]) y, bool found) {
        y = Loop(n, "", start) <body = l (int64 i, bool c, optional(float[2]) o) => (bool c, optional(float[2]) next) {
          has = OptionalHasElement(o)
          sum = If(has) <then_branch = t () => (float[2] p) { old = OptionalGetElement(o) p = Add(old, x) },
                         else_branch = e () => (float[2] q) { q = Identity(x) }>
          next = Optional(sum) }>
        found = OptionalHasElement(y) }""")
    for n, start, expected in ((3, None, 3 * ramp(2)), (0, None, None), (2, ramp(2), 3 * ramp(2)), (0, *[ramp(2)] * 2)):
        outputs = session.run({"n": i64(n), "start": start, "x": ramp(2)})
        assert_same([outputs["y"], outputs["found"]], [expected, np.array(expected is not None)])


def test_an_empty_sequence_is_a_value(load):
    session = load("""g (optional(seq(float[?])) o) => (bool has, int64 size) {
        has = OptionalHasElement(o)
        s = OptionalGetElement(o)
        size = SequenceLength(s) }""")
    with pytest.raises(strida.Error, match="the optional has no value"):
        session.run({"o": None})
    assert_same(list(session.run({"o": []}).values()), [np.array(True), i64(0)])


def test_an_optional_made_without_a_value(load):
    session = load("""g (bool flag, float[2] x) => (optional(float[2]) y) {
        y = If(flag) <then_branch = t () => (optional(float[2]) p) { p = Optional(x) },
                      else_branch = e () => (optional(float[2]) q) { q = Optional<type = float[2]>() }> }""")
    for flag in (False, True, False):
        assert_same(session.run({"flag": np.array(flag), "x": ramp(2)})["y"], ramp(2) if flag else None)
