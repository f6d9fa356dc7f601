"""The element types, which are NumPy's."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ._errors import InvalidArgumentError

DType: TypeAlias = np.dtype[Any]


def to_dtype(given: object) -> DType:
    """Takes what `np.dtype` does, and PyTorch's types by their names."""
    spelling: Any = str(given).removeprefix("torch.") if type(given).__module__ == "torch" else given
    try:
        dtype = np.dtype(spelling)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{given!r} is not an element type; use one such as strida.float32") from error
    return native_dtype(dtype)


@cache
def native_dtype(dtype: DType) -> DType:
    """The one object that stands for this type, in the machine's byte order."""
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InvalidArgumentError(f"a tensor cannot hold {dtype}; use bool, an integer type, or float16 to float64")
    return np.dtype(dtype.name)
