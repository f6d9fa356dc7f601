"""Kokoro-82M, whose waveform cannot be compared as it is: ONNX Runtime's own changes entirely with its optimisations.

The model magnifies rounding in two places. It takes the sine of a phase that grows beyond 10^4, and the angle of
spectral bins that hold nothing but rounding errors. So the graph is opened at a seam before each. The tensor there
becomes an output, and its readers get ONNX Runtime's value as an input. Every operator still runs, and is compared.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import numpy as np
from cases import Arrays
from engines import OnnxRuntime, Strida

from published import media, sources

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
SEAMS: dict[str, tuple[str, list[int | str]]] = {
    "phase": ("/decoder/decoder/generator/m_source/l_sin_gen/Transpose_3_output_0", [1, "samples", 9]),
    "spectrum": ("/decoder/decoder/generator/STFT_output_0", [1, "frames", 11, 2]),
}


def whole() -> Path:
    return sources.from_hub(REPOSITORY, "onnx/model.onnx")


def save_with_outputs(target: Path, open_seams: bool) -> None:
    import onnx

    model = onnx.load(whole())
    graph = model.graph
    for name, (tensor, shape) in SEAMS.items():
        if open_seams:
            graph.input.append(onnx.helper.make_tensor_value_info(f"given_{name}", onnx.TensorProto.FLOAT, shape))
            for node in graph.node:
                node.input[:] = [f"given_{name}" if read == tensor else read for read in node.input]
        graph.node.append(onnx.helper.make_node("Identity", [tensor], [name]))
        graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    onnx.save(model, target)


def with_seams() -> Path:
    model = sources.FOLDER / "exports" / "Kokoro-82M-seams.onnx"
    if not model.exists():
        with sources.drafted(model) as draft:
            save_with_outputs(draft, open_seams=True)
    return model


def inputs(sentence: int) -> Arrays:
    """The style is made up, so that no voice file is needed. The sound is then not speech."""
    tokenizer = json.loads(sources.from_hub(REPOSITORY, "tokenizer.json").read_text(encoding="utf-8"))
    return {
        "input_ids": np.array([[tokenizer["model"]["vocab"][symbol] for symbol in f"${media.PHONEMES[sentence]}$"]]),
        "style": 0.1 * np.random.default_rng(0).standard_normal((1, 256), np.float32),
        "speed": np.ones(1, np.float32),
    }


def feeds(model: Path) -> dict[str, Arrays]:
    with tempfile.TemporaryDirectory(dir=model.parent) as scratch:
        save_with_outputs(closed := Path(scratch) / "model.onnx", open_seams=False)
        run = OnnxRuntime().load(closed, threads=1)

    def with_given(own: Arrays) -> Arrays:
        outputs = run(own)
        return {**own, **{f"given_{name}": outputs[name] for name in SEAMS}}

    return {f"{own['input_ids'].size} phonemes": with_given(own) for own in (inputs(2), inputs(1))}


def check_whole() -> list[str]:
    """The file as it is published must give a finite sound of the right length."""
    got, expected = (engine.load(whole(), threads=0)(inputs(1))["waveform"] for engine in (Strida(), OnnxRuntime()))
    if got.shape != expected.shape:
        return [f"the waveform has the shape {got.shape}, not {expected.shape}"]
    return [] if np.isfinite(got).all() and got.any() else ["the waveform is silent, or has NaN or infinity"]
