"""Turns what users pass into the dense, aligned, native arrays that the engine reads and writes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError
from ._native import Tensor, TensorArray
from ._port import Port

Array: TypeAlias = NDArray[Any]


def to_input(value: object, port: Port) -> Array | Tensor | list[Array] | tuple[Tensor, ...] | None:
    """Copies only what the engine cannot read in place. A sequence is a list of arrays, or a tuple of tensors."""
    if value is None and port.is_optional:
        return None
    if not port.is_sequence:
        return _of_type(value, port) if isinstance(value, Tensor) else _to_tensor(value, port)
    if isinstance(handle := getattr(value, "_handle", None), TensorArray):
        value = [handle.read(index) for index in range(handle.size())]
    if not isinstance(value, list | tuple):
        raise InvalidArgumentError(f"input '{port.name}' is a sequence; pass a list, not {type(value).__name__}")
    if value and all(isinstance(element, Tensor) for element in value):
        return tuple(_of_type(element, port) for element in value)
    return [_to_tensor(_of_type(each, port) if isinstance(each, Tensor) else each, port) for each in value]


def to_output_buffer(value: object, port: Port) -> Array | Tensor:
    if port.is_sequence:
        raise InvalidArgumentError(f"output '{port.name}' is a sequence, which out= cannot take")
    if not (isinstance(value, Tensor) or (isinstance(value, np.ndarray) and _is_dense(value))):
        raise InvalidArgumentError(
            f"out['{port.name}'] must be a writable, C-contiguous array, as np.empty makes, or a tensor"
        )
    if value.dtype.kind not in "biuf" if port.dtype is None else value.dtype != port.dtype:
        raise InvalidArgumentError(f"out['{port.name}'] is {value.dtype}, but the output is {port.dtype or 'numeric'}")
    return value


def _is_dense(array: Array) -> bool:
    return array.flags.carray and array.dtype.isnative


def _of_type(tensor: Tensor, port: Port) -> Tensor:
    if tensor.dtype == port.dtype:
        return tensor
    if tensor._untyped and port.dtype == np.float32:
        return tensor.float()
    raise InvalidArgumentError(
        f"input '{port.name}' must be {port.dtype}, but is {tensor.dtype}; cast it with .to('{port.dtype}')"
    )


def _to_tensor(value: object, port: Port) -> Array:
    array = value if type(value) is np.ndarray else _to_array(value, port)
    if array.dtype != port.dtype:
        if array.dtype.newbyteorder("=") != port.dtype:
            raise InvalidArgumentError(
                f"input '{port.name}' must be {port.dtype}, but is {array.dtype}; cast it with .astype('{port.dtype}')"
            )
        return array.astype(port.dtype, order="C")
    if array.dtype.kind == "b":
        # NumPy takes any byte but 0 as true, and Pillow's one-bit images hold 255. The engine wants 1.
        return array.view(np.uint8).astype(np.bool_, order="C")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy(order="C")


def _to_array(value: object, port: Port) -> Array:
    if value is None or isinstance(value, str | bytes | dict):
        raise InvalidArgumentError(f"input '{port.name}' must be an array of {port.dtype}, not {type(value).__name__}")
    try:
        if not is_plain(value):
            return np.asarray(value)
        given = np.array(value, dtype=object)
        with np.errstate(all="ignore"):
            array: Array = given.astype(port.dtype)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InvalidArgumentError(f"input '{port.name}' cannot become an array of {port.dtype}: {error}") from error
    # Python compares its ints and floats exactly. Only NaN differs from itself.
    if np.any((array.astype(object) != given) & ((given == given) | (array == array))):
        raise InvalidArgumentError(
            f"input '{port.name}' must be {port.dtype}, which cannot hold these numbers exactly; "
            f"cast them with np.asarray(..., '{port.dtype}')"
        )
    return array


def is_plain(value: object) -> bool:
    """Whether it is a Python number or nested lists of them, which have no element type of their own."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return type(value) in (bool, int, float)
