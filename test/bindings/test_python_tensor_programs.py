"""Random programs of views and updates, against NumPy. test/torch runs the same against PyTorch."""

import numpy as np
import pytest
from tensor_programs import Program

import strida


class ViewNeedsCopyError(Exception):
    pass


def plain(value):
    return value.array if isinstance(value, Oracle) else value


class Oracle:
    """An array with PyTorch's methods. The order of a new result's axes in memory is not NumPy's to judge."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def stride(self):
        return [stride // self.array.itemsize for stride in self.array.strides]

    def numpy(self):
        return self.array

    def __getitem__(self, key):
        return Oracle(self.array[key])

    def __setitem__(self, key, value):
        self.array[key] = plain(value)

    def reshape(self, shape):
        return Oracle(self.array.reshape(shape))

    def view(self, shape):
        reshaped = self.reshape(shape)
        if self.array.size > 0 and not np.may_share_memory(reshaped.array, self.array):
            raise ViewNeedsCopyError
        return reshaped

    def as_strided(self, shape, strides):
        steps = [stride * self.array.itemsize for stride in strides]
        return Oracle(np.lib.stride_tricks.as_strided(self.array, shape, steps))

    def like(self, view):
        """Writable, where NumPy's own view is not."""
        return Oracle(view) if view.size == 0 else self.at(view)

    def at(self, view):
        interface = {**view.__array_interface__, "data": (view.__array_interface__["data"][0], False)}
        return Oracle(np.asarray(type("Holder", (), {"__array_interface__": interface, "base": self.array})()))

    def expand(self, shape):
        sizes = [old if new == -1 else new for new, old in zip(shape, (1, *self.shape), strict=True)]
        return self.like(np.broadcast_to(self.array, sizes))

    def diagonal(self, offset, axis0, axis1):
        return self.like(self.array.diagonal(offset, axis0, axis1))

    def squeeze(self, axis=None):
        return Oracle(self.array.squeeze(axis) if axis is None or self.shape[axis] == 1 else self.array)

    def unsqueeze(self, axis):
        return Oracle(np.expand_dims(self.array, axis))

    def permute(self, axes):
        return Oracle(self.array.transpose(axes))

    def transpose(self, axis0, axis1):
        return Oracle(self.array.swapaxes(axis0, axis1))

    def select(self, axis, index):
        return self[(*[slice(None)] * (axis % len(self.shape)), index, ...)]

    def narrow(self, axis, start, length):
        return self.select(axis, slice(start, start + length))

    def contiguous(self):
        return self if self.array.flags.c_contiguous else self.clone()

    def clone(self):
        return Oracle(self.array.copy())

    def add(self, other):
        return Oracle(np.array(self.array + plain(other)))

    def mul(self, other):
        return Oracle(np.array(self.array * plain(other)))

    def maximum(self, other):
        return Oracle(np.array(np.maximum(self.array, plain(other))))

    def clamp(self, low, high):
        return Oracle(np.array(self.array.clip(low, high)))

    def copy_(self, source):
        self[...] = source
        return self

    fill_ = copy_

    def zero_(self):
        return self.copy_(0)

    def add_(self, other):
        return self.copy_(self.add(other))

    __iadd__ = add_

    def sub_(self, other, alpha):
        return self.add_(other.mul(-alpha))

    def mul_(self, other):
        return self.copy_(self.mul(other))

    def clamp_(self, low, high):
        return self.copy_(self.clamp(low, high))


class NumpyProgram(Program):
    def define(self, expression):
        """A new result takes our order of axes, so that the views of it can be compared."""
        if expression.partition(".")[2].startswith(("clone", "add", "mul", "maximum")):
            values, ours = eval(expression, self.theirs).array, eval(expression, self.ours)
            laid_out = Oracle(np.empty(values.size, values.dtype)).as_strided(values.shape, ours.stride())
            name = self.new_name()
            self.lines.append(f"{name} = {expression}")
            self.ours[name], self.theirs[name] = ours, laid_out.copy_(values)
            return name
        return super().define(expression)


def run(seed, device, dtype):
    NumpyProgram(seed, device, dtype, lambda values: Oracle(values.copy()), ViewNeedsCopyError).run(40)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("seed", range(40))
def test_on_the_host(seed, device):
    run(seed, device, ["float32", "int32", "int64", "float64", "int8"][seed % 5])


@pytest.mark.parametrize("seed", range(100, 104))
def test_on_a_gpu(seed, gpu):
    run(seed, gpu, "int32")
    assert strida.stats(gpu)["dispatches"] > 0
