"""The engines to compare. To add a peer, derive from Engine and list it in ENGINES."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import numpy as np
from cases import Arrays

Runner = Callable[[Arrays], Arrays]


def port_names(model: Path) -> list[list[str]]:
    """Of an ONNX file's inputs, and of its outputs."""
    graph = importlib.import_module("onnx").load(model, load_external_data=False).graph
    return [[port.name for port in ports] for ports in (graph.input, graph.output)]


class Engine(ABC):
    """Making one imports its library, so that a process holds only the engine that it measures."""

    module_name: str

    def __init__(self, device: str = "") -> None:
        """Those that run on a GPU take its name."""
        self.device = device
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


class StridaVulkan(Strida):
    backend = "vulkan"

    def load(self, model: Path, threads: int) -> Runner:
        index = next(d["index"] for d in self.module.devices()[self.backend]["devices"] if d["name"] == self.device)
        run: Runner = self.module.Session(model, self.backend, threads, device=index, strict=True).run
        return run


class StridaOpenCl(StridaVulkan):
    backend = "opencl"


class OnnxRuntime(Engine):
    module_name = "onnxruntime"

    def __init__(self, device: str = "") -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        super().__init__(device)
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
        target.with_suffix(".json").write_text(json.dumps(port_names(model)))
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


class NcnnVulkan(Engine):
    """With ncnn's default options, except that everything is float32."""

    module_name = "ncnn"
    NO_BATCH_AXIS = 233

    def convert(self, model: Path, scratch: Path) -> Path:
        package = importlib.util.find_spec("pnnx")  # Importing it would load PyTorch.
        if package is None or package.origin is None:
            raise RuntimeError("its converter, pnnx, is not installed")
        names, arrays = port_names(model), cases.load(model.with_name("inputs.npz"))
        shapes = [
            f"{list(x.shape)}{x.dtype.kind}{8 * x.itemsize}".replace(" ", "") for x in map(arrays.__getitem__, names[0])
        ]
        shutil.copy(model, scratch / "model.onnx")  # It writes beside its input.
        command = [
            str(Path(package.origin).with_name("pnnx")),
            "model.onnx",
            f"inputshape={','.join(shapes)}",
            "fp16=0",
        ]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
        target = scratch / "model.ncnn.param"
        if done.returncode != 0 or not target.exists():
            raise RuntimeError(f"pnnx cannot convert it: status {done.returncode}, {done.stderr.strip()[-200:]}")
        # Only the example that it writes tells which axis of each input and output it took for the batch.
        example = (scratch / "model_ncnn.py").read_text()
        axes = dict(re.findall(r"\b((?:in|out)\d+)\.numpy\(.*?batch_index=(\d+)", example))
        ports = [
            [(name, f"{prefix}{i}", int(axes.get(f"{prefix}{i}", self.NO_BATCH_AXIS))) for i, name in enumerate(side)]
            for prefix, side in zip(("in", "out"), names, strict=True)
        ]
        target.with_suffix(".json").write_text(json.dumps(ports))
        return target

    def load(self, model: Path, threads: int) -> Runner:
        ncnn, net = self.module, self._open(model, threads)
        input_ports, output_ports = json.loads(model.with_suffix(".json").read_text())

        def run(inputs: Arrays) -> Arrays:
            # It has no int64. Its Mats are views of these arrays, and the outputs are views of its Mats.
            arrays = {name: x.astype(np.int32) if x.dtype == np.int64 else x for name, x in inputs.items()}
            outputs = {}
            with net.create_extractor() as extractor:
                for name, blob, batch_axis in input_ports:
                    extractor.input(blob, ncnn.Mat(arrays[name], batch_index=batch_axis))
                for name, blob, batch_axis in output_ports:
                    status, mat = extractor.extract(blob)
                    if status != 0:
                        raise RuntimeError(f"the run failed with status {status}")
                    outputs[name] = mat.numpy(batch_index=batch_axis)
            return outputs

        return run

    def _open(self, model: Path, threads: int) -> Any:
        names = [self.module.get_gpu_info(i).device_name() for i in range(self.module.get_gpu_count())]
        if self.device not in names:
            raise RuntimeError(f"it has no device called {self.device!r}, only {names}")
        net = self.module.Net()
        net.opt.use_vulkan_compute = True
        net.opt.num_threads = threads
        for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
            setattr(net.opt, f"use_{option}", False)
        net.set_vulkan_device(names.index(self.device))
        if net.load_param(str(model)) != 0 or net.load_model(str(model.with_suffix(".bin"))) != 0:
            raise RuntimeError("it cannot load what pnnx made; its message above names the layer")
        if not net.opt.use_vulkan_compute:
            raise RuntimeError("it turned Vulkan off for this model")
        return net


ENGINES: dict[str, type[Engine]] = {
    "strida": Strida,
    "onnxruntime": OnnxRuntime,
    "mnn": Mnn,
    "vulkan": StridaVulkan,
    "opencl": StridaOpenCl,
    "ncnn": NcnnVulkan,
}


def is_ours(engine: str) -> bool:
    return issubclass(ENGINES[engine], Strida)
