"""Tensors outside a model."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import Array
from ._errors import InvalidArgumentError, OutOfMemoryError


class Tensor:
    """A tensor in Strida's memory. Make one with `strida.tensor`."""

    __slots__ = ("_handle",)
    _handle: _native.Tensor

    def __init__(self) -> None:
        raise InvalidArgumentError("make a Tensor with strida.tensor(array)")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._handle.shape())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._handle.dtype())

    def numpy(self) -> Array:
        """A copy of the elements."""
        try:
            array = np.empty(self.shape, self.dtype)
        except MemoryError as error:
            raise OutOfMemoryError(str(error)) from error
        self._handle.copy_to(array)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise InvalidArgumentError("a Tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<strida.Tensor {self.dtype}{list(self.shape)}>"


def tensor(array: ArrayLike) -> Tensor:
    """A tensor that holds a copy of the array, with its element type."""
    return wrap(_copy_in(array))


def wrap(handle: _native.Tensor) -> Tensor:
    wrapped = object.__new__(Tensor)
    wrapped._handle = handle
    return wrapped


def to_handle(value: ArrayLike) -> _native.Tensor:
    return value._handle if isinstance(value, Tensor) else _copy_in(value)


@cache
def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InvalidArgumentError(f"a tensor cannot hold {dtype}; use bool, an integer type, or float16 to float64")
    return dtype.name


def _copy_in(value: ArrayLike) -> _native.Tensor:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InvalidArgumentError(f"this {type(value).__name__} cannot become a tensor: {error}") from error
    name = type_name(array.dtype)
    if name == "bool":
        array = array.view(np.uint8)  # NumPy takes any byte but 0 as true. The cast back makes it 1.
    return _native.Tensor(name, np.asarray(array, name, order="C"))
