"""The engines to compare. To add a peer, derive from Engine and list it in ENGINES."""

from __future__ import annotations

import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import Arrays

Runner = Callable[[Arrays], Arrays]


class Engine(ABC):
    """Making one imports its library, so that a process holds only the engine that it measures."""

    module_name: str

    def __init__(self) -> None:
        self.module = importlib.import_module(self.module_name)

    def version(self) -> str:
        return str(self.module.__version__)

    def convert(self, model: Path, scratch: Path) -> Path:
        """Returns the file that a user of this engine would ship."""
        return model

    @abstractmethod
    def load(self, model: Path, threads: int) -> Runner: ...


class Strida(Engine):
    module_name = "strida"

    def convert(self, model: Path, scratch: Path) -> Path:
        target = scratch / "model.strida"
        self.module.convert(model, target)
        return target

    def load(self, model: Path, threads: int) -> Runner:
        run: Runner = self.module.Session(model, threads=threads).run
        return run


class OnnxRuntime(Engine):
    module_name = "onnxruntime"

    def __init__(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        super().__init__()
        self.module.disable_telemetry_events()

    def load(self, model: Path, threads: int) -> Runner:
        options = self.module.SessionOptions()
        options.graph_optimization_level = self.module.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.execution_mode = self.module.ExecutionMode.ORT_SEQUENTIAL
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "1")
        options.log_severity_level = 3
        session = self.module.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


class Mnn(Engine):
    """Never import MNN.tools: its wrapper of the converter reports usage over the network."""

    module_name = "MNN"

    def version(self) -> str:
        return str(self.module.version())

    def convert(self, model: Path, scratch: Path) -> Path:
        target = scratch / "model.mnn"
        arguments = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(target), "--keepInputFormat=1"]
        importlib.import_module("_tools").mnnconvert(["mnnconvert", *arguments])
        if not target.exists():
            raise RuntimeError("its converter wrote no model")
        # The Module API asks for the names, and does not tell them.
        graph = importlib.import_module("onnx").load(model, load_external_data=False).graph
        names = [[port.name for port in ports] for ports in (graph.input, graph.output)]
        target.with_suffix(".json").write_text(json.dumps(names))
        return target

    def load(self, model: Path, threads: int) -> Runner:
        expr, nn = self.module.expr, self.module.nn
        input_names, output_names = json.loads(model.with_suffix(".json").read_text())
        self.runtime = nn.create_runtime_manager(({"backend": "CPU", "precision": "high", "numThread": threads},))
        module = nn.load_module_from_file(
            str(model), input_names, output_names, runtime_manager=self.runtime, rearrange=True
        )

        def to_variable(array: Any) -> Any:
            if array.dtype.kind == "f":
                return expr.const(array, array.shape, expr.NCHW, expr.float)
            return expr.const(array.astype(np.int32), array.shape, expr.NCHW, expr.int)  # It has no int64.

        def run(inputs: Arrays) -> Arrays:
            outputs = module.forward([to_variable(inputs[name]) for name in input_names])
            if len(outputs) != len(output_names):
                raise RuntimeError("the run gave no outputs")
            # read() gives views of these, so they must live until the next run. A copy would count against MNN.
            self.outputs = [expr.convert(output, expr.NCHW) for output in outputs]
            return {name: output.read() for name, output in zip(output_names, self.outputs, strict=True)}

        return run


ENGINES: dict[str, type[Engine]] = {"strida": Strida, "onnxruntime": OnnxRuntime, "mnn": Mnn}
