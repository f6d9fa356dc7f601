"""Making tensors, and the settings and counters that all of them share."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import to_count, to_tensor_device
from ._arrays import is_plain
from ._dtypes import to_dtype
from ._exchange import copy_in, try_sharing
from ._native import Tensor

__all__ = [
    "arange",
    "as_tensor",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "get_num_threads",
    "ones",
    "ones_like",
    "set_num_threads",
    "stats",
    "tensor",
    "zeros",
    "zeros_like",
]

Size: TypeAlias = int | Sequence[int]
Device: TypeAlias = str | int | None


def tensor(array: ArrayLike, dtype: object = None, *, device: Device = None, backend: str | None = None) -> Tensor:
    """A tensor that holds a copy of the array, with its element type.

    Python floats are held as float64, as in NumPy, but the tensor is untyped: it computes as float32, as in PyTorch.
    """
    place = to_tensor_device(device, backend)
    if isinstance(array, Tensor):
        converted = _native.to(array, dtype, place)
        return converted.clone() if _shares_storage(converted, array) else converted
    made = copy_in(array, None if dtype is None else to_dtype(dtype))
    made._untyped = dtype is None and made.dtype == np.float64 and is_plain(array)
    return made if place is None else _native.to(made, None, place)


def as_tensor(data: ArrayLike, dtype: object = None, device: Device = None, *, backend: str | None = None) -> Tensor:
    """A tensor that shares the data's memory where it can, and otherwise a copy. Python floats become float32."""
    shared = data if isinstance(data, Tensor) else try_sharing(data)
    if shared is None:
        return tensor(data, dtype, device=to_tensor_device(device, backend) or "cpu")
    return _native.to(shared, dtype, to_tensor_device(device, backend))


def full(
    size: Size, fill_value: float | Tensor, *, dtype: object = None, device: Device = None, backend: str | None = None
) -> Tensor:
    """Without a `dtype`, it is bool, int64 or float32, as the value is."""
    return _native.full(size, fill_value, dtype, to_tensor_device(device, backend) or "cpu")


def zeros(*sizes: Size, size: Size | None = None, **options: Any) -> Tensor:
    """`zeros(2, 3)` or `zeros((2, 3))`, with the keywords of `full`."""
    return full(_to_size(sizes, size), 0.0, **options)


def ones(*sizes: Size, size: Size | None = None, **options: Any) -> Tensor:
    """`ones(2, 3)` or `ones((2, 3))`, with the keywords of `full`."""
    return full(_to_size(sizes, size), 1.0, **options)


def empty(*sizes: Size, size: Size | None = None, **options: Any) -> Tensor:
    """A tensor whose values are not specified, with the arguments of `zeros`."""
    return zeros(*sizes, size=size, **options)


def arange(
    start: float = 0,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: object = None,
    device: Device = None,
    backend: str | None = None,
) -> Tensor:
    """`arange(end)` or `arange(start, end, step)`. Without a `dtype`, it is int64 or float32, as the numbers are."""
    if end is None:
        start, end = 0, start
    return _native.arange(start, end, step, dtype, to_tensor_device(device, backend) or "cpu")


def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    """Ones on the diagonal, with the keywords of `full`."""
    matrix = zeros(n, n if m is None else m, **options)
    matrix.diagonal().fill_(1)
    return matrix


def new_full(model: Tensor, size: Size, fill_value: float | Tensor, **options: Any) -> Tensor:
    """As `full`, with this tensor's type and device by default."""
    if options.get("dtype") is None:
        options["dtype"] = np.float32 if model._untyped else model.dtype
    if options.get("device") is None and options.get("backend") is None:
        options["device"] = model.device
    return full(size, fill_value, **options)


def new_zeros(model: Tensor, *sizes: Size, size: Size | None = None, **options: Any) -> Tensor:
    return new_full(model, _to_size(sizes, size), 0, **options)


def new_ones(model: Tensor, *sizes: Size, size: Size | None = None, **options: Any) -> Tensor:
    return new_full(model, _to_size(sizes, size), 1, **options)


def full_like(input: Tensor, fill_value: float | Tensor, **options: Any) -> Tensor:
    """With the input's shape, type, device and order of axes in memory."""
    model = _native.typed("full_like", input)
    strides = model.clone().stride()
    return new_full(model, model.numel(), fill_value, **options).as_strided(model.shape, strides)


def zeros_like(input: Tensor, **options: Any) -> Tensor:
    return full_like(input, 0, **options)


def ones_like(input: Tensor, **options: Any) -> Tensor:
    return full_like(input, 1, **options)


def empty_like(input: Tensor, **options: Any) -> Tensor:
    return full_like(input, 0, **options)


def set_num_threads(threads: int) -> None:
    """Sets the threads that work on tensors may use. 0, the default, is one for each big core."""
    _native.set_num_threads(to_count("threads", threads, bits=32))


def get_num_threads() -> int:
    return _native.get_num_threads()


def stats(device: Device = None, *, backend: str | None = None) -> dict[str, Any]:
    """What a device, by default the CPU, has done for tensors so far: bytes_copied, dispatches and more."""
    counters: dict[str, Any] = json.loads(_native.tensor_stats_json(to_tensor_device(device, backend) or "cpu"))
    return counters


def _shares_storage(converted: Tensor, source: Tensor) -> bool:
    return converted.dtype == source.dtype and converted.device == source.device


def _to_size(listed: tuple[Any, ...], keyword: Size | None) -> Any:
    if keyword is not None:
        if listed:
            raise TypeError("give the size only once")
        return keyword
    return listed[0] if len(listed) == 1 else listed
