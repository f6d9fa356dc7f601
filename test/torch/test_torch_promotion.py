"""The whole promotion table: tensors, zero-dimensional tensors and plain numbers of every type, on either side."""

import itertools
import operator

import numpy as np
import pytest
from beside_torch import BACKENDS, Comparison

TYPES = ["bool", "float16", "float32", "float64"] + [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
OPERANDS = {
    **{f"{name}[3]": np.array([1, 3, 7]).astype(name) for name in TYPES},
    **{f"{name}[]": np.array(2).astype(name) for name in TYPES},
    "True": True,
    "3": 3,
    "2.5": 2.5,
}
# Each new float program takes seconds to compile on a software GPU, so there only these have their values compared.
ON_GPUS = ["add", "truediv", "lt", "imul"]
SYMBOLS = ["sub", "mul", "floordiv", "mod", "pow", "and_", "xor", "eq", "ge", "iadd", "isub", "itruediv", "ior"]
CALLS = {
    **{name: lambda m, a, b, name=name: getattr(operator, name)(a, b) for name in ON_GPUS + SYMBOLS},
    "where": lambda m, a, b: m.where((b if isinstance(a, int | float) else a).bool(), a, b),
    "add alpha": lambda m, a, b: m.add(a, b, alpha=2),
    "trunc": lambda m, a, b: m.div(a, b, rounding_mode="trunc"),
}
OF_TENSORS = {
    "maximum": lambda m, a, b: m.maximum(a, b),
    "logical_and": lambda m, a, b: m.logical_and(a, b),
    "cat": lambda m, a, b: m.cat([a, b]),
    "copy_": lambda m, a, b: a.copy_(b),
    "out": lambda m, a, b: m.mul(a, a, out=b),
}


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
@pytest.mark.parametrize("device", BACKENDS)
@pytest.mark.parametrize("name", CALLS | OF_TENSORS)
def test_the_table(name, device):
    comparison = Comparison(device)
    for (left, a), (right, b) in itertools.product(OPERANDS.items(), repeat=2):
        if isinstance(a, np.ndarray) + isinstance(b, np.ndarray) >= (2 if name in OF_TENSORS else 1):
            values = device == "cpu" or name in ON_GPUS
            comparison.run(f"{name}({left}, {right})", (CALLS | OF_TENSORS)[name], a, b, values=values)
    comparison.finish()


@pytest.mark.parametrize("name", ["add", "mul", "truediv", "lt", "eq", "iadd"])
def test_numbers_that_the_type_cannot_hold(name):
    comparison = Comparison("cpu")
    for dtype, number in itertools.product(TYPES[:9], [-1, 259, 70000, 2**40, 1e-9, 1e10, 1e300, 0.1]):
        comparison.run(f"{name}({dtype}, {number})", CALLS[name], OPERANDS[f"{dtype}[3]"], number)
    comparison.finish()
