"""Seeded random programs of views and updates, which run on Strida's tensors and on an oracle's side by side.

The oracle's tensors have PyTorch's methods. All values are small whole numbers, so every result is exact.
"""

import math
import random

import numpy as np
import pytest

import strida


def overlaps_itself(tensor):
    grids = np.indices(tuple(tensor.shape), sparse=True)
    offsets = sum((grid * stride for grid, stride in zip(grids, tensor.stride(), strict=True)), np.zeros((), int))
    return np.unique(offsets).size < math.prod(tensor.shape)


class Program:
    """`make` turns an array into an oracle's tensor, and `refusal` is what the oracle's `view` raises."""

    def __init__(self, seed, device, dtype, make, refusal):
        self.rng = random.Random(seed)
        self.device, self.dtype, self.make, self.refusal = device, np.dtype(dtype), make, refusal
        self.ours, self.theirs, self.lines = {"strida": strida}, {}, [f"# seed {seed} on {device}"]
        self.names = []

    def run(self, steps):
        try:
            self.create(self.random_shape())
            for _ in range(steps):
                self.rng.choices([self.view, self.update, self.compute, self.look, self.drop], [8, 6, 3, 2, 1])[0]()
            for name in self.names:
                self.check(name)
        except BaseException:
            print("\n".join(self.lines))
            raise

    # ---- Running a line on both sides ----

    def new_name(self):
        self.names.append(f"t{len(self.lines)}")
        return self.names[-1]

    def create(self, shape):
        values = np.array([self.rng.randint(0, 9) for _ in range(math.prod(shape))], self.dtype).reshape(shape)
        name = self.new_name()
        self.lines.append(f"{name} = strida.tensor(np.array({values.tolist()}, '{self.dtype}').reshape({shape}))")
        self.ours[name], self.theirs[name] = strida.tensor(values, device=self.device), self.make(values)
        return name

    def define(self, expression):
        expected = eval(expression, self.theirs)
        name = self.new_name()
        self.lines.append(f"{name} = {expression}")
        self.ours[name], self.theirs[name] = eval(expression, self.ours), expected
        self.check_layout(name)
        return name

    def refuse(self, line, message):
        self.lines.append(f"{line}  # Must fail.")
        with pytest.raises(strida.InvalidArgumentError, match=message):
            exec(line, self.ours)

    def check_layout(self, name):
        ours, theirs = self.ours[name], self.theirs[name]
        assert ours.shape == tuple(theirs.shape)
        if ours.numel() > 0:
            long_axes = [axis for axis, size in enumerate(ours.shape) if size > 1]
            assert [ours.stride(axis) for axis in long_axes] == [theirs.stride()[axis] for axis in long_axes]

    def check(self, name):
        self.lines.append(f"{name}.numpy()")
        np.testing.assert_array_equal(self.ours[name].numpy(), self.theirs[name].numpy(), strict=True)

    # ---- Random arguments ----

    def pick(self):
        name = self.rng.choice(self.names[-3:] if self.rng.random() < 0.5 else self.names)
        return name, self.ours[name].shape

    def random_shape(self):
        return tuple(self.rng.choice([1, 2, 3, 4, 4, 6]) for _ in range(self.rng.randint(1, 4)))

    def axis(self, rank):
        return self.rng.randrange(-rank, rank)

    def factors(self, count):
        sizes = []
        for _ in range(self.rng.randrange(3)):
            sizes.append(self.rng.choice([n for n in range(1, 9) if count % n == 0]))
            count //= sizes[-1]
        sizes.append(-1 if count > 0 and self.rng.random() < 0.3 else count)
        self.rng.shuffle(sizes)
        return sizes

    def key(self, shape):
        def bound(size, chance):
            return self.rng.randint(-size - 1, size + 1) if self.rng.random() < chance else ""

        def item(size):
            if size > 0 and self.rng.random() < 0.25:
                return str(self.axis(size))
            return f"{bound(size, 0.3)}:{bound(size, 0.15)}:{self.rng.choice(['', '', 2, 3])}"

        count = self.rng.randint(0, len(shape))
        items = [*map(item, shape[:count]), "..."] if self.rng.random() < 0.6 else ["...", *map(item, shape[count:])]
        if self.rng.random() < 0.15:
            items.insert(self.rng.randint(0, len(items)), "None")
        return ", ".join(items)

    def source(self, shape):
        """Something that broadcasts to the shape, and often shares a storage with the target."""
        fitting = [name for name in self.names if self.fits(self.ours[name].shape, shape)]
        if fitting and self.rng.random() < 0.75:
            return self.rng.choice(fitting)
        return self.create(tuple(self.rng.choice([1, size, size]) for size in shape[self.rng.randrange(2) :]))

    @staticmethod
    def fits(shape, target):
        return len(shape) <= len(target) and all(a in (1, b) for a, b in zip(shape[::-1], target[::-1], strict=False))

    # ---- Steps ----

    def view(self):
        name, shape = self.pick()
        rng, rank, count = self.rng, len(shape), math.prod(shape)
        choices = [f"[{self.key(shape)}]", f"[{self.key(shape)}]", ".squeeze()", f".reshape({self.factors(count)})"]
        if rank < 5 and count < 300:
            grown = [rng.choice([1, 2]), *(rng.choice([-1, -1, 3]) if size == 1 else -1 for size in shape)]
            choices += [f".unsqueeze({self.axis(rank + 1)})", f".expand({grown})"]
        if rank > 0:
            axis = self.axis(rank)
            start = rng.randint(0, max(shape[axis] - 1, 0))
            choices += [
                f".narrow({axis}, {start}, {rng.randint(min(1, shape[axis]), shape[axis] - start)})",
                f".permute({rng.sample(range(rank), rank)})",
                f".transpose({axis}, {self.axis(rank)})",
                f".select({axis}, {self.axis(shape[axis])})" if shape[axis] else f".squeeze({axis})",
                f".view({self.factors(count)})",
            ]
        if rank > 1:
            choices.append(".diagonal({}, {}, {})".format(rng.randint(-1, 1), *rng.sample(range(rank), 2)))
        if count > 1:
            span = sum((size - 1) * stride for size, stride in zip(shape, self.ours[name].stride(), strict=True))
            strides = [rng.randint(0, min(span // 2, 5)) for _ in range(2)]
            sizes = [rng.randint(1, min(span // 2 // max(stride, 1) + 1, 4)) for stride in strides]
            choices.append(f".as_strided({sizes}, {strides})")
        expression = name + rng.choice(choices)
        try:
            self.define(expression)
        except self.refusal:
            if ".view(" not in expression or self.names[-1] not in self.ours:
                raise
            self.refuse(expression, "strides")

    def update(self):
        name, shape = self.pick()
        target = name if self.rng.random() < 0.6 else f"{name}[{self.key(shape)}]"
        shape = eval(target, self.ours).shape
        number = self.rng.randint(0, 5)
        forms = [f".fill_({number})", ".zero_()", f".add_({number})", ".mul_(-1)", f".clamp_(-3, {number})"]
        forms += [".copy_({})", ".add_({})", ".sub_({}, alpha=2)", ".mul_({}.clamp(-1, 1))", "[...] = {}"]
        forms += [" = {}", " += {}", f" = {number}"] if target != name else [".copy_({})", ".add_({})"]
        form = self.rng.choice(forms)
        source = self.source(shape) if "{}" in form else ""
        line = target + form.format(source)
        if overlaps_itself(eval(target, self.ours)):
            self.refuse(line, "overlap")
            return
        self.lines.append(line)
        exec(line, self.ours)
        if math.prod(shape) > 0:  # PyTorch refuses a source that overlaps its target. We read it first.
            exec(target + form.format(f"{source}.clone()"), self.theirs)

    def compute(self):
        name, shape = self.pick()
        forms = [".clone()", ".contiguous()", ".add(1)", ".mul(2)", ".add({})", ".maximum({})"]
        form = self.rng.choice(forms)
        self.define(name + form.format(self.source(shape) if "{}" in form else ""))

    def look(self):
        self.check(self.pick()[0])

    def drop(self):
        if len(self.names) > 2:
            name = self.names.pop(self.rng.randrange(len(self.names)))
            self.lines.append(f"del {name}")
            del self.ours[name], self.theirs[name]
