"""Chains of movement operators against NumPy's indexing."""

import numpy as np
import pytest
from movement_chains import ANY_SIZE, MAX_RANK, draw_chain
from small_models import (
    Model,
    assert_same,
    by_onnxruntime,
    declare,
    declare_list,
    i64,
    ints,
    pick,
    ramp,
    replaying,
    sweep,
    type_number,
)

pytestmark = pytest.mark.minimum_limits

TYPES = (np.uint8, np.int16, np.float32, np.int64)
SHAPES = {
    "small": lambda rng: ints(rng, 1, 6, rng.integers(1, 5)),
    "long": lambda rng: ints(rng, 8, 40, 2),
    "empty": lambda rng: rng.permutation([0, *ints(rng, 0, 3, rng.integers(0, 4))]).tolist(),
    "deep": lambda rng: rng.permutation([1] * int(rng.integers(0, MAX_RANK - 7)) + ints(rng, 1, 2, 8)).tolist(),
}


def distinct(rng, shape):
    """Every byte of an element varies, so that a copy of the wrong width shows."""
    dtype = pick(rng, *TYPES)
    if dtype == np.float32:
        return ramp(*shape) / np.float32(7)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(("shapes", "count"), [("small", 300), ("long", 100), ("empty", 50), ("deep", 100)])
def test_random_chains(run, shapes, count, optimize):
    for seed, rng in sweep(count):
        x = distinct(rng, SHAPES[shapes](rng))
        nodes, meaning = draw_chain(rng, x, rng.integers(1, 9))
        model = Model()
        nodes(model, model.input(x))
        with replaying(seed, model):
            assert_same(run(model, optimize=optimize), [meaning(x)])


@pytest.mark.parametrize("optimize", [True, False])
def test_random_chains_whose_extents_follow_a_loop(run, optimize):
    """Pass i takes x[a * i : b * i + 1] along an axis, so its offset and its size vary."""
    passes = 20  # More than the first capacity of a size that varies.
    for seed, rng in sweep(150):
        shape = ints(rng, 1, 3, rng.integers(1, 4))
        axis = int(rng.integers(len(shape)))
        shape[axis] = pick(rng, passes, 2 * passes)
        x = distinct(rng, shape)
        a, b = pick(rng, (0, 1), (0, 2), (1, 1), (1, 2))
        nodes, meaning = draw_chain(rng, x, rng.integers(1, 5), ANY_SIZE)

        model, body = Model(), Model(prefix="b")
        start, end = body.op("Mul", "i", [a]), body.op("Add", body.op("Mul", "i", [b]), [1])
        moved = nodes(body, body.op("Slice", model.input(x), start, end, [axis]))
        body.outputs = [body.op("Identity", "go"), body.op("SequenceInsert", "list", moved)]
        empty = model.op("SequenceEmpty", dtype=type_number(x.dtype))
        inputs = [declare("i", np.int64, []), declare("go", np.bool_, []), declare_list("list", x.dtype)]
        model.op("Loop", model.input(i64(passes)), None, empty, body=body.graph(inputs))

        expected = [meaning(np.take(x, range(a * i, min(b * i + 1, shape[axis])), axis)) for i in range(passes)]
        with replaying(seed, model):
            assert_same(run(model, optimize=optimize), [expected])


def channel_shuffle(m, x):
    return m.op("Reshape", m.op("Transpose", m.op("Reshape", x, [2, 2, 4, 6, 6]), perm=[0, 2, 1, 3, 4]), [2, 8, 6, 6])


def roll_and_partition(m, x):
    rolled = m.op("Concat", m.op("Slice", x, [2], [6], [2]), m.op("Slice", x, [0], [2], [2]), axis=2)
    return m.op("Transpose", m.op("Reshape", rolled, [2, 8, 2, 3, 2, 3]), perm=[0, 2, 4, 3, 5, 1])


def pad_a_mirror(m, x):
    mirror = m.op("Slice", m.op("Transpose", x, perm=[0, 2, 3, 1]), [-1], [-99], [2], [-1])
    return m.op("Pad", mirror, [0, 2, 1, 0, 0, 1, 2, 0], mode="reflect")


def tile_a_selection(m, x):
    return m.op("Tile", m.op("Gather", m.op("DepthToSpace", x, blocksize=2), [1, 0], axis=1), [1, 2, 1, 3])


def split_and_swap(m, x):
    a, b, c = m.op("Split", x, [1, 4, 3], axis=1, outputs=3)
    return m.op("Pad", m.op("Concat", c, a, b, axis=1), [0, 0, 1, 1, 0, 0, 1, 1])


@pytest.mark.parametrize("chain", [channel_shuffle, roll_and_partition, pad_a_mirror, tile_a_selection, split_and_swap])
def test_a_chain_copies_each_output_byte_once(load, chain):
    model = Model()
    y = chain(model, model.input(ramp(2, 8, 6, 6)))
    session = load(model.proto())
    result = session.run(model.feeds)[y]
    assert_same([result], by_onnxruntime(model))
    assert session.stats()["bytes_copied"] == result.nbytes
    assert session.stats()["dispatches"] == 1


@pytest.mark.parametrize("optimize", [True, False])
def test_sixteen_axes_that_cannot_be_joined(run, optimize):
    """Tile splits an axis in two, so composing it with the transpose would need more axes than a region may have."""
    x, model = ramp(*[2] * MAX_RANK), Model()
    repeats = [3] + [1] * (MAX_RANK - 2) + [2]
    model.op("Transpose", model.op("Tile", model.op("Transpose", model.input(x)), repeats))
    assert_same(run(model, optimize=optimize), [np.tile(x.T, repeats).T])
