"""The engines to compare. To add a peer, derive from Engine and list it in ENGINES."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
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
    converter_package = ""  # If the converter does not come with the module.

    def __init__(self, device: str = "") -> None:
        """Those that run on a GPU take its name."""
        self.device = device
        self.module = importlib.import_module(self.module_name)

    def version(self) -> str:
        version = str(self.module.__version__)
        if self.converter_package:
            version += f" ({self.converter_package} {importlib.metadata.version(self.converter_package)})"
        return version

    def convert(self, model: Path, scratch: Path) -> Path:
        """Returns the file that a user of this engine would ship."""
        return model

    @abstractmethod
    def load(self, model: Path, threads: int) -> Runner: ...


class Strida(Engine):
    module_name = "strida"
    source = "model.onnx"  # In the workload's folder.

    def convert(self, model: Path, scratch: Path) -> Path:
        target = scratch / f"{self.source}.strida"
        self.module.convert(model.with_name(self.source), target)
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


class StridaFromTflite(Strida):
    source = "model.tflite"


class StridaFromGraphDef(Strida):
    source = "model.pb"


class StridaFromSavedModel(Strida):
    source = "saved"


class StridaChannelsFirst(Strida):
    """From an ONNX file whose images are laid out as usual there. The workload's are transposed once, untimed."""

    def load(self, model: Path, threads: int) -> Runner:
        run = super().load(model, threads)
        moved: dict[str, Any] = {}

        def run_moved(inputs: Arrays) -> Arrays:
            if not moved:
                moved.update({name: np.ascontiguousarray(x.transpose(0, 3, 1, 2)) for name, x in inputs.items()})
            return run(moved)

        return run_moved


class LiteRt(Engine):
    """With XNNPACK, which is its default."""

    module_name = "ai_edge_litert.interpreter"

    def version(self) -> str:
        return importlib.metadata.version("ai-edge-litert")

    def convert(self, model: Path, scratch: Path) -> Path:
        return Path(shutil.copy(model.with_name("model.tflite"), scratch))

    def load(self, model: Path, threads: int) -> Runner:
        interpreter = self.module.Interpreter(str(model), num_threads=threads)
        ports = interpreter
        if interpreter.get_signature_list():
            # A signature's runner would check shapes and allocate in every run, so it only gives the names.
            ports = interpreter.get_signature_runner()
        input_indices, output_indices = (
            {name: tensor["index"] for name, tensor in side.items()}
            if isinstance(side, dict)
            else {tensor["name"].removesuffix(":0"): tensor["index"] for tensor in side}
            for side in (ports.get_input_details(), ports.get_output_details())
        )
        del ports  # It refuses to run while anything else refers to it.
        interpreter.allocate_tensors()

        def run(inputs: Arrays) -> Arrays:
            for name, index in input_indices.items():
                interpreter.set_tensor(index, inputs[name])
            interpreter.invoke()
            return {name: interpreter.get_tensor(index) for name, index in output_indices.items()}

        return run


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
    memory = "normal"

    def version(self) -> str:
        return str(self.module.version())

    def convert(self, model: Path, scratch: Path, *flags: str) -> Path:
        target = scratch / "model.mnn"
        arguments = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(target), "--keepInputFormat=1"]
        arguments.append("--optimizePrefer=2")  # For speed. --transformerFuse makes minilm disagree.
        importlib.import_module("_tools").mnnconvert(["mnnconvert", *arguments, *flags])
        if not target.exists():
            raise RuntimeError("its converter wrote no model")
        # The Module API asks for the names, and does not tell them.
        target.with_suffix(".json").write_text(json.dumps(port_names(model)))
        return target

    def load(self, model: Path, threads: int) -> Runner:
        expr, nn = self.module.expr, self.module.nn
        input_names, output_names = json.loads(model.with_suffix(".json").read_text())
        settings = {"backend": "CPU", "precision": "high", "memory": self.memory, "numThread": threads}
        self.runtime = nn.create_runtime_manager((settings,))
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


class MnnLowMemory(Mnn):
    """It then multiplies quantised weights in integers."""

    memory = "low"


class Ncnn(Engine):
    """On Vulkan if it is given a device. Its defaults, which stay, turn on Winograd, sgemm and packed layouts."""

    module_name = "ncnn"
    converter_package = "pnnx"
    NO_BATCH_AXIS = 233

    def convert(self, model: Path, scratch: Path) -> Path:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:  # pnnx also leaves several copies of the weights.
            made = self._run_pnnx(model, Path(folder))
            for file in Path(folder).glob("model.ncnn.*"):
                if file.suffix in (".param", ".bin", ".json"):
                    file.rename(scratch / file.name)
        return scratch / made.name

    def _run_pnnx(self, model: Path, scratch: Path) -> Path:
        package = importlib.util.find_spec("pnnx")  # Importing it would load PyTorch.
        if package is None or package.origin is None:
            raise RuntimeError("its converter, pnnx, is not installed")
        names, arrays = port_names(model), cases.load(model.with_name("inputs.npz"))
        shapes = [
            f"{list(x.shape)}{x.dtype.kind}{8 * x.itemsize}".replace(" ", "") for x in map(arrays.__getitem__, names[0])
        ]
        for file in model.parent.glob("model.onnx*"):  # It writes beside its input.
            shutil.copy(file, scratch)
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
        net = self.module.Net()
        net.opt.use_vulkan_compute = bool(self.device)
        net.opt.num_threads = threads
        for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
            setattr(net.opt, f"use_{option}", False)
        if self.device:
            net.set_vulkan_device(self._device_index())
        if net.load_param(str(model)) != 0 or net.load_model(str(model.with_suffix(".bin"))) != 0:
            raise RuntimeError(f"it cannot load what pnnx made{self._foreign_layers(model)}")
        if self.device and not net.opt.use_vulkan_compute:
            raise RuntimeError("it turned Vulkan off for this model")
        return net

    def _device_index(self) -> int:
        names = [self.module.get_gpu_info(i).device_name() for i in range(self.module.get_gpu_count())]
        if self.device not in names:
            raise RuntimeError(f"it has no device called {self.device!r}, only {names}")
        return names.index(self.device)

    @staticmethod
    def _foreign_layers(model: Path) -> str:
        """pnnx leaves what it cannot translate under a qualified name, such as torch.where."""
        layers = sorted(set(re.findall(r"^\w+(?:\.|::)\S+", model.read_text(), re.MULTILINE)))
        return f", which has the layers {', '.join(layers)}" if layers else ""


class OpenVino(Engine):
    module_name = "openvino"

    def __init__(self, device: str = "") -> None:
        # Its converter, which it imports, reports usage over the network if this can be imported.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        super().__init__(device)
        self.core = self.module.Core()
        self.core.get_versions("CPU")  # Loads the plugin's library, which counts among the imports.

    def version(self) -> str:
        return super().version().partition("-")[0]

    def convert(self, model: Path, scratch: Path) -> Path:
        graph, target = self.core.read_model(model), scratch / "model.xml"
        graph.reshape({name: list(x.shape) for name, x in cases.load(model.with_name("inputs.npz")).items()})
        self.module.save_model(graph, target, compress_to_fp16=False)
        return target

    def load(self, model: Path, threads: int) -> Runner:
        # Left alone, it computes in bfloat16 where the CPU can.
        config = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        compiled = self.core.compile_model(model, "CPU", config)
        request = compiled.create_infer_request()
        names = [output.get_names() for output in compiled.outputs]

        def run(inputs: Arrays) -> Arrays:
            outputs = request.infer(inputs, share_inputs=True, share_outputs=True).values()
            return {name: output for aliases, output in zip(names, outputs, strict=True) for name in aliases}

        return run


ENGINES: dict[str, type[Engine]] = {
    "strida": Strida,
    "onnxruntime": OnnxRuntime,
    "mnn": Mnn,
    "mnn_low_memory": MnnLowMemory,
    "vulkan": StridaVulkan,
    "opencl": StridaOpenCl,
    "ncnn": Ncnn,
    "openvino": OpenVino,
    "litert": LiteRt,
    "tflite": StridaFromTflite,
    "graphdef": StridaFromGraphDef,
    "savedmodel": StridaFromSavedModel,
    "onnx": StridaChannelsFirst,
}


def is_ours(engine: str) -> bool:
    return issubclass(ENGINES[engine], Strida)
