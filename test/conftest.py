"""Fixtures that all the pytest folders share."""

import functools
import itertools
import os
from pathlib import Path

import onnx
import onnx.parser
import pytest

import strida

ROOT = Path(__file__).resolve().parent.parent

# `./dev` names these. TensorFlow gets a process of its own, since it and the software GPU drivers each bring an LLVM.
collect_ignore = ["tensorflow", "torch"]

# Any message from Vulkan's validation layers then fails the run, here and in the processes that tests start.
os.environ["STRIDA_VULKAN_VALIDATE"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It starts when ONNX Runtime is imported, before any call could stop it.


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take long on software GPUs")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long")
    config.addinivalue_line("markers", "long_on_gpus: its cases on the GPU backends are long")
    config.addinivalue_line("markers", "large: needs several GiB of memory")
    config.addinivalue_line("markers", "minimum_limits: also runs with the least limits that the GPU APIs allow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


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
def hold_device(tmp_path_factory):
    """Returns a function that keeps a GPU backend's device open, so that later sessions share its pipelines.

    Without a driver it raises, and so a test fails and is never skipped.
    """
    path = tmp_path_factory.mktemp("held") / "model.onnx"
    text = '<ir_version: 9, opset_import: ["": 18]> g (float x) => (float y) { y = Neg(x) }'
    onnx.save(onnx.parser.parse_model(text), path)
    hold = functools.cache(lambda backend: strida.Session(path, backend))
    yield hold
    hold.cache_clear()


@pytest.fixture(params=["opencl", "vulkan"])
def gpu(request, hold_device):
    """The name of each GPU backend."""
    hold_device(request.param)
    return request.param


@pytest.fixture(scope="session")
def strida_command():
    """The path of the `strida` command: $STRIDA_COMMAND, or else the release build's."""
    path = Path(os.environ.get("STRIDA_COMMAND", ROOT / "build/release/strida")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing; build it, or set STRIDA_COMMAND")
    return path
