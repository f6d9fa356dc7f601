"""Every test in this folder runs on every host backend."""

import pytest

import strida


@pytest.fixture(params=["cpu", "reference"])
def load(request, onnx_model):
    """Returns a function that opens a Session on a ModelProto or on ONNX text."""
    return lambda model, **options: strida.Session(onnx_model(model), backend=request.param, threads=2, **options)


@pytest.fixture
def run(load):
    """Returns a function that runs a Model once, and gives its outputs in order."""

    def run_model(model, **options):
        outputs = load(model.proto(), **options).run(model.feeds)
        return [outputs[name] for name in model.outputs]

    return run_model
