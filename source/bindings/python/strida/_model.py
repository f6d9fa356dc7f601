"""Models in memory: opened, traced from a function of tensors, or joined."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Path, to_links, to_memory_limit, to_name, to_operator_names, to_path, to_signature
from ._creation import tensor
from ._errors import InvalidArgumentError
from ._native import Tensor
from ._port import Port, to_port

Links: TypeAlias = Mapping[str, str]


class Model:
    """A model in memory, from what `convert` reads, `trace` or `join`. A Session takes it in place of a path."""

    __slots__ = ("_handle",)

    def __init__(
        self, path: Path, *, custom: Iterable[str] = (), signature: str | None = None, memory_limit: int | None = None
    ) -> None:
        self._handle = _native.Model.open(
            to_path("model", path),
            {},
            [],
            [],
            to_operator_names(custom),
            to_signature(signature),
            to_memory_limit(memory_limit),
        )

    @property
    def inputs(self) -> list[Port]:
        """The model's inputs, in order."""
        return [to_port(port) for port in self._handle.inputs()]

    @property
    def outputs(self) -> list[Port]:
        """The model's outputs, in order."""
        return [to_port(port) for port in self._handle.outputs()]

    def save(self, path: Path) -> None:
        """Writes a .strida file, which needs no other file. On failure, `path` stays as it was."""
        self._handle.save(to_path("path", path))

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(port.name for port in ports) for ports in (self.inputs, self.outputs))
        return f"<strida.Model ({inputs}) -> ({outputs})>"


def trace(
    function: Callable[..., Any],
    *examples: ArrayLike,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
) -> Model:
    """Calls a function of tensors once, and makes a model of what it computes.

    Args:
        function: It returns a tensor, a tuple of them, or a dict from names to them. It cannot read the values of
            what depends on its inputs. Other tensors that it uses become constants.
        examples: A tensor or array for each input, which fixes its type and shape. They may come as one tuple.
        input_names: By default, those of the function's parameters.
        output_names: By default "output", or "output_0" and so on, or the names in the dict or named tuple.
    """
    if not callable(function):
        raise TypeError(f"trace: expected a function, not {type(function).__name__}")
    if len(examples) == 1 and isinstance(examples[0], tuple):  # As PyTorch takes them.
        examples = examples[0]
    names = _names("input", input_names, _parameter_names(function, len(examples)))
    recording = _native.Trace()
    try:
        inputs = [recording.input(name, _to_tensor(example)) for name, example in zip(names, examples, strict=True)]
        results = _name_results(function(*inputs))
        for name, result in zip(_names("output", output_names, list(results)), results.values(), strict=True):
            if not isinstance(result, Tensor):
                raise TypeError(f"trace: the function must return tensors, not {type(result).__name__}")
            recording.output(name, result)
        return _wrap(recording.model())
    finally:
        recording.close()


def join(
    first: Model | Path, second: Model | Path, *more: Model | Path, links: Links | Sequence[Links | None] | None = None
) -> Model:
    """One model that runs these in order, and feeds the outputs of those before to the inputs of the next.

    `links` maps inputs of the second to outputs of the first, as in `{"image": "output"}`. For more than two models
    it is a list, with an entry for each after the first. Without links, those of the same name are joined, or if there
    are none, all in order. The inputs and outputs that are left stay.
    """
    rest = [second, *more]
    joints = [None] * len(rest) if links is None else links if isinstance(links, list | tuple) else [links]
    if len(joints) != len(rest):
        raise InvalidArgumentError(f"join: for {len(rest) + 1} models, links must be a list of {len(rest)}")
    joined = to_model(first)._handle
    for model, joint in zip(rest, joints, strict=True):
        joined = joined.join(to_model(model)._handle, to_links("links", {} if joint is None else joint))
    return _wrap(joined)


def to_model(model: Model | Path, custom: Iterable[str] = (), memory_limit: int | None = None) -> Model:
    return model if isinstance(model, Model) else Model(model, custom=custom, memory_limit=memory_limit)


def _wrap(handle: _native.Model) -> Model:
    model = object.__new__(Model)
    model._handle = handle
    return model


def _to_tensor(example: ArrayLike) -> Tensor:
    return example if isinstance(example, Tensor) else tensor(example)


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Native functions have no signature.
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][:count]
    stem = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "input")
    return names + [f"{stem}_{index}" for index in range(count - len(names))]


def _name_results(results: Any) -> Mapping[str, Any]:
    if isinstance(results, Mapping):
        return results
    if not isinstance(results, tuple | list):
        return {"output": results}
    names = getattr(results, "_fields", [f"output_{index}" for index in range(len(results))])
    return dict(zip(names, results, strict=True))


def _names(role: str, given: Sequence[str] | None, default: list[str]) -> list[bytes]:
    names = default if given is None else [given] if isinstance(given, str) else list(given)
    if len(names) != len(default) or not all(isinstance(name, str) for name in names):
        raise InvalidArgumentError(f"trace: {names} must be a name for each of the {len(default)} {role}s")
    return [to_name(name) for name in names]
