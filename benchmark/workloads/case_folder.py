"""A case is a folder: model.onnx, inputs.npz and expected.npz (ONNX Runtime, unoptimised)."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnxruntime as ort


def record(folder: Path, inputs: dict[str, np.ndarray]) -> None:
    """Store the inputs beside folder/model.onnx, with the outputs that they must give."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = ort.InferenceSession(str(folder / "model.onnx"), options)
    names = [output.name for output in session.get_outputs()]
    expected = dict(zip(names, session.run(names, inputs), strict=True))
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    np.savez(folder / "expected.npz", allow_pickle=False, **expected)
    for name, value in list(expected.items())[:2]:
        print(f"{folder.name}: {name} {value.dtype}{list(value.shape)} std {value.std():.3g}")
