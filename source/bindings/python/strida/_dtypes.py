"""The element types, which are NumPy's."""

from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from ._errors import InvalidArgumentError

DType: TypeAlias = np.dtype[Any]


def by_name(name: str) -> DType:
    """Any type that a model can have. NumPy knows the small ones once ml_dtypes is imported."""
    if name not in np.sctypeDict:
        import_module("ml_dtypes")
    return np.dtype(name)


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
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or not issubclass(dtype.type, np.number | np.bool_):
        raise InvalidArgumentError(f"a tensor cannot hold {dtype}; use bool, an integer type, or float16 to float64")
    return np.dtype(dtype.name)
