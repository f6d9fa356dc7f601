"""Published models on real text and pictures, beside their float32 selves."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import cases
import numpy as np
from cases import Arrays
from engines import OnnxRuntime, Runner, Strida
from published import catalogue, media
from published.media import Floats
from published.sources import from_hub

from narrow import peers

CALIBRATION_PICTURES = ("astronaut.png", "rocket.jpg", "grass.png", "coins.png", "ihc.png", "motorcycle_left.png")
OTHER_PICTURES = ("chelsea.png", "coffee.png", "camera.png", "brick.png", "hubble_deep_field.jpg", "retina.jpg")


def embed(run: Runner, batch: Arrays) -> Floats:
    """The mean of each sentence's tokens, of length 1."""
    means = (run(batch)["last_hidden_state"] * batch["attention_mask"][..., None]).sum(1)
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


def sentences(arguments: argparse.Namespace) -> str:
    import strida

    model, published = (from_hub(catalogue.MINILM, f"onnx/{name}.onnx") for name in ("model", "model_quantized"))
    batch = catalogue.text_batch(from_hub(catalogue.MINILM, "tokenizer.json"), range(4, 68, 4))
    batch = {**batch, "token_type_ids": np.zeros_like(batch["input_ids"])}
    expected = embed(OnnxRuntime().load(model, 1), batch)

    def row(label: str, file: Path, run: Runner) -> list[str]:
        cosine = (embed(run, batch) * expected).sum(1).min()
        return [label, f"{file.stat().st_size / model.stat().st_size:.1%}", f"{cosine:.5f}"]

    rows = []
    for weights in ("fp16", "int8", "int4"):
        strida.convert(model, file := arguments.folder / f"sentences-{weights}.strida", weights)
        rows.append(row(f"--weights {weights}", file, Strida().load(file, 1)))
    rows.append(row("Its published int8 file", published, Strida().load(published, 1)))
    rows.append(row("That on ONNX Runtime", published, OnnxRuntime().load(published, 1)))
    return cases.markdown_table([catalogue.MINILM, "Size", "Least cosine with float32"], rows)


def crops(names: Sequence[str]) -> list[Arrays]:
    """Each whole picture, and its four corners."""
    images = []
    for image in map(media.picture, names):
        width, height = image.size
        boxes = [(x, y, x + 0.6 * width, y + 0.6 * height) for x in (0, 0.4 * width) for y in (0, 0.4 * height)]
        images += [image, *map(image.crop, boxes)]
    mean, deviation = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    return [{"pixel_values": media.pixels([image], 224, 224, mean, deviation)} for image in images]


def pictures(arguments: argparse.Namespace) -> str:
    import strida

    model, samples, tests = catalogue.export_resnet18(), crops(CALIBRATION_PICTURES), crops(OTHER_PICTURES)

    def logits(run: Runner) -> Floats:
        return np.concatenate([next(iter(run(test).values())) for test in tests])

    expected = logits(OnnxRuntime().load(model, 1))
    strida.convert(model, ours := arguments.folder / "resnet18.strida", calibrate=samples)
    found = {"strida": logits(Strida().load(ours, 1))}
    for method in ("MinMax", "Entropy", "Percentile"):
        theirs = peers.ort_static(model, arguments.folder / f"resnet18-{method}.onnx", samples, "QDQ", method)
        found[f"onnxruntime, {method}"] = logits(OnnxRuntime().load(theirs, 1))
    rows = [
        [
            label,
            f"{cases.relative_error(got, expected):.2%}",
            f"{np.abs(got - expected).max():.2f}",
            f"{np.count_nonzero(got.argmax(1) == expected.argmax(1))} of {len(tests)}",
        ]
        for label, got in found.items()
    ]
    return cases.markdown_table(["resnet18.a1_in1k at int8", "Error of the logits", "Largest", "The same class"], rows)
