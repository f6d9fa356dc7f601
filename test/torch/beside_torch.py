"""Runs the same call on Strida's tensors and on PyTorch's."""

import re

import numpy as np
import pytest
import torch

import strida

BACKENDS = ["cpu", "opencl", "vulkan"]
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


class Comparison:
    """Gathers every difference, so that one run shows a whole table's."""

    def __init__(self, device):
        self.device, self.differences, self.compared = device, [], 0

    def run(self, label, call, *arguments, values=True, strides=True):
        """`call` gets the library, then each array as its tensor. What PyTorch refuses, Strida must refuse."""
        try:
            expected = call(torch, *self.convert(arguments, torch.tensor))
        except (RuntimeError, TypeError, IndexError, ValueError, OverflowError) as error:
            if any(words in str(error) for words in ("not implemented for", "does not support bool")):
                return  # A kernel that PyTorch lacks is no rule.
            expected = error
        try:
            result = call(strida, *self.convert(arguments, lambda array: strida.tensor(array, device=self.device)))
            if isinstance(expected, Exception):
                for part in as_tuple(result):
                    part.evaluate()
                problem = f"no error, where PyTorch says: {expected}"
            else:
                pairs = zip(as_tuple(result), as_tuple(expected), strict=True)
                problem = "; ".join(filter(None, (difference(*pair, values, strides) for pair in pairs)))
        except (strida.Error, TypeError) as error:
            problem = None if isinstance(expected, Exception) else f"raised {error!r}"
        self.compared += 1
        if problem:
            self.differences.append(f"{label}: {problem}")

    @staticmethod
    def convert(arguments, make):
        return [make(argument) if isinstance(argument, np.ndarray) else argument for argument in arguments]

    def finish(self, known=None):
        """`known` matches the cases that differ on purpose, of which there must be some."""
        assert self.compared > 0
        if known is not None:
            assert any(re.match(known, line) for line in self.differences)
            self.differences = [line for line in self.differences if not re.match(known, line)]
        if self.differences:
            pytest.fail(
                f"{len(self.differences)} of {self.compared} differ:\n" + "\n".join(self.differences[:20]), False
            )


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)


def difference(ours, theirs, values, strides):
    expected = theirs.numpy()
    if (ours.dtype, ours.shape) != (expected.dtype, expected.shape):
        return f"{ours.dtype}{list(ours.shape)}, not {expected.dtype}{list(expected.shape)}"
    long_axes = [axis for axis, size in enumerate(ours.shape) if size > 1 and strides and expected.size > 0]
    if any(ours.stride(axis) != theirs.stride(axis) for axis in long_axes):
        return f"the strides {ours.stride()}, not {theirs.stride()}"
    if not values:
        return None
    got, tolerance = ours.numpy(), TOLERANCES.get(expected.dtype.name)
    with np.errstate(all="ignore"):
        same = np.isclose(got, expected, tolerance, tolerance / 10, equal_nan=True) if tolerance else got == expected
    return None if np.all(same) else f"{got[~same][:6]}, not {expected[~same][:6]}"
