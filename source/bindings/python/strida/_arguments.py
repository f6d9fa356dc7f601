"""Checks of the arguments that are not arrays."""

import os
from typing import SupportsIndex, TypeAlias

from ._errors import InvalidArgumentError, UnsupportedError

Path: TypeAlias = str | os.PathLike[str]


def to_path(what: str, path: Path) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgumentError(f"{what} must be the path of a file, not {type(path).__name__}")
    return os.fsencode(path)


def to_count(what: str, value: SupportsIndex, bits: int) -> int:
    if not isinstance(value, SupportsIndex) or not 0 <= int(value) < 2 ** (bits - 1):
        raise InvalidArgumentError(f"{what} must be a whole number from 0 to {2 ** (bits - 1) - 1}, not {value!r}")
    return int(value)


def refuse(option: str, value: object) -> None:
    """Raises if an option that this version lacks is set."""
    if value is not None:
        raise UnsupportedError(f"{option}= is not supported in this version; leave it out")
