"""What a model declares about its inputs and outputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._dtypes import by_name

if TYPE_CHECKING:
    from ._native import _Port


@dataclass(frozen=True, slots=True)
class Port:
    """An input or output. For a sequence, the type and shape are those of the elements.

    Attributes:
        name: The key in `Session.run`'s dictionaries.
        dtype: None if the model does not say, which only an output may do.
        shape: For each axis a size, or where any will do, a name or None. None if even the rank is unknown.
        is_sequence: Whether its value is a list of arrays.
        has_default: Whether this input may be left out.
        is_optional: Whether its value may be None, as an optional input's is when it is left out.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    is_sequence: bool
    has_default: bool
    is_optional: bool = False


def to_port(described: _Port) -> Port:
    name, dtype, axes, is_sequence, has_default, is_optional = described
    return Port(
        name=_decode(name),
        dtype=None if dtype == "unknown" else by_name(dtype),
        shape=None if axes is None else tuple(size if size >= 0 else _decode(axis) or None for size, axis in axes),
        is_sequence=is_sequence,
        has_default=has_default,
        is_optional=is_optional,
    )


def _decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
