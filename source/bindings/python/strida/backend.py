"""Strida as an `onnx.backend`. It needs the onnx package, so `import strida` leaves it out.

import strida.backend
outputs = strida.backend.prepare(onnx.load("model.onnx")).run([array])
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.backend.base
import onnx.external_data_helper

from ._arguments import Path
from ._devices import devices
from ._errors import InvalidArgumentError, UnsupportedError
from ._session import Session

__all__ = ["Backend", "BackendRep", "prepare", "run_model", "run_node", "supports_device"]

_BACKENDS = {"CPU": "cpu", "OPENCL": "opencl", "VULKAN": "vulkan"}


class BackendRep(onnx.backend.base.BackendRep):
    """A prepared model. `session` is the Session that runs it."""

    def __init__(self, session: Session, output_names: Sequence[str]) -> None:
        self.session = session
        self._output_names = list(output_names)
        self._outputs: Any = onnx.backend.base.namedtupledict("Outputs", self._output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Returns the outputs, by position or by name. Other arguments are those of `Session.run`.

        `inputs` is a dict, one array, or a list in the model's order, which may leave out all those with defaults.
        """
        results = self.session.run(inputs if isinstance(inputs, Mapping) else self._name(inputs), **kwargs)
        outputs: tuple[Any, ...] = self._outputs(*(results.get(name) for name in self._output_names))
        return outputs

    def _name(self, inputs: Any) -> dict[str, Any]:
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        ports = self.session.inputs
        if len(values) != len(ports):
            ports = [port for port in ports if not port.has_default]
        names = [port.name for port in ports]
        if len(values) > len(names):
            raise InvalidArgumentError(f"{len(values)} inputs are given, but the model takes {names}")
        return dict(zip(names, values, strict=False))


class Backend(onnx.backend.base.Backend):
    """A device is "CPU", "OPENCL" or "VULKAN". A GPU's index may follow, as in "VULKAN:1"."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether this machine has it."""
        kind, _, index = device.upper().partition(":")
        if kind == "CPU" or kind not in _BACKENDS:
            return kind == "CPU" and index in ("", "0")
        return any(index in ("", str(found["index"])) for found in devices()[_BACKENDS[kind]]["devices"])

    @classmethod
    def prepare(cls, model: onnx.ModelProto | Path, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Takes a model, or the path of one. Other arguments are those of `Session`."""
        kind, _, index = device.upper().partition(":")
        if kind not in _BACKENDS or (kind == "CPU" and index not in ("", "0")):
            raise UnsupportedError(f"there is no device {device!r}; use one of {', '.join(_BACKENDS)}")
        options: dict[str, Any] = {"backend": _BACKENDS[kind], "device": None if kind == "CPU" else index or None}
        # ONNX's test runner hands its tolerances to the backend.
        options |= {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        if not isinstance(model, onnx.ModelProto):
            session = Session(model, **options)
            return BackendRep(session, [port.name for port in session.outputs])
        return BackendRep(_open(model, options), [output.name for output in model.graph.output])

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto | Path, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """Prepares a model and runs it once."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, at `opset_version` or else the newest, on an array or a list of them for each named input."""
        opsets = {node.domain: 1, "": kwargs.pop("opset_version", onnx.defs.onnx_opset_version())}
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise InvalidArgumentError(f"{len(values)} inputs are given, but the node takes {names}")
            inputs = dict(zip(names, values, strict=True))
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [_declare(name, value) for name, value in inputs.items()],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        imports = [onnx.helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        return cls.run_model(onnx.helper.make_model(graph, opset_imports=imports), inputs, device, **kwargs)


def _declare(name: str, value: Any) -> onnx.ValueInfoProto:
    is_sequence = isinstance(value, list) and all(isinstance(element, np.ndarray) for element in value)
    example = np.asarray((value[0] if value else np.float32(0)) if is_sequence else value)
    declare = onnx.helper.make_tensor_sequence_value_info if is_sequence else onnx.helper.make_tensor_value_info
    return declare(name, onnx.helper.np_dtype_to_tensor_dtype(example.dtype), None)


def _open(model: onnx.ModelProto, options: dict[str, Any]) -> Session:
    """The importer reads files. One that is mapped stays readable after its folder has gone."""
    if any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer)):
        raise InvalidArgumentError("the model's weights are in other files; pass its path, or load it with them")
    with tempfile.TemporaryDirectory(prefix="strida-") as folder:
        path = os.path.join(folder, "model.onnx")
        with open(path, "wb") as file:
            file.write(model.SerializeToString())
        return Session(path, **options)


prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
