"""Lists of tensors outside a model."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._dtypes import to_dtype
from ._errors import InvalidArgumentError
from ._exchange import copy_in
from ._native import Tensor

Integers = Iterable[SupportsIndex] | Tensor


class TensorArray:
    """An immutable list of tensors of one element type. Each edit returns a new array, which shares the elements.

    It starts with `size` unset slots. Those read as zeros if the element shape is fully known, and are an error
    otherwise. `element_shape` may hold -1 for any size; with `identical_shapes`, the first element fixes it. With
    `dynamic_size`, a write past the end grows the array. Negative indices and axes count from the end.
    """

    __slots__ = ("_handle",)

    def __init__(
        self,
        dtype: DTypeLike,
        size: SupportsIndex = 0,
        element_shape: Integers | None = None,
        dynamic_size: bool = True,
        identical_shapes: bool = False,
    ) -> None:
        try:
            element_type = to_dtype(dtype)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"TensorArrayCreate: {error}") from error
        self._handle = _native.TensorArray(
            element_type,
            _integer("Create", "the size", size),
            None if element_shape is None else _integers("Create", "element_shape", element_shape),
            bool(dynamic_size),
            bool(identical_shapes),
        )

    @staticmethod
    def split(tensor: ArrayLike, lengths: SupportsIndex | Integers, axis: SupportsIndex = 0) -> "TensorArray":
        """Cuts a tensor into pieces of a list of lengths, or of one chunk size with a shorter last piece."""
        handle, along = _to_tensor(tensor), _integer("Split", "the axis", axis)
        given: Any = lengths.numpy() if isinstance(lengths, Tensor) else lengths
        if isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0:
            return _wrap(_native.TensorArray.split(handle, _integers("Split", "the lengths", given), along))
        return _wrap(_native.TensorArray.split_chunks(handle, _integer("Split", "the chunk size", given), along))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._handle.dtype()

    def size(self) -> int:
        return self._handle.size()

    def read(self, index: SupportsIndex) -> Tensor:
        return self._handle.read(_integer("Read", "the index", index))

    def gather(self, indices: Integers) -> Tensor:
        """Stacks these elements, which may repeat, on a new first axis."""
        return self._handle.gather(_integers("Gather", "the indices", indices))

    def concat(self, axis: SupportsIndex = 0, new_axis: bool = False) -> Tensor:
        """Joins all elements along an axis of theirs, or stacks them on a new one."""
        return self._handle.concat(_integer("Concat", "the axis", axis), bool(new_axis))

    def write(self, index: SupportsIndex, tensor: ArrayLike) -> "TensorArray":
        return _wrap(self._handle.write(_integer("Write", "the index", index), self._element(tensor)))

    def insert(self, index: SupportsIndex, tensor: ArrayLike) -> "TensorArray":
        """Inserts before an index from -size to size."""
        return _wrap(self._handle.insert(_integer("Insert", "the index", index), self._element(tensor)))

    def erase(self, index: SupportsIndex) -> "TensorArray":
        return _wrap(self._handle.erase(_integer("Erase", "the index", index)))

    def scatter(self, indices: Integers, tensor: ArrayLike) -> "TensorArray":
        """Writes the tensor's rows at these indices. Of rows with the same index, the last stays."""
        return _wrap(self._handle.scatter(_integers("Scatter", "the indices", indices), self._element(tensor)))

    def __len__(self) -> int:
        return self.size()

    def __repr__(self) -> str:
        return f"<strida.TensorArray of {len(self)} {self.dtype} tensors>"

    def _element(self, value: ArrayLike) -> Tensor:
        tensor = _to_tensor(value)
        return tensor.float() if tensor._untyped and self.dtype == np.float32 else tensor


def _to_tensor(value: ArrayLike) -> Tensor:
    return value if isinstance(value, Tensor) else copy_in(value)


def _wrap(handle: _native.TensorArray) -> TensorArray:
    array = object.__new__(TensorArray)
    array._handle = handle
    return array


def _integer(op: str, what: str, value: Any) -> int:
    try:
        number = operator.index(value.numpy() if isinstance(value, Tensor) else value)
        if -(2**63) <= number < 2**63:
            return number
    except TypeError:
        pass
    raise InvalidArgumentError(f"TensorArray{op}: {what} must be a 64-bit integer, not {value!r}")


def _integers(op: str, what: str, values: Integers) -> list[int]:
    each = f"each of {what}"
    try:
        return [_integer(op, each, value) for value in (values.numpy() if isinstance(values, Tensor) else values)]
    except TypeError:
        raise InvalidArgumentError(f"TensorArray{op}: {what} must be a list of integers, not {values!r}") from None
