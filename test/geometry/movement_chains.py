"""Random chains of movement operators, each step with its meaning in NumPy.

A step is drawn for one array. It returns a function that adds its nodes to a Model, and one that does the same to an
array. The steps in ANY_SIZE hold for every array of that rank, if no axis is empty.
"""

import numpy as np
from small_models import i64, ints, pick

MAX_RANK = 16
MAX_ELEMENTS = 4000


def along(axis, index):
    return (slice(None),) * axis + (index,)


def transpose(rng, x):
    perm = rng.permutation(x.ndim).tolist()
    return lambda m, v: m.op("Transpose", v, perm=perm), lambda a: a.transpose(perm)


def reshape(rng, x):
    shape = [1] * pick(rng, 1, 2, 3, 4, 5, int(rng.integers(1, MAX_RANK + 1)))
    rest, factor = x.size, 2
    while rest > 1:
        while rest % factor == 0:
            shape[rng.integers(len(shape))] *= factor
            rest //= factor
        factor += 1
    shape[rng.integers(len(shape))] *= rest
    return lambda m, v: m.op("Reshape", v, shape, allowzero=1), lambda a: a.reshape(shape)


def merge_axes(rng, x):
    kept = int(rng.integers(x.ndim))
    return lambda m, v: m.op("Reshape", v, [0] * kept + [-1]), lambda a: a.reshape(*a.shape[:kept], -1)


def cut(rng, x):
    axis = int(rng.integers(x.ndim))
    size = x.shape[axis]
    step = pick(rng, 1, 1, 2, 3, -1, -1, -2)
    start, end = ints(rng, -size, size + 1, 2)
    if not range(size)[start:end:step] and rng.random() < 0.9:
        start, end = (0, 2**63 - 1) if step > 0 else (-1, -(2**63))
    return lambda m, v: m.op("Slice", v, [start], [end], [axis], [step]), lambda a: a[
        along(axis, slice(start, end, step))
    ]


def stride(rng, x):
    axis, step = int(rng.integers(x.ndim)), pick(rng, 2, -1, -3)
    start, end = (0, 2**63 - 1) if step > 0 else (-1, -(2**63))
    return lambda m, v: m.op("Slice", v, [start], [end], [axis], [step]), lambda a: a[
        along(axis, slice(None, None, step))
    ]


def some_axes(rng, x, low, high):
    """A number for each axis, which is `low` except on about two."""
    return np.where(rng.random(x.ndim) < 2 / x.ndim, ints(rng, low, high, x.ndim), low).tolist()


def pad(rng, x):
    mode = pick(rng, "constant", "edge", "reflect", "wrap") if x.size else "constant"
    before, after = some_axes(rng, x, 0, 3), some_axes(rng, x, 0, 3)
    filler = np.array(77, x.dtype)
    extra = {"constant_values": filler} if mode == "constant" else {}
    return (
        lambda m, v: m.op("Pad", v, before + after, filler, mode=mode),
        lambda a: np.pad(a, list(zip(before, after, strict=True)), mode, **extra),
    )


def tile(rng, x):
    repeats = some_axes(rng, x, 1, 3)
    return lambda m, v: m.op("Tile", v, repeats), lambda a: np.tile(a, repeats)


def expand(rng, x):
    shape = [size if size != 1 else wider for size, wider in zip(x.shape, some_axes(rng, x, 1, 3), strict=True)]
    shape = [2, *shape] if x.ndim < MAX_RANK and rng.random() < 0.3 else shape
    return lambda m, v: m.op("Expand", v, shape), lambda a: np.broadcast_to(a, shape)


def concat(rng, x):
    axis, mirrored = ints(rng, 0, x.ndim - 1, 2)

    def nodes(m, v):
        mirror = m.op("Slice", v, [-1], [-(2**63)], [mirrored], [-1])
        return m.op("Concat", v, m.op("Slice", mirror, [1], [3], [axis]), mirror, axis=axis - x.ndim)

    return nodes, lambda a: np.concatenate(
        [a, np.flip(a, mirrored)[along(axis, slice(1, 3))], np.flip(a, mirrored)], axis
    )


def gather(rng, x):
    axis = int(rng.integers(x.ndim))
    size = x.shape[axis]
    shapes = [(3,), (40,)] + [()] * (x.ndim > 1) + [(2, 2)] * (x.ndim < MAX_RANK)
    indices = rng.integers(-size, size, pick(rng, *shapes)) if size else []
    return lambda m, v: m.op("Gather", v, i64(indices), axis=axis), lambda a: np.take(a, i64(indices), axis)


def gather_ends(rng, x):
    axis = int(rng.integers(x.ndim))
    return lambda m, v: m.op("Gather", v, [-1, 0, -1], axis=axis), lambda a: np.take(a, [-1, 0, -1], axis)


ANY_SIZE = (transpose, merge_axes, stride, pad, tile, concat, gather_ends)
ALL = (transpose, transpose, reshape, reshape, cut, cut, pad, tile, expand, concat, gather)


def draw_chain(rng, x, length, kinds=ALL):
    """Returns the two functions of a chain of at most `length` steps."""
    steps = []
    for _ in range(length):
        nodes, meaning = pick(rng, *kinds)(rng, x)
        y = meaning(x)
        if np.prod(np.maximum(y.shape, 1)) <= MAX_ELEMENTS:
            steps.append((nodes, meaning))
            x = y

    def all_nodes(model, value):
        for nodes, _ in steps:
            value = nodes(model, value)
        return model.op("Identity", value)

    def all_meanings(array):
        for _, meaning in steps:
            array = meaning(array)
        return array

    return all_nodes, all_meanings
