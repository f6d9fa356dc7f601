"""Checks of the arguments that are not arrays."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import SupportsIndex, TypeAlias

from ._errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str]


def to_path(what: str, path: Path) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgumentError(f"{what} must be the path of a file, not {type(path).__name__}")
    return os.fsencode(path)


def to_count(what: str, value: SupportsIndex, bits: int) -> int:
    if not isinstance(value, SupportsIndex) or not 0 <= int(value) < 2 ** (bits - 1):
        raise InvalidArgumentError(f"{what} must be a whole number from 0 to {2 ** (bits - 1) - 1}, not {value!r}")
    return int(value)


def to_index(what: str, value: SupportsIndex) -> int:
    """Clamped to 64 bits, which changes no slice."""
    try:
        return max(-(2**63), min(operator.index(value), 2**63 - 1))
    except TypeError:
        raise InvalidArgumentError(f"{what} must be a whole number, not {value!r}") from None


def to_timeout(seconds: float) -> float:
    """To the engine, zero is no limit. Here it means that no time is left."""
    if not isinstance(seconds, (float, int, Real)) or not seconds >= 0:
        raise InvalidArgumentError(f"timeout must be a number of seconds that is not negative, not {seconds!r}")
    return max(float(seconds), 1e-9)


def to_device(device: int | str | None) -> bytes:
    if device is None:
        return b""
    if isinstance(device, str):
        return device.encode(errors="replace")
    if isinstance(device, SupportsIndex) and not isinstance(device, bool) and int(device) >= 0:
        return b"%d" % int(device)
    raise InvalidArgumentError(f"device must be an index or a part of a name in strida.devices(), not {device!r}")


def to_tensor_device(device: object, backend: str | None) -> str | None:
    """One name, such as "vulkan:1". Beside a backend, the device is an index or a part of a name, as in a Session."""
    if backend is None:
        return None if device is None else str(device)
    return str(backend) if device is None else f"{backend}:{device}"


def to_cache(cache: Path | bytes | None) -> tuple[bytes, bytes]:
    """A path and data, of which at least one is empty."""
    if cache is None:
        return b"", b""
    if isinstance(cache, bytes | bytearray | memoryview):
        return b"", bytes(cache)
    path = to_path("cache", cache)
    if not path:
        raise InvalidArgumentError("cache is an empty path; name a file, or leave it out")
    return path, b""


def to_links(what: str, links: object) -> list[tuple[bytes, bytes]]:
    if not isinstance(links, Mapping) or not all(isinstance(name, str) for link in links.items() for name in link):
        raise InvalidArgumentError(
            f"{what} must map the names of inputs to those of outputs, as in {{'past': 'present'}}"
        )
    return [(to_name(source), to_name(target)) for source, target in links.items()]


def to_name(name: str) -> bytes:
    try:
        return name.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InvalidArgumentError(f"the model has nothing named {name!r}") from None


def to_operator_names(names: Iterable[str]) -> list[bytes]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise InvalidArgumentError(
            f"custom must list the names of operators, such as 'com.example.Blur', not {names!r}"
        )
    return [to_name(name) for name in listed]


def to_signature(signature: str | None) -> bytes:
    if signature is not None and not (isinstance(signature, str) and signature):
        raise InvalidArgumentError(f"signature must be a key, such as 'serving_default', not {signature!r}")
    return to_name(signature or "")


def to_memory_limit(limit: int | None) -> int:
    """For the C API, where 0 is the default."""
    if limit is None:
        return 0
    if isinstance(limit, bool) or not isinstance(limit, SupportsIndex) or int(limit) <= 0:
        raise InvalidArgumentError(f"memory_limit must be a whole number of bytes above 0, or None, not {limit!r}")
    return min(int(limit), sys.maxsize)
