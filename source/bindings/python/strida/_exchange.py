"""Elements that go to and come from NumPy and DLPack, copied or shared."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from ._dtypes import DType, native_dtype
from ._errors import Error, InvalidArgumentError, OutOfMemoryError, SharingError
from ._native import Tensor

# DLPack's numbers for kinds of devices.
_HOST = (1, 0)
_GPU_KINDS = {"opencl": 4, "vulkan": 7}


def copy_in(value: ArrayLike, dtype: DType | None = None) -> Tensor:
    try:
        array = np.asarray(value, dtype)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InvalidArgumentError(f"this {type(value).__name__} cannot become a tensor: {error}") from error
    dtype = native_dtype(array.dtype)
    if dtype.kind == "b":
        array = array.view(np.uint8)  # NumPy takes any byte but 0 as true. The cast back makes it 1.
    array = np.asarray(array, dtype, order="C")
    return _native.copy_from(array if array.flags.aligned else array.copy())


def from_numpy(ndarray: Array) -> Tensor:
    """A tensor that shares the array's memory, and keeps it alive. Of a read-only array, it cannot be updated."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy: expected a NumPy array, not {type(ndarray).__name__}")
    native_dtype(ndarray.dtype)
    if obstacle := _obstacle_to_sharing(ndarray):
        raise SharingError(f"from_numpy: the array cannot be shared, since {obstacle}; strida.tensor copies it")
    return _native.borrow(ndarray)


def from_dlpack(ext_tensor: Any) -> Tensor:
    """A tensor that shares the host memory of anything that has `__dlpack__`, or of a DLPack capsule."""
    if isinstance(ext_tensor, Tensor):
        return ext_tensor.alias()
    if isinstance(ext_tensor, np.ndarray):
        return from_numpy(ext_tensor)
    if type(ext_tensor).__name__ == "PyCapsule":
        return _native.borrow(ext_tensor)
    if not hasattr(ext_tensor, "__dlpack__"):
        raise TypeError(f"from_dlpack: expected an object with __dlpack__, not {type(ext_tensor).__name__}")
    try:
        capsule = ext_tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # It is older than the versions of DLPack.
        capsule = ext_tensor.__dlpack__()
    return _native.borrow(capsule)


def to_numpy(tensor: Tensor, *, copy: bool = True) -> Array:
    """A copy of the elements. With `copy=False`, an array that shares the memory of a tensor on the host."""
    if not copy:
        if dlpack_device(tensor) != _HOST:
            raise SharingError(f"a tensor on {tensor.device} cannot be shared; allow a copy, or call cpu() first")
        return _native.lend(tensor)
    try:
        array = np.empty(tensor.shape, tensor.dtype)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(str(error)) from error
    _native.copy_to(tensor, array)
    return array


def to_array(tensor: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    if copy is False and dtype is not None and np.dtype(dtype) != tensor.dtype:
        raise SharingError(f"a tensor of {tensor.dtype} cannot become an array of {np.dtype(dtype)} without a copy")
    return np.asarray(to_numpy(tensor, copy=copy is not False), dtype)


def to_dlpack(
    tensor: Tensor,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule of host memory. A GPU's tensor is copied, if the consumer asks for a copy or for the host."""
    if stream not in (None, -1) or dl_device not in (None, _HOST):
        raise SharingError("a tensor can be exported only to the host, and with no stream")
    must_move = dl_device is not None and copy is None and dlpack_device(tensor) != _HOST
    array = to_numpy(tensor, copy=bool(copy) or must_move)
    # Before version 2.1, NumPy raises the TypeError that tells a consumer to ask again without a version.
    return array.__dlpack__() if max_version is None else array.__dlpack__(max_version=max_version)


def dlpack_device(tensor: Tensor) -> tuple[int, int]:
    backend, _, index = tensor.device.partition(":")
    return (_GPU_KINDS[backend], int(index) if index.isdigit() else 0) if backend in _GPU_KINDS else _HOST


def try_sharing(value: object) -> Tensor | None:
    try:
        return from_dlpack(value) if hasattr(value, "__dlpack__") else None
    except (Error, BufferError):
        return None


def _obstacle_to_sharing(array: Array) -> str | None:
    if not array.dtype.isnative:
        return "its bytes are swapped"
    if not array.flags.aligned:
        return "it is not aligned"
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        return "some of its bools are neither 0 nor 1"
    return None
