"""Draws graphs that mix all families of operators, and that are valid at two input shapes.

Every operator is continuous, and keeps its result near 1 in size, so that rounding cannot grow into a false alarm.
"""

import math
from typing import NamedTuple

import numpy as np
from onnx import TensorProto
from small_models import Model, ints, noise, pick

MOST_ELEMENTS = 30_000
MOST_AXES = 6


class Size(NamedTuple):
    """An axis's size at each of the two input shapes."""

    first: int
    second: int

    def map(self, function):
        return Size(*map(function, self))

    @property
    def fixed(self):
        return self.first if self.first == self.second else None


def fixed(size):
    return Size(size, size)


def product(sizes):
    return Size(math.prod(size.first for size in sizes), math.prod(size.second for size in sizes))


ONE = fixed(1)


class Value(NamedTuple):
    name: str
    shape: tuple

    def resized(self, axis, *sizes):
        return (*self.shape[:axis], *sizes, *self.shape[axis + 1 :])


def broadcast(a, b):
    """None unless the shapes broadcast alike at both input shapes."""
    rank = max(len(a), len(b))
    pairs = list(zip((ONE,) * (rank - len(a)) + a, (ONE,) * (rank - len(b)) + b, strict=True))
    return tuple(y if x == ONE else x for x, y in pairs) if all(x == y or ONE in (x, y) for x, y in pairs) else None


class Graph:
    """Each method of MOVES takes a value and returns a new one, or None if the operator does not suit it."""

    def __init__(self, rng):
        self.rng, self.model, self.values, self.inputs = rng, Model(opset=21), [], []
        self.op = self.model.op
        channels = fixed(pick(rng, 1, 3, 4, 8, 16, 24))
        batch, rows, columns = Size(*ints(rng, 1, 3, 2)), Size(*ints(rng, 1, 20, 2)), Size(*ints(rng, 2, 20, 2))
        shapes = [(batch, channels, rows, columns), (batch, rows, channels), (rows, channels), (batch, channels, rows)]
        self.values.append(self.input(pick(rng, shapes[0], *shapes)))

    def input(self, shape):
        self.inputs.append(Value(self.model.input(noise(self.rng, [size.first for size in shape])), shape))
        return self.inputs[-1]

    def second_feeds(self):
        return {x.name: noise(self.rng, [size.second for size in x.shape]) for x in self.inputs}

    def grow(self, count):
        unread = set()
        while len(self.values) <= count:
            nodes, constants, inputs = len(self.model.nodes), len(self.model.constants), len(self.inputs)
            x = self.values[-1] if self.rng.random() < 0.7 else pick(self.rng, *self.values)
            y = pick(self.rng, *MOVES)(self, x)
            if y is not None and 1 <= len(y.shape) <= MOST_AXES and max(product(y.shape)) <= MOST_ELEMENTS:
                self.values.append(y)
                unread = unread - {name for node in self.model.nodes[nodes:] for name in node.input} | {y.name}
                continue
            for dropped in self.inputs[inputs:]:
                del self.model.feeds[dropped.name]
            del self.model.nodes[nodes:], self.model.constants[constants:], self.inputs[inputs:]
        self.model.outputs = [y.name for y in self.values[1:] if y.name in unread or self.rng.random() < 0.05]

    def axis(self, x):
        return int(self.rng.integers(len(x.shape)))

    def weights(self, shape, fan_in=1):
        return noise(self.rng, shape) / np.float32(math.sqrt(fan_in))

    def size_of(self, x, axis):
        """As exporters spell it: a list of one."""
        if self.rng.random() < 0.5:
            return self.op("Shape", x.name, start=axis, end=axis + 1)
        return self.op("Unsqueeze", self.op("Gather", self.op("Shape", x.name), axis), [0])

    def bounded(self, x):
        return self.op(pick(self.rng, "Tanh", "Sigmoid", "Softsign"), x.name)

    # Elementwise.

    def unary(self, x):
        kind = pick(self.rng, "Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "Gelu", "HardSwish", "LeakyRelu", "Clip")
        return Value(self.op(kind, x.name, *([np.float32(-0.5), np.float32(1)] if kind == "Clip" else [])), x.shape)

    def with_constant(self, x):
        shape = [pick(self.rng, 1, size.fixed or 1) for size in x.shape[self.rng.integers(len(x.shape) + 1) :]]
        operands = [x.name, self.weights(shape)][:: pick(self.rng, 1, -1)]
        return Value(self.op(pick(self.rng, "Add", "Mul", "Sub", "Max"), *operands), x.shape)

    def binary(self, x):
        others = [y for y in self.values if y is not x and broadcast(x.shape, y.shape)]
        if not others or self.rng.random() < 0.1:
            others = [self.input(tuple(pick(self.rng, size, size, ONE) for size in x.shape))]
        y = pick(self.rng, *others)
        kind = pick(self.rng, "Add", "Add", "Sub", "Min", "Mul", "Div", "Where")
        if kind == "Where":
            name = self.op("Where", self.op("Greater", x.name, y.name), x.name, y.name)
        elif kind == "Div":
            name = self.op("Div", x.name, self.op("Add", self.op("Abs", y.name), np.float32(1)))
        else:
            name = self.op(kind, *[x.name, self.bounded(y) if kind == "Mul" else y.name][:: pick(self.rng, 1, -1)])
        return Value(name, broadcast(x.shape, y.shape))

    # Movement.

    def transpose(self, x):
        order = self.rng.permutation(len(x.shape)).tolist()
        return Value(self.op("Transpose", x.name, perm=order), tuple(x.shape[axis] for axis in order))

    def slice(self, x):
        axis, step = self.axis(x), pick(self.rng, 1, 1, 2, 3, -1, -2)
        start = int(self.rng.integers(min(x.shape[axis])))
        start, stop = (start, pick(self.rng, 1 << 40, -1, start + 2)) if step > 0 else (-1 - start, -(1 << 40))
        size = x.shape[axis].map(lambda n: len(range(n)[start:stop:step]))
        y = Value(self.op("Slice", x.name, [start], [stop], [axis], [step]), x.resized(axis, size))
        return y if min(size) > 0 else None

    def split(self, x):
        axis = self.axis(x)
        if any(n % 2 for n in x.shape[axis]):
            return None
        shape = x.resized(axis, x.shape[axis].map(lambda n: n // 2))
        halves = self.op("Split", x.name, axis=axis, num_outputs=2, outputs=2)
        if self.rng.random() < 0.5:
            return Value(self.op("Concat", self.op("Neg", halves[1]), halves[0], axis=axis), x.shape)
        return Value(self.op("Mul", halves[0], self.op("Sigmoid", halves[1])), shape)

    def concat(self, x):
        axis = self.axis(x)
        others = [y for y in self.values if len(y.shape) == len(x.shape) and y.resized(axis) == x.resized(axis)]
        parts = [x, *(pick(self.rng, *others) for _ in range(pick(self.rng, 1, 1, 2)))][:: pick(self.rng, 1, -1)]
        size = Size(*map(sum, zip(*(y.shape[axis] for y in parts), strict=True)))
        return Value(self.op("Concat", *(y.name for y in parts), axis=axis), x.resized(axis, size))

    def pad(self, x):
        axis, mode = self.axis(x), pick(self.rng, "constant", "edge", "reflect")
        pads = ints(self.rng, 0, min(2, min(x.shape[axis]) - 1) if mode == "reflect" else 2, 2)
        shape = x.resized(axis, x.shape[axis].map(lambda n: n + sum(pads)))
        return Value(self.op("Pad", x.name, pads, np.float32(0.5), [axis], mode=mode), shape)

    def gather(self, x):
        axis, shape = self.axis(x), pick(self.rng, [], [3], [2, 2])
        least = min(x.shape[axis])
        indices = np.asarray(self.rng.integers(-least, least, shape))
        return Value(self.op("Gather", x.name, indices, axis=axis), x.resized(axis, *map(fixed, shape)))

    def tile(self, x):
        axis = self.axis(x)
        repeats = [2 if other == axis else 1 for other in range(len(x.shape))]
        return Value(self.op("Tile", x.name, repeats), x.resized(axis, x.shape[axis].map(lambda n: 2 * n)))

    # Shapes that are computed.

    def merge_axes(self, x):
        axis = self.axis(x)
        if axis + 1 == len(x.shape):
            return None
        merged = pick(self.rng, True, False) and self.op("Mul", self.size_of(x, axis), self.size_of(x, axis + 1))
        sizes = [self.size_of(x, other) for other in range(len(x.shape)) if other not in (axis, axis + 1)]
        target = self.op("Concat", *sizes[:axis], merged or [-1], *sizes[axis:], axis=0)
        shape = (*x.shape[:axis], product(x.shape[axis : axis + 2]), *x.shape[axis + 2 :])
        return Value(self.op("Reshape", x.name, target), shape)

    def split_axis(self, x):
        axis = self.axis(x)
        factor = pick(self.rng, *(n for n in range(1, 9) if math.gcd(*x.shape[axis]) % n == 0))
        order = pick(self.rng, 1, -1)
        after = self.op("Shape", x.name, start=axis + 1)
        target = self.op("Concat", [0] * axis + [factor, -1][::order], after, axis=0)
        sizes = [fixed(factor), x.shape[axis].map(lambda n: n // factor)][::order]
        return Value(self.op("Reshape", x.name, target), x.resized(axis, *sizes))

    def expand(self, x):
        y = pick(self.rng, *self.values)
        shape = broadcast(x.shape, y.shape)
        return shape and Value(self.op("Expand", x.name, self.op("Shape", y.name)), shape)

    def first_half(self, x):
        axis = self.axis(x)
        stop = self.op("Div", self.op("Add", self.size_of(x, axis), [1]), [2])
        shape = x.resized(axis, x.shape[axis].map(lambda n: (n + 1) // 2))
        return Value(self.op("Slice", x.name, [0], stop, [axis]), shape)

    def add_positions(self, x):
        positions = self.op("Range", 0, self.op("Squeeze", self.size_of(x, len(x.shape) - 1)), 1)
        return Value(self.op("Add", x.name, self.op("Sin", self.op("Cast", positions, to=TensorProto.FLOAT))), x.shape)

    # Reductions and norms.

    def reduce(self, x):
        axes, keep = sorted({self.axis(x) for _ in range(pick(self.rng, 1, 2))}), pick(self.rng, 1, 1, 0)
        kinds = ["ReduceMean", "ReduceMax", "ReduceMin"]
        kinds += ["ReduceSum", "ReduceL2"] if max(product([x.shape[axis] for axis in axes])) <= 16 else []
        shape = tuple(ONE if axis in axes else size for axis, size in enumerate(x.shape) if keep or axis not in axes)
        return Value(self.op(pick(self.rng, *kinds), x.name, axes, keepdims=keep), shape)

    def softmax(self, x):
        return Value(self.op(pick(self.rng, "Softmax", "Softmax", "LogSoftmax"), x.name, axis=self.axis(x)), x.shape)

    def layer_norm(self, x):
        width = x.shape[-1].fixed
        operands = width and (x.name, self.weights([width]), self.weights([width]))
        return width and Value(self.op("LayerNormalization", *operands, epsilon=0.1), x.shape)

    def spelled_norm(self, x):
        axes, centred = [pick(self.rng, -1, -1, self.axis(x))], x.name
        if self.rng.random() < 0.5:
            centred = self.op("Sub", x.name, self.op("ReduceMean", x.name, axes))
        squares = (
            self.op("Pow", centred, np.float32(2)) if self.rng.random() < 0.5 else self.op("Mul", centred, centred)
        )
        deviation = self.op("Sqrt", self.op("Add", self.op("ReduceMean", squares, axes), np.float32(0.1)))
        return Value(self.op("Div", centred, deviation), x.shape)

    def channel_norm(self, x):
        channels = len(x.shape) > 2 and x.shape[1].fixed
        if not channels:
            return None
        operands = [x.name, self.weights([channels]), self.weights([channels])]
        if self.rng.random() < 0.3:
            return Value(self.op("InstanceNormalization", *operands, epsilon=0.1), x.shape)
        statistics = [self.weights([channels]), 1 + np.abs(self.weights([channels]))]
        return Value(self.op("BatchNormalization", *operands, *statistics), x.shape)

    # Products and windows.

    def linear(self, x):
        depth, width = x.shape[-1].fixed, pick(self.rng, 1, 5, 8, 16, 33)
        if not depth:
            return None
        if len(x.shape) == 2 and self.rng.random() < 0.5:
            name = self.op("Gemm", x.name, self.weights([width, depth], depth), self.weights([width]), transB=1)
        else:
            name = self.op("MatMul", x.name, self.weights([depth, width], depth))
        return Value(name, (*x.shape[:-1], fixed(width)))

    def attention(self, x):
        """Or only its scores."""
        if len(x.shape) < 2 or max(product([*x.shape[:-1], x.shape[-2]])) > MOST_ELEMENTS:
            return None
        keys = pick(
            self.rng,
            *(
                y
                for y in self.values
                if y.shape[:-2] + y.shape[-1:] == x.shape[:-2] + x.shape[-1:] and len(y.shape) > 1
            ),
        )
        rank = len(x.shape)
        turned = self.op("Transpose", self.bounded(keys), perm=[*range(rank - 2), rank - 1, rank - 2])
        scores = self.op("Div", self.op("MatMul", x.name, turned), np.float32(max(x.shape[-1])))
        shape = (*x.shape[:-1], keys.shape[-2])
        if self.rng.random() < 0.3:
            return Value(scores, shape)
        if self.rng.random() < 0.5:
            scores = self.op("Add", scores, self.input(tuple(pick(self.rng, size, ONE) for size in shape)).name)
        return Value(self.op("MatMul", self.op("Softmax", scores), keys.name), x.shape)

    def window(self, x):
        """Its attributes and the spatial sizes of its result, which are None if it does not fit."""
        axes = len(x.shape) - 2
        kernel = pick(self.rng, [1] * axes, [3] * axes, ints(self.rng, 1, 4, axes))
        strides = pick(self.rng, [1] * axes, ints(self.rng, 1, 2, axes))
        pads = pick(self.rng, [k // 2 for k in kernel] * 2, [int(self.rng.integers(k)) for k in kernel * 2])
        sizes = [
            Size(*((n + pads[axis] + pads[axes + axis] - kernel[axis]) // strides[axis] + 1 for n in size))
            for axis, size in enumerate(x.shape[2:])
        ]
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}, sizes if min(map(min, sizes)) > 0 else None

    def convolution(self, x):
        channels = len(x.shape) in (3, 4) and x.shape[1].fixed
        attributes, sizes = self.window(x) if channels else (None, None)
        if not sizes:
            return None
        group = pick(self.rng, 1, 1, channels, math.gcd(channels, 2))
        width = channels if group == channels > 1 else group * pick(self.rng, 1, 4, 8, 19, channels)
        shape = [width, channels // group, *attributes["kernel_shape"]]
        operands = [self.weights(shape, math.prod(shape[1:])), pick(self.rng, None, self.weights([width]))]
        return Value(self.op("Conv", x.name, *operands, group=group, **attributes), (x.shape[0], fixed(width), *sizes))

    def pool(self, x):
        attributes, sizes = self.window(x) if len(x.shape) in (3, 4) else (None, None)
        kind = pick(self.rng, "MaxPool", "AveragePool")
        return sizes and Value(self.op(kind, x.name, **attributes), (*x.shape[:2], *sizes))

    def upsample(self, x):
        channels = len(x.shape) == 4 and x.shape[1].fixed
        if not channels:
            return None
        sizes = [size.map(lambda n: 2 * n) for size in x.shape[2:]]
        if self.rng.random() < 0.5:
            name = self.op("ConvTranspose", x.name, self.weights([channels, 4, 2, 2], channels), strides=[2, 2])
            return Value(name, (x.shape[0], fixed(4), *sizes))
        name = self.op("Resize", x.name, None, np.float32([1, 1, 2, 2]), mode=pick(self.rng, "nearest", "linear"))
        return Value(name, (*x.shape[:2], *sizes))


MOVES = [
    *[Graph.unary, Graph.with_constant, Graph.transpose, Graph.linear] * 2,
    *[Graph.binary, Graph.convolution] * 4,
    *[Graph.slice, Graph.split, Graph.concat, Graph.pad, Graph.gather, Graph.tile],
    *[Graph.merge_axes, Graph.split_axis, Graph.expand, Graph.first_half, Graph.add_positions],
    *[Graph.reduce, Graph.softmax, Graph.layer_norm, Graph.spelled_norm, Graph.channel_norm],
    *[Graph.attention, Graph.pool, Graph.upsample],
]


def draw_graph(rng):
    """A Model, and its feeds at each of the two shapes."""
    graph = Graph(rng)
    graph.grow(int(rng.integers(3, 20)))
    return graph.model, [graph.model.feeds, graph.second_feeds()]
