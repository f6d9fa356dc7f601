"""The peers' own quantisers. Each keeps its file for later runs."""

from __future__ import annotations

import importlib
import json
import logging
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from cases import Arrays
from engines import Mnn, port_names
from published.sources import drafted


def ort_tools() -> Any:
    tools = importlib.import_module("onnxruntime.quantization")
    logging.getLogger().setLevel(logging.ERROR)
    return tools


def ort_static(model: Path, target: Path, samples: Sequence[Arrays], form: str, method: str = "MinMax") -> Path:
    """Unsigned activations and signed weights for each channel, which its guide advises for x86."""
    if not target.exists():
        tools, remaining = ort_tools(), iter(samples)
        with drafted(target) as draft, redirect_stdout(sys.stderr):
            tools.quant_pre_process(model, draft.with_name("prepared.onnx"), skip_symbolic_shape=True)
            tools.quantize_static(
                draft.with_name("prepared.onnx"),
                draft,
                SimpleNamespace(get_next=lambda: next(remaining, None)),
                quant_format=tools.QuantFormat[form],
                per_channel=True,
                activation_type=tools.QuantType.QUInt8,
                weight_type=tools.QuantType.QInt8,
                calibrate_method=tools.CalibrationMethod[method],
            )
    return target


def ort_dynamic(model: Path, target: Path, fused: bool = False) -> Path:
    """With `fused`, after its optimiser for transformers."""
    if not target.exists():
        tools = ort_tools()
        with drafted(target) as draft:
            if fused:
                optimizer = importlib.import_module("onnxruntime.transformers.optimizer")
                optimizer.optimize_model(str(model), "bert").save_model_to_file(str(draft.with_name("fused.onnx")))
                model = draft.with_name("fused.onnx")
            tools.quantize_dynamic(
                model, draft, weight_type=tools.QuantType.QInt8, extra_options={"DefaultTensorType": 1}
            )
    return target


def mnn_weights(model: Path, target: Path) -> Path:
    """It quantises their inputs as it runs, if it is asked to save memory."""
    if not target.exists():
        with drafted(target) as draft:
            Mnn().convert(model, draft.parent, "--weightQuantBits=8").rename(draft)
            target.with_suffix(".json").write_text(json.dumps(port_names(model)))
    return target


def mnn_static(model: Path, target: Path, sample: Arrays) -> Path:
    if not target.exists():
        with drafted(target) as draft, tempfile.TemporaryDirectory() as scratch:
            inputs, outputs = port_names(model)
            folder = Path(scratch, "samples/input_0")
            folder.mkdir(parents=True)
            for name in inputs:
                np.savetxt(folder / f"{name}.txt", sample[name].ravel())
            ports = [{"name": name, "shape": list(sample[name].shape)} for name in inputs]
            (folder / "input.json").write_text(json.dumps({"inputs": ports, "outputs": outputs}))
            settings = {"path": f"{folder.parent}/", "input_type": "sequence", "feature_quantize_method": "KL"}
            Path(scratch, "settings.json").write_text(json.dumps(settings))
            plain = Mnn().convert(model, Path(scratch))
            importlib.import_module("_tools").mnnquant(["mnnquant", str(plain), str(draft), f"{scratch}/settings.json"])
            target.with_suffix(".json").write_text(json.dumps([inputs, outputs]))
    return target
