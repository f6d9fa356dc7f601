"""Running a model."""

import json
import threading
from collections.abc import Mapping
from typing import Any

from . import _native
from ._arguments import Path, refuse, to_count, to_path
from ._arrays import Array, check_output_buffer, to_input, to_output_buffer
from ._errors import InvalidArgumentError
from ._port import Port, to_port


class Session:
    """Runs one model. Threads may share it, and take turns; for runs side by side, give each its own.

    Args:
        model: A .strida file, or an ONNX file, which is converted in memory.
        backend: "cpu", or "reference" for plain loops.
        threads: 0 for one on each core that the process may use.
        precision: "fp32".
        state: Not supported in this version.
        optimize: False turns off fusion, the composition of regions and the reuse of memory.
    """

    def __init__(
        self,
        model: Path,
        backend: str = "cpu",
        threads: int = 0,
        precision: str = "fp32",
        state: Mapping[str, str] | None = None,
        optimize: bool = True,
    ) -> None:
        refuse("state", state or None)
        self._native = _native.Session(
            to_path("model", model), str(backend), to_count("threads", threads, bits=32), str(precision), bool(optimize)
        )
        self._lock = threading.Lock()
        self._inputs = _Ports("input", [to_port(port) for port in self._native.inputs()])
        self._outputs = _Ports("output", [to_port(port) for port in self._native.outputs()])

    @property
    def inputs(self) -> list[Port]:
        """The model's inputs, in order."""
        return [port for _, port in self._inputs.values()]

    @property
    def outputs(self) -> list[Port]:
        """The model's outputs, in order."""
        return [port for _, port in self._outputs.values()]

    def run(self, inputs: Mapping[str, Any], *, out: Mapping[str, Array] | None = None) -> dict[str, Any]:
        """Runs the model, without holding the GIL. After a failure, the session is still usable.

        Args:
            inputs: An array of the declared type for each input, or for a sequence, a list of them.
            out: Arrays to write outputs into, each with its output's type and shape. They are returned.

        Returns:
            An array for each output, or for a sequence, a list of them. They outlive later runs and the session.
        """
        arrays = {}
        for name, value in _check_mapping("inputs", inputs).items():
            index, port = self._inputs[name]
            arrays[index] = to_input(value, port)
        buffers = {}
        if out is not None:
            for name, value in _check_mapping("out", out).items():
                index, port = self._outputs[name]
                buffers[index] = to_output_buffer(value, port)

        with self._lock:
            results: dict[str, Any] = dict(zip(self._outputs, self._native.run(arrays, buffers)))  # noqa: B905

        if out is not None:
            for name, buffer in out.items():
                check_output_buffer(buffer, results[name], self._outputs[name][1])
                results[name] = buffer
        return results

    def stats(self) -> dict[str, Any]:
        """Of the last run: bytes_copied, dispatches, plans_built, arena_bytes, fallback_ops and more."""
        with self._lock:
            stats: dict[str, Any] = json.loads(self._native.stats_json())
        return stats


class _Ports(dict[str, tuple[int, Port]]):
    """Each name's index and port."""

    def __init__(self, role: str, ports: list[Port]) -> None:
        super().__init__((port.name, (index, port)) for index, port in enumerate(ports))
        self._role = role

    def __missing__(self, name: str) -> tuple[int, Port]:
        known = ", ".join(map(repr, self)) or "none"
        raise InvalidArgumentError(f"the model has no {self._role} {name!r}; it has {known}")


def _check_mapping(what: str, value: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(value, (dict, Mapping)):  # The test for dict is much the faster.
        return value
    raise InvalidArgumentError(f"{what} must be a dict from names to arrays, not {type(value).__name__}")
