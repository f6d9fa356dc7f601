"""The methods of strida.Tensor that are written in Python. Importing this module adds them to the native class."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

from . import _composite, _creation, _exchange, _functions, _native
from ._arguments import to_tensor_device
from ._arrays import Array
from ._errors import Error, InvalidArgumentError
from ._native import Tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Writing to a tensor would update a copy, and leave it as it was. Older NumPy has no signature for the last two.
_NUMPY_TARGETS: dict[Any, tuple[str, int]] = {
    **dict.fromkeys((np.put, np.putmask, np.fill_diagonal), ("a", 0)),
    **dict.fromkeys((np.place, np.put_along_axis), ("arr", 0)),
    np.copyto: ("dst", 0),
    np.dot: ("out", 2),
    np.concatenate: ("out", 2),
}


def _method(function: _Function) -> _Function:
    setattr(Tensor, function.__name__, function)
    return function


def _property(function: _Function) -> _Function:
    setattr(Tensor, function.__name__, property(function))
    return function


_ELSEWHERE = {
    **{name: getattr(_composite, name) for name in set(_composite.__all__) - {"where", "result_type", "promote_types"}},
    "repeat": _composite.repeat,
    "new_full": _creation.new_full,
    "new_zeros": _creation.new_zeros,
    "new_empty": _creation.new_zeros,
    "new_ones": _creation.new_ones,
    "numpy": _exchange.to_numpy,
    "__array__": _exchange.to_array,
    "__dlpack__": _exchange.to_dlpack,
    "__dlpack_device__": _exchange.dlpack_device,
}
for _name, _function in _ELSEWHERE.items():
    setattr(Tensor, _name, _function)


# ---- Shapes, types and devices ----


@_property
def T(self: Tensor) -> Tensor:
    return self.permute(range(self.ndim)[::-1])


@_property
def mT(self: Tensor) -> Tensor:
    return self.transpose(-2, -1)


@_method
def element_size(self: Tensor) -> int:
    return self.dtype.itemsize


@_method
def view_as(self: Tensor, other: Tensor) -> Tensor:
    return self.view(other.shape)


@_method
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return self.reshape(other.shape)


@_method
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    return self.expand(other.shape)


@_method
def detach(self: Tensor) -> Tensor:
    return self.alias()


@_method
def to(
    self: Tensor,
    *targets: Any,
    dtype: object = None,
    device: str | int | None = None,
    backend: str | None = None,
    copy: bool = False,
) -> Tensor:
    """Takes a type, a device, both, or a tensor that has them. If nothing changes, it returns this tensor."""
    for target in targets:
        if isinstance(target, Tensor):
            dtype, device = np.float32 if target._untyped else target.dtype, target.device
        elif _names_device(target):
            device = target
        else:
            dtype = target
    convert = _creation.tensor if copy else _creation.as_tensor
    return convert(self, dtype, device=to_tensor_device(device, backend))


@_method
def type_as(self: Tensor, other: Tensor) -> Tensor:
    return self.to(other)


@_method
def cpu(self: Tensor) -> Tensor:
    return self if self.device == "cpu" else _native.to(self, None, "cpu")


@_method
def where(self: Tensor, condition: Tensor, other: Tensor | float) -> Tensor:
    return _native.where(condition, self, other, None)


# ---- Values ----


@_method
def item(self: Tensor) -> Any:
    if self.numel() != 1:
        raise InvalidArgumentError(f"only a tensor of one element is a number or a bool, and this has {self.numel()}")
    return self.numpy().item()


@_method
def tolist(self: Tensor) -> Any:
    return self.numpy().tolist()


@_method
def __bool__(self: Tensor) -> bool:
    return bool(self.item())


@_method
def __int__(self: Tensor) -> int:
    return int(self.item())


@_method
def __float__(self: Tensor) -> float:
    return float(self.item())


@_method
def __index__(self: Tensor) -> int:
    # NumPy tries this first, so with PyTorch's wider rule `array[tensor]` would lose an axis when one index is left.
    if self.dtype.kind not in "iu" or self.ndim > 0:
        raise TypeError(f"only a zero-dimensional integer tensor is an index, not {self.dtype}{list(self.shape)}")
    return int(self.item())


@_method
def __pos__(self: Tensor) -> Tensor:
    return self


@_method
def __len__(self: Tensor) -> int:
    if self.ndim == 0:
        raise TypeError("a zero-dimensional tensor has no length, and cannot be iterated over")
    return self.shape[0]


@_method
def __iter__(self: Tensor) -> Iterator[Tensor]:
    return (self.select(0, index) for index in range(len(self)))


@_method
def __contains__(self: Tensor, value: Tensor | float) -> bool:
    return bool(self.eq(value).any())


@_method
def __format__(self: Tensor, spec: str) -> str:
    return format(self.item(), spec) if self.ndim == 0 else object.__format__(self, spec)


@_method
def __repr__(self: Tensor) -> str:
    place = "" if self.device == "cpu" else f", device={self.device!r}"
    try:
        text = _show(self)
    except Error as error:  # In a trace, say.
        text = f"<{error}>"
    shape = f", shape={self.shape}" if "..." in text or "<" in text or self.numel() == 0 else ""
    return f"tensor({text}{shape}, dtype={self.dtype}{place})"


# ---- Copying and pickling ----


@_method
def __copy__(self: Tensor) -> Tensor:
    return self.alias()


@_method
def __deepcopy__(self: Tensor, memo: object) -> Tensor:
    return self.clone()


@_method
def __reduce__(self: Tensor) -> tuple[Any, ...]:
    return unpickle, (self.numpy(), self.device, self._untyped)


def unpickle(array: Array, device: str, untyped: bool) -> Tensor:
    """Pickles hold this function's name."""
    made = _creation.tensor(array, device=device)
    made._untyped = untyped
    return made


# ---- NumPy's functions, which take a tensor as a copy of its elements ----


@_method
def __array_ufunc__(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    if any(isinstance(target, Tensor) for target in (inputs[:1] if method == "at" else keywords.get("out", ()))):
        return NotImplemented
    return getattr(ufunc, method)(*map(_to_array, inputs), **{key: _to_array(x) for key, x in keywords.items()})


@_method
def __array_function__(self: Tensor, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
    # Left to itself, np.sum would call the tensor's own sum, with NumPy's keywords.
    name, position = _target_of(function)
    if isinstance(arguments[position] if position < len(arguments) else keywords.get(name), Tensor):
        return NotImplemented
    arrays = {key: _to_array(value) for key, value in keywords.items()}
    return np.empty(0).__array_function__(function, (np.ndarray,), tuple(map(_to_array, arguments)), arrays)


@cache
def _target_of(function: Any) -> tuple[str, int]:
    """The name and the position of the argument that a function of NumPy's writes to."""
    if function in _NUMPY_TARGETS:
        return _NUMPY_TARGETS[function]
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return "out", sys.maxsize
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return "out", names.index("out") if "out" in names else sys.maxsize


def _to_array(value: Any) -> Any:
    return value.numpy() if isinstance(value, Tensor) else value


def _names_device(target: object) -> bool:
    if not isinstance(target, str):
        return type(target).__name__ == "device"  # PyTorch's.
    try:
        np.dtype(target)
    except (TypeError, ValueError, SyntaxError):
        return True
    return False


def _show(tensor: Tensor) -> str:
    """Of a large tensor, it reads only the corners that NumPy prints, and one more element to leave out."""
    options = np.get_printoptions()
    edge, threshold = options["edgeitems"], options["threshold"]
    if tensor.numel() > threshold:
        threshold = 0
        tensor = tensor.to(tensor.dtype)
        for axis, size in enumerate(tensor.shape):
            if size > 2 * edge + 1:
                tensor = _functions.cat(
                    [tensor.narrow(axis, 0, edge + 1), tensor.narrow(axis, size - edge, edge)], axis
                )
    return np.array2string(tensor.numpy(), separator=", ", prefix="tensor(", threshold=threshold)
