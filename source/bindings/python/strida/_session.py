"""Running a model."""

import json
import sys
import threading
from collections.abc import Mapping
from typing import Any

from . import _native
from ._arguments import Path, to_cache, to_count, to_device, to_index, to_links, to_memory_limit, to_timeout
from ._arrays import Array, to_input, to_output_buffer
from ._custom import Definitions, Functions
from ._errors import InvalidArgumentError
from ._model import Model, to_model
from ._native import Tensor
from ._port import Port


class Session:
    """Runs one model. Threads may share it, and take turns; for runs side by side, give each its own.

    Args:
        model: A .strida file, a `Model`, or anything else that `convert` reads, which is converted in memory.
        backend: "cpu", "opencl", "vulkan", or "reference" for plain loops.
        threads: 0 for one on each core that the process may use, leaving out little cores.
        precision: "fp32", or "fp16" to multiply in float16 where the device can. `stats` says which ran.
        state: Outputs to feed back as inputs, as in `{"past": "present"}`. The session keeps their values.
        optimize: False turns off fusion, the composition of regions and the reuse of memory.
        device: A GPU's index, or a part of its name, as `strida.devices()` lists them. The default is the best kind.
        strict: True makes it an error for work to fall back to another backend.
        cache: A GPU's compiled programs: the path of a file to keep them in, or bytes from `program_cache()`.
        compositions: Custom operators by name, such as "com.example.Blur", as functions of tensors.
        host_functions: Custom operators as functions of arrays, which each run calls.
        memory_limit: The bytes that the session may hold, and that an import may take. By default the machine's memory.
    """

    def __init__(
        self,
        model: Model | Path,
        backend: str = "cpu",
        threads: int = 0,
        precision: str = "fp32",
        state: Mapping[str, str] | None = None,
        optimize: bool = True,
        *,
        device: int | str | None = None,
        strict: bool = False,
        cache: Path | bytes | None = None,
        compositions: Functions | None = None,
        host_functions: Functions | None = None,
        memory_limit: int | None = None,
    ) -> None:
        options = (
            str(backend),
            to_count("threads", threads, bits=32),
            str(precision),
            bool(optimize),
            to_links("state", {} if state is None else state),
            bool(strict),
            to_device(device),
            *to_cache(cache),
            to_memory_limit(memory_limit),
        )
        self._definitions = Definitions(compositions, host_functions)
        opened = to_model(model, self._definitions.names, memory_limit)
        self._native = _native.Session(opened._handle, *options)
        self._definitions.add_to(self._native)
        self._lock = _LockThatRefusesItsHolder() if self._definitions.names else threading.Lock()
        self._inputs = _Ports("input", opened.inputs)
        outputs = opened.outputs
        self._outputs = _Ports("output", outputs)
        self._returned = [outputs[index].name for index in self._native.unbound_outputs()]
        # Only a loop can go on for ever, so other models are spared the system calls that watch for Ctrl-C.
        self._has_loop = "Loop" in json.loads(opened._handle.summary_json())["operators"]

    @property
    def inputs(self) -> list[Port]:
        """The model's inputs, in order."""
        return [port for _, port in self._inputs.values()]

    @property
    def outputs(self) -> list[Port]:
        """The model's outputs, in order."""
        return [port for _, port in self._outputs.values()]

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Array | Tensor] | None = None,
        timeout: float | None = None,
        tensors: bool = False,
    ) -> dict[str, Any]:
        """Runs the model, without holding the GIL. After a failure, the session is usable and its state as it was.

        Args:
            inputs: An array or tensor of the declared type for each input, or for a sequence, a list of them or a
                TensorArray. An empty optional is None. Pass a bound input to set its state, and leave it out to
                continue.
            out: Arrays to write outputs into, each with its output's type and shape, or tensors of that type, which
                are resized. They are returned.
            timeout: The seconds after which the run stops, with `TimedOutError`.
            tensors: Whether to return tensors on the session's device, and not arrays.

        Returns:
            Each output that is not bound as state, in the same forms. They outlive later runs and the session.
        """
        arrays = {}
        for name, value in _check_mapping("inputs", inputs).items():
            index, port = self._inputs[name]
            arrays[index] = to_input(value, port)
        buffers = {}
        to_tensors = bool(tensors)
        if out is not None:
            for name, value in _check_mapping("out", out).items():
                index, port = self._outputs[name]
                buffer = to_output_buffer(value, port)
                if name not in self._returned:
                    raise InvalidArgumentError(f"output '{name}' is bound as state, so out= cannot take it")
                if isinstance(buffer, Tensor):
                    to_tensors = True
                else:
                    buffers[index] = buffer
        seconds = 0.0 if timeout is None else to_timeout(timeout)
        interruptible = self._has_loop and threading.get_ident() == threading.main_thread().ident

        with self._lock:
            try:
                values = self._native.run(arrays, buffers, seconds, interruptible, to_tensors)
            except InvalidArgumentError as error:
                cause = self._definitions.failure
                if cause is None:
                    raise
                if not isinstance(cause, Exception):  # Such as Ctrl-C.
                    raise cause from None
                raise error from cause
            finally:
                self._definitions.failure = None
        results: dict[str, Any] = dict(zip(self._returned, values))  # noqa: B905

        if out is not None:
            if to_tensors:
                return {name: _hand_over(value, out.get(name), tensors) for name, value in results.items()}
            for name, buffer in out.items():
                if results[name] is not None:
                    results[name] = buffer
        return results

    def cancel(self) -> None:
        """Stops the run that another thread has in progress, if any, with `CancelledError`. It does not wait."""
        self._native.cancel()

    def state(self, name: str) -> Any:
        """A copy of a bound input's state: an array, a list for a sequence, or None for an empty optional."""
        with self._lock:
            return self._native.copy_state(self._inputs[name][0])

    def reset_state(self, name: str | None = None) -> None:
        """Makes a bound input's state unset, as it is in a new session. With no name, it resets them all."""
        with self._lock:
            if name is None:
                self._native.reset_all_state()
            else:
                self._native.reset_state(self._inputs[name][0])

    def cut_state(self, name: str, axis: int, start: int | None = None, stop: int | None = None) -> None:
        """Keeps `[start:stop]` of an axis of a bound input's state, without a copy. A sequence has only the axis 0."""
        first = 0 if start is None else to_index("start", start)
        end = sys.maxsize if stop is None else to_index("stop", stop)
        with self._lock:
            self._native.cut_state(self._inputs[name][0], to_index("axis", axis), first, end)

    def program_cache(self) -> bytes:
        """The programs that runs have needed so far, for a later session's `cache=`. Empty unless on a GPU."""
        with self._lock:
            return self._native.program_cache()

    def stats(self) -> dict[str, Any]:
        """Of the last run: bytes_copied, dispatches, plans_built, arena_bytes, fallback_ops and more."""
        with self._lock:
            stats: dict[str, Any] = json.loads(self._native.stats_json())
        return stats


class _LockThatRefusesItsHolder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: int | None = None

    def __enter__(self) -> None:
        if self._holder == threading.get_ident():
            raise InvalidArgumentError("a custom operator cannot use the session that calls it; give it another")
        self._lock.acquire()
        self._holder = threading.get_ident()

    def __exit__(self, *_: object) -> None:
        self._holder = None
        self._lock.release()


class _Ports(dict[str, tuple[int, Port]]):
    """Each name's index and port."""

    def __init__(self, role: str, ports: list[Port]) -> None:
        super().__init__((port.name, (index, port)) for index, port in enumerate(ports))
        self._role = role

    def __missing__(self, name: str) -> tuple[int, Port]:
        known = ", ".join(map(repr, self)) or "none"
        raise InvalidArgumentError(f"the model has no {self._role} {name!r}; it has {known}")


def _hand_over(value: Any, target: Array | Tensor | None, as_tensor: bool) -> Any:
    """An output of a run to tensors, in the form that the caller asked for."""
    if value is None or (target is None and as_tensor):
        return value
    if target is None:
        return value.numpy() if isinstance(value, Tensor) else [element.numpy() for element in value]
    if isinstance(target, Tensor):
        return _native.deliver("run", value.to(target.device), target)
    _native.copy_to(value, target)
    return target


def _check_mapping(what: str, value: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(value, (dict, Mapping)):  # The test for dict is much the faster.
        return value
    raise InvalidArgumentError(f"{what} must be a dict from names to arrays, not {type(value).__name__}")
