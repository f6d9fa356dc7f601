"""The engines to compare. To add a peer, derive from Engine and list it in ENGINES."""

from __future__ import annotations

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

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


ENGINES: dict[str, type[Engine]] = {"strida": Strida, "onnxruntime": OnnxRuntime}
