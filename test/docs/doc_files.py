"""The files that the pages name, each made when a block first mentions it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from doc_pages import ROOT
from PIL import Image

import strida

# The brighter the picture, the more the last of the 1,000 classes wins. A white one gives it 999.
CLASSIFIER = """g (float[1, 3, 224, 224] image) => (float[1, 1000] logits) {
    pooled = GlobalAveragePool(image)
    flat = Flatten(pooled)
    logits = MatMul(flat, classes)
}"""
CLASSES = np.tile(np.arange(1000, dtype=np.float32) / 3, (3, 1))
RELU = "g (float[4] x) => (float[4] y) { y = Relu(x) }"

# NAME.onnx and NAME.strida both come from these.
MODELS = {
    "model": CLASSIFIER,
    "classifier": CLASSIFIER,
    "resnet": CLASSIFIER.replace("224, 224", "H, W"),
    "a": RELU,
    "b": RELU,
    "detector": """g (float[1, 256, 20, 20] image) => (float[1, 256, 20, 20] found) {
        features = Relu(image)
        boxes = Neg(features)
        scores = Sigmoid(features)
        found = Mul(boxes, scores)
    }""",
    "decoder": """g (int64[1, 1] token, float[1, 3, P, 64] past_k, float[1, 3, P, 64] past_v)
        => (float[1, 1, 1] logits, float[1, 3, Q, 64] present_k, float[1, 3, Q, 64] present_v) {
        number = Cast<to = 1>(token)
        shape = Constant<value_ints = [1, 3, 1, 64]>()
        row = Expand(number, shape)
        present_k = Concat<axis = 2>(past_k, row)
        present_v = Concat<axis = 2>(past_v, row)
        first = Constant<value_ints = [0]>()
        logits = Unsqueeze(number, first)
    }""",
}


def write_model(path, text):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18, "com.example": 1]> {text}')
    if "classes" in text:
        model.graph.initializer.append(onnx.numpy_helper.from_array(CLASSES, "classes"))
    source = path.with_name(".source.onnx") if path.suffix == ".strida" else path
    onnx.save(model, source)
    if source != path:
        strida.convert(source, path)


def picture(path):
    Image.new("RGB", (64, 48), "white").save(path)


def pictures(path):
    path.mkdir()
    for shade in (0, 100, 255):
        Image.new("RGB", (64, 48), (shade,) * 3).save(path / f"{shade}.png")


def from_tensorflow(path):
    source = ROOT / "test/docs/tensorflow_models" / path.name
    (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def timings(path):
    """Those of a page are all alike, so that none is slower than another."""
    saved = Path(".timings.json")
    if not saved.exists():
        write_model(Path("timed.strida"), RELU)
        subprocess.run(["strida", "bench", "timed.strida", "--runs", "2", "-o", saved], check=True)
    shutil.copy(saved, path)


def installed(path):
    (path / "share").mkdir(parents=True)
    for folder in ("lib", "share/java"):
        (path / folder).symlink_to(Path("build/release").resolve())


FILES = {
    **dict.fromkeys(["photo.jpg", "cat.jpg"], picture),
    **dict.fromkeys(["samples", "pictures"], pictures),
    **dict.fromkeys(["model.tflite", "meter.tflite", "frozen.pb", "saved_model"], from_tensorflow),
    **dict.fromkeys(["phone.json", "board.json", "old.json", "new.json"], timings),
    **dict.fromkeys(["0.npz", "1.npz", "2.npz"], lambda path: np.savez(path, x=np.ones(2, np.float32))),
    "sample.npz": lambda path: np.savez(path, image=np.ones((1, 3, 224, 224), np.float32)),
    "my-digits.png": lambda path: shutil.copy(ROOT / "examples/digits/sample.png", path),
    "digits.strida": lambda path: strida.convert(ROOT / "examples/digits/model.onnx", path),
    "PREFIX": installed,
}


def make_files(code):
    """In the current folder. What exists already stays, and what follows -o is left for the command to write."""
    for word in re.findall(r"[\w.-]+", re.sub(r" -o \S+", "", code)):
        path = Path(word)
        if path.exists():
            continue
        if word in FILES:
            FILES[word](path)
        elif path.suffix in (".onnx", ".strida") and path.stem in MODELS:
            write_model(path, MODELS[path.stem])
