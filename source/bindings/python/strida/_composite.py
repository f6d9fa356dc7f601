"""Operators that are made of the native ones. Each is a function of the package, and most are methods too."""

import builtins
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _functions, _native
from ._creation import zeros
from ._dtypes import DType, to_dtype
from ._errors import InvalidArgumentError
from ._native import Tensor, deliver, typed

__all__ = [
    "allclose", "argsort", "bmm", "broadcast_to", "chunk", "count_nonzero", "dot", "equal", "flatten",
    "index_select", "is_floating_point", "isclose", "isfinite", "max", "min", "mm", "movedim", "nonzero", "norm",
    "promote_types", "result_type", "silu", "sort", "split", "square", "std", "swapaxes", "t", "tile", "topk",
    "unbind", "unflatten", "var", "where",
]  # fmt: skip

Axes: TypeAlias = int | Sequence[int]
Operand: TypeAlias = Tensor | float
OutPair: TypeAlias = tuple[Tensor, Tensor] | None


class WithIndices(NamedTuple):
    """What sort, topk, and max and min along an axis give."""

    values: Tensor
    indices: Tensor


# ---- Views ----


def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise InvalidArgumentError(f"t: the tensor has {input.ndim} axes, and may have at most 2; use transpose")
    return input.transpose(0, -1)


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return input.transpose(axis0, axis1)


def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    return input.expand(size)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end, shape = _axis("flatten", input, start_dim), _axis("flatten", input, end_dim), input.shape
    if start > end:
        raise InvalidArgumentError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    return input.reshape(*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    axis, shape = _axis("unflatten", input, dim), input.shape
    inner = zeros(input.size(dim)).view(sizes).shape  # Other axes may be empty, and must not decide a -1.
    return input.view(*shape[:axis], *inner, *shape[axis + 1 :])


def movedim(input: Tensor, source: Axes, destination: Axes) -> Tensor:
    moved, places = ([_axis("movedim", input, axis) for axis in _listed(axes)] for axes in (source, destination))
    if not len(moved) == len(places) == len(set(moved)) == len(set(places)):
        raise InvalidArgumentError(f"movedim: {source} and {destination} must name equally many different axes")
    order = [axis for axis in range(input.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return input.permute(order[: input.ndim])


def split(tensor: Tensor, split_size_or_sections: Axes, dim: int = 0) -> tuple[Tensor, ...]:
    """Views of one size, with a shorter last one, or of a list of sizes."""
    total, given = tensor.size(dim), split_size_or_sections
    if isinstance(given, Sequence) or _is_array(given):
        lengths = _listed(given)
        if sum(lengths) != total:
            raise InvalidArgumentError(f"split: the sizes {lengths} do not add up to {total}")
    elif given > 0 or given == total == 0:
        lengths = [builtins.min(given, total - start) for start in range(0, total, given or 1)] or [0]
    else:
        raise InvalidArgumentError(f"split: the size must be positive, not {given}")
    pieces, start = [], 0
    for length in lengths:
        pieces.append(tensor.narrow(dim, start, length))
        start += length
    return tuple(pieces)


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    if chunks <= 0:
        raise InvalidArgumentError(f"chunk: the number of chunks must be positive, not {chunks}")
    return split(input, -(-input.size(dim) // chunks) or [0] * chunks, dim)


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(input.select(dim, index) for index in range(input.size(dim)))


# ---- Copies ----


def repeat(input: Tensor, *repeats: Any) -> Tensor:
    counts = _listed(repeats[0]) if len(repeats) == 1 else list(repeats)
    if len(counts) < input.ndim or any(count < 0 for count in counts):
        raise InvalidArgumentError(f"repeat: {counts} must give a count for each of {input.ndim} axes, none negative")
    result = input[(None,) * (len(counts) - input.ndim)]
    for axis, count in enumerate(counts):
        if count != 1:
            shape = result.shape
            result = flatten(result.unsqueeze(axis).expand(*shape[:axis], count, *shape[axis:]), axis, axis + 1)
    return result.contiguous().clone()


def tile(input: Tensor, *dims: Any) -> Tensor:
    counts = _listed(dims[0]) if len(dims) == 1 else list(dims)
    return repeat(input, [1] * (input.ndim - len(counts)) + counts)


def index_select(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    positions = typed("index_select", index)
    if positions.ndim > 1 or positions.dtype.kind not in "iu":
        raise InvalidArgumentError(f"index_select: the index must be a vector of integers, not {_describe(positions)}")
    key = (*[slice(None)] * _axis("index_select", input, dim), positions.long().reshape(-1))
    return deliver("index_select", typed("index_select", input)[key].contiguous(), out, input, index)


# ---- Elementwise ----


def where(
    condition: Tensor, input: Operand | None = None, other: Operand | None = None, *, out: Tensor | None = None
) -> Any:
    """`input` where the condition holds, and `other` elsewhere. Without them, the positions where it holds."""
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    return _native.where(condition, input, other, out)


def square(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    return _functions.pow(input, 2, out=out)


def silu(input: Tensor) -> Tensor:
    return input * _functions.sigmoid(input)


def isfinite(input: Tensor) -> Tensor:
    return ~(_functions.isnan(input) | _functions.isinf(input))


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    a, b = typed("isclose", input), typed("isclose", other)
    same = (a == b) | (a.isnan() & b.isnan()) if equal_nan else a == b
    if not is_floating_point(a):
        a, b = a.float(), b.float()
    distance = abs(a - b)
    return same | (isfinite(distance) & (distance <= abs(b * rtol) + atol))


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    a, b = typed("equal", input), typed("equal", other)
    return a.shape == b.shape and bool((a == b).all())


# ---- Reductions and order ----


def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None, out: Any = None) -> Any:
    """The largest element, the largest along an axis with their indices, or the larger of two tensors."""
    if other is not None or isinstance(dim, Tensor) or _is_array(dim):
        return _functions.maximum(input, dim if other is None else other, out=out)
    if dim is None:
        return _functions.amax(input, out=out)
    along = (input, operator.index(dim), keepdim)
    return _deliver_pair("max", _functions.amax(*along), _functions.argmax(*along), out, input)


def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None, out: Any = None) -> Any:
    """The smallest element, the smallest along an axis with their indices, or the smaller of two tensors."""
    if other is not None or isinstance(dim, Tensor) or _is_array(dim):
        return _functions.minimum(input, dim if other is None else other, out=out)
    if dim is None:
        return _functions.amin(input, out=out)
    along = (input, operator.index(dim), keepdim)
    return _deliver_pair("min", _functions.amin(*along), _functions.argmin(*along), out, input)


def var(
    input: Tensor,
    dim: Axes | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    axes, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)  # As in var(x, False).
    lost = float(unbiased if correction is None else correction)
    return deliver("var", _native.var(typed("var", input), axes, lost, keepdim), out, input)


def std(input: Tensor, *arguments: Any, out: Tensor | None = None, **keywords: Any) -> Tensor:
    """With the arguments of `var`."""
    return deliver("std", var(input, *arguments, **keywords).sqrt(), out, input)


def norm(
    input: Tensor, p: float | str = 2, dim: Axes | None = None, keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    if p in (2, "fro"):
        return _functions.vector_norm(input, dim, keepdim, out=out)
    if isinstance(p, str) or not p > 0:
        raise InvalidArgumentError(f"norm: p must be a positive number or 'fro', not {p!r}")
    sizes = _functions.abs(input)
    result = sizes.amax(dim, keepdim) if p == math.inf else (sizes**p).sum(dim, keepdim) ** (1 / p)
    return deliver("norm", result, out, input)


def count_nonzero(input: Tensor, dim: Axes | None = None) -> Tensor:
    return _functions.ne(input, 0).sum(dim)


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    x = typed("nonzero", input)
    return unbind(_native.nonzero(x if x.ndim else x[None]), 1) if as_tuple else _native.nonzero(x)


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, *, out: OutPair = None
) -> WithIndices:
    """The result is always sorted, and equal elements keep their order."""
    return _deliver_pair("topk", *_native.topk(typed("topk", input), k, dim, bool(largest)), out, input)


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False, out: OutPair = None
) -> WithIndices:
    """It is always stable."""
    x = typed("sort", input)
    return _deliver_pair("sort", *_native.topk(x, x.size(dim) if x.ndim else 1, dim, bool(descending)), out, input)


def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    return sort(input, dim, descending).indices


# ---- Products ----


def dot(input: Tensor, tensor: Tensor, *, out: Tensor | None = None) -> Tensor:
    return _product("dot", 1, input, tensor, out)


def mm(input: Tensor, mat2: Tensor, *, out: Tensor | None = None) -> Tensor:
    return _product("mm", 2, input, mat2, out)


def bmm(input: Tensor, mat2: Tensor, *, out: Tensor | None = None) -> Tensor:
    return _product("bmm", 3, input, mat2, out)


# ---- Types ----


def is_floating_point(input: Tensor) -> bool:
    return input.dtype.kind == "f"


def result_type(tensor1: Operand, tensor2: Operand) -> DType:
    """The type of their sum."""
    operands = [_stand_in(operand) for operand in (tensor1, tensor2)]
    return _native.where(zeros((), dtype=bool), operands[0], operands[1], None).dtype


def promote_types(type1: object, type2: object) -> DType:
    return result_type(zeros(1, dtype=to_dtype(type1)), zeros(1, dtype=to_dtype(type2)))


def _stand_in(operand: Operand) -> Operand:
    """It takes part in promotion as the operand does, and broadcasts with anything."""
    if not isinstance(operand, Tensor | np.ndarray):
        return operand
    return zeros((1,) if operand.ndim else (), dtype=typed("result_type", operand).dtype)


def _product(op: str, rank: int, a: Tensor, b: Tensor, out: Tensor | None) -> Tensor:
    x, y = typed(op, a), typed(op, b)
    if not x.ndim == y.ndim == rank or x.shape[:-2] != y.shape[:-2]:
        raise InvalidArgumentError(f"{op} cannot multiply {_describe(x)} by {_describe(y)}; matmul broadcasts")
    return _functions.matmul(a, b, out=out)


def _deliver_pair(op: str, values: Tensor, indices: Tensor, out: OutPair, input: Tensor) -> WithIndices:
    if out is None:
        return WithIndices(values, indices)
    if not isinstance(out, tuple | list) or len(out) != 2 or not all(isinstance(part, Tensor) for part in out):
        raise TypeError(f"{op}: out must be two tensors, for the values and the indices")
    if out[1].dtype != indices.dtype:
        raise InvalidArgumentError(f"{op}: the tensor for the indices must be int64, not {out[1].dtype}")
    return WithIndices(deliver(op, values, out[0], input), deliver(op, indices, out[1], input))


def _axis(op: str, tensor: Tensor, axis: int) -> int:
    rank = tensor.ndim or 1
    if not -rank <= operator.index(axis) < rank:
        raise InvalidArgumentError(f"{op}: {_describe(tensor)} has no axis {axis}")
    return operator.index(axis) % rank


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _listed(axes: Any) -> list[int]:
    if _is_array(axes):
        axes = axes.tolist()
    return list(axes) if isinstance(axes, Sequence) else [axes]


def _describe(tensor: Tensor) -> str:
    return f"{tensor.dtype}{list(tensor.shape)}"
