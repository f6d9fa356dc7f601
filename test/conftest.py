"""Fixtures that all the pytest folders share."""

import itertools
import os
from pathlib import Path

import onnx
import onnx.parser
import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def onnx_model(tmp_path):
    """Returns a function that saves a model in ONNX's text syntax, or a ModelProto, and returns the file's path.

    Text with no header gets one for `opset`: onnx_model("g (float[N] x) => (float[N] y) { y = Relu(x) }").
    """
    numbers = itertools.count()

    def save(model, opset=18):
        if isinstance(model, str):
            header = "" if model.lstrip().startswith("<") else f'<ir_version: 9, opset_import: ["": {opset}]>\n'
            model = onnx.parser.parse_model(header + model)
        path = tmp_path / f"model_{next(numbers)}.onnx"
        onnx.save(model, path)
        return path

    return save


@pytest.fixture(scope="session")
def strida_command():
    """The path of the `strida` command: $STRIDA_COMMAND, or else the release build's."""
    path = Path(os.environ.get("STRIDA_COMMAND", ROOT / "build/release/strida")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing; build it, or set STRIDA_COMMAND")
    return path
