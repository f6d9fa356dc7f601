"""Whole uses of a model, beside ONNX Runtime. Each returns its problems, and prints how close the engines came."""

from __future__ import annotations

import json

import cases
import numpy as np
from cases import Arrays
from engines import OnnxRuntime, Strida

from published import catalogue, media
from published.media import Floats

PROBABILITY_TOLERANCE = 1e-3
SCORE_TOLERANCE = 0.01
LEAST_OVERLAP = 0.99
LEAST_SCORE = 0.5  # Of a detection.
SHORT_SIDE = 800  # As DETR's own preprocessing has it.
SUBJECTS = {
    "astronaut.png": "person",
    "camera.png": "person",
    "chelsea.png": "cat",
    "coffee.png": "cup",
    "motorcycle_left.png": "motorcycle",
}


def stream_speech() -> list[str]:
    """A minute through silero-vad. Our state is bound, and ONNX Runtime's is carried by hand."""
    model, (samples, spans) = catalogue.silero_file(), media.monologue(60)
    chunks, zeros = media.chunks(samples), np.zeros((2, 1, 128), np.float32)
    # Within a sentence, where the state matters most.
    reset_seconds = min(((start + end) / 2 for start, end in spans), key=lambda middle: abs(middle - 30))
    reset = round(reset_seconds / 60 * len(chunks))
    ours = Strida().module.Session(model, state={"state": "stateN"})
    theirs = OnnxRuntime().load(model, threads=1)

    state, worst, spoken = zeros, 0.0, 0
    for number, chunk in enumerate(chunks):
        inputs, start = {"input": chunk[None], "sr": np.array(media.RATE)}, {}
        if number in (0, reset):
            ours.reset_state()
            state, start = zeros, {"state": zeros}  # The model leaves its batch open, so the zeros must be given.
        got, expected = ours.run(inputs | start), theirs(inputs | {"state": state})
        state = expected["stateN"]
        error = abs(got["output"].item() - expected["output"].item())
        if not error <= PROBABILITY_TOLERANCE:
            return [f"chunk {number}: the probability is {got['output'].item()}, not {expected['output'].item()}"]
        if problem := cases.difference(ours.state("state"), state):
            return [f"chunk {number}: the state {problem}"]
        worst, spoken = max(worst, error), spoken + (expected["output"].item() > 0.5)
    print(f"     {len(chunks)} chunks, {spoken} with speech, reset at {reset}; probabilities within {worst:.1e}")
    return [] if 0.25 < spoken / len(chunks) < 0.9 else ["the sound does not have both speech and pauses"]


def overlaps(first: Floats, second: Floats) -> Floats:
    """The intersection over union of each pair of boxes, which are rows of a centre and a size."""
    low = np.maximum(first[:, :2] - first[:, 2:] / 2, second[:, :2] - second[:, 2:] / 2)
    high = np.minimum(first[:, :2] + first[:, 2:] / 2, second[:, :2] + second[:, 2:] / 2)
    shared = np.maximum(high - low, 0).prod(axis=1)
    return np.asarray(shared / (first[:, 2:].prod(axis=1) + second[:, 2:].prod(axis=1) - shared))


def class_scores(outputs: Arrays) -> Floats:
    """A row for each of DETR's queries, without the last class, which means no object."""
    odds = np.exp(outputs["logits"][0] - outputs["logits"][0].max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))[:, :-1]


def detect_objects(exporter: str) -> list[str]:
    """DETR on photographs. Whatever either engine detects, the other must see alike."""
    model = catalogue.exported_file(catalogue.DETR, exporter, "model")
    labels = json.loads(model.with_name("config.json").read_text())["id2label"]
    engines = Strida().load(model, threads=0), OnnxRuntime().load(model, threads=0)
    problems = []
    for name, subject in SUBJECTS.items():
        size = media.picture(name).size
        width, height = (side * SHORT_SIDE // min(size) for side in size)
        inputs = {"pixel_values": media.imagenet_pixels([name], height, width)}
        got, expected = (run(inputs) for run in engines)
        ours, theirs = class_scores(got), class_scores(expected)
        found = np.maximum(ours, theirs).max(axis=1) > LEAST_SCORE
        classes = [[labels[str(index)] for index in scores[found].argmax(axis=1)] for scores in (ours, theirs)]
        error = np.abs(ours - theirs).max()
        overlap = overlaps(got["pred_boxes"][0, found], expected["pred_boxes"][0, found]).min(initial=1)
        seen = f"{len(classes[0])} found ({', '.join(dict.fromkeys(classes[0]))})"
        print(f"     {name}: {seen}; scores within {error:.1e}, IoU at least {overlap:.5f}")
        demands = {
            f"no {subject} is found": subject in classes[0],
            f"the classes are {classes[0]}, not {classes[1]}": classes[0] == classes[1],
            f"a score is off by {error:.3g}": error <= SCORE_TOLERANCE,
            f"a box overlaps its twin by only {overlap:.3g}": overlap >= LEAST_OVERLAP,
        }
        problems += [f"{name}: {problem}" for problem, met in demands.items() if not met]
    return problems
