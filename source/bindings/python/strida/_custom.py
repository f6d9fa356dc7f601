"""Operators that the application defines."""

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arguments import to_name
from ._arrays import Array
from ._creation import zeros
from ._errors import InvalidArgumentError
from ._model import trace
from ._native import Tensor

Functions: TypeAlias = Mapping[str, Callable[..., Any]]


class Definitions:
    """A session's functions, and what one of them raised."""

    def __init__(self, compositions: Functions | None, host_functions: Functions | None) -> None:
        self._functions = [
            (name, composes, function)
            for composes, functions in ((True, compositions), (False, host_functions))
            for name, function in _check("compositions" if composes else "host_functions", functions).items()
        ]
        self.names = [name for name, _, _ in self._functions]
        self.failure: BaseException | None = None

    def add_to(self, session: _native.Session) -> None:
        # The garbage collector cannot see what the engine holds, and a function may refer to its session.
        owner = weakref.proxy(self)
        for index, (name, composes, _) in enumerate(self._functions):
            session.define(to_name(name), composes, partial(Definitions._call, owner, index))

    def _call(self, index: int, inputs: list[Any], attributes: dict[bytes, bytes | Array]) -> object:
        _, composes, function = self._functions[index]
        try:
            keywords = {_decode(name): _plain(value) for name, value in attributes.items()}
            return (_compose if composes else _run)(function, inputs, keywords)
        except BaseException as error:  # It cannot pass through the engine, so the session raises it afterwards.
            self.failure = error
            return f"{type(error).__name__}: {error}".encode(errors="backslashreplace")


def _check(what: str, functions: Functions | None) -> Functions:
    if functions is None:
        return {}
    if isinstance(functions, Mapping) and all(isinstance(n, str) and callable(f) for n, f in functions.items()):
        return functions
    raise InvalidArgumentError(f"{what} must map names to functions, as in {{'com.example.Blur': blur}}")


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _plain(value: bytes | Array) -> Any:
    if isinstance(value, bytes):
        return _decode(value)
    return value.tolist() if value.ndim <= 1 else value


def _compose(
    function: Callable[..., Any], inputs: list[tuple[str, list[int]] | None], attributes: dict[str, Any]
) -> _native.Model:
    def with_gaps(*tensors: Tensor) -> Any:
        present = iter(tensors)
        return function(*(None if x is None else next(present) for x in inputs), **attributes)

    return trace(with_gaps, *(zeros(x[1], dtype=x[0]) for x in inputs if x is not None))._handle


def _run(function: Callable[..., Any], inputs: list[Array | None], attributes: dict[str, Any]) -> list[Array]:
    result = function(*inputs, **attributes)
    arrays = []
    for output in result if isinstance(result, tuple) else (result,):
        if not hasattr(output, "__array__"):
            raise TypeError(f"a host function must return arrays, not {type(output).__name__}")
        array = np.asarray(output)
        arrays.append(np.asarray(array, array.dtype.newbyteorder("="), order="C"))
    return arrays
