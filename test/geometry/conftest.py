"""Every test in this folder runs on every backend."""

import pytest
from gpu_session import GpuSession

import strida

HOSTS = ["cpu", "reference"]
GPUS = ["opencl", "vulkan"]


def pytest_generate_tests(metafunc):
    if "load" not in metafunc.fixturenames:
        return
    marked = metafunc.definition.get_closest_marker
    gpus = GPUS + ([f"{name}-minimum" for name in GPUS] if marked("minimum_limits") else [])
    marks = [pytest.mark.long] if marked("long_on_gpus") else []
    metafunc.parametrize("load", HOSTS + [pytest.param(name, marks=marks) for name in gpus], indirect=True)


@pytest.fixture
def load(request, onnx_model, hold_device, monkeypatch):
    """Returns a function that opens a Session on a ModelProto or on ONNX text."""
    backend, _, limits = request.param.partition("-")
    if backend in GPUS:
        hold_device(backend)
    if limits:
        monkeypatch.setenv("STRIDA_GPU_LIMITS", limits)
    session = GpuSession if backend in GPUS else strida.Session
    return lambda model, **options: session(onnx_model(model), backend=backend, threads=2, **options)


@pytest.fixture
def run(load):
    """Returns a function that runs a Model once, and gives its outputs in order."""

    def run_model(model, **options):
        outputs = load(model.proto(), **options).run(model.feeds)
        return [outputs[name] for name in model.outputs]

    return run_model
