"""ONNX Runtime is the outside truth for what an imported model computes."""

import numpy as np
import onnxruntime
import pytest

import strida

onnxruntime.disable_telemetry_events()


def assert_same(actual, expected, name):
    if isinstance(expected, list):
        assert len(actual) == len(expected), name
        for a, e in zip(actual, expected, strict=True):
            assert_same(a, e, name)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


@pytest.fixture
def convert_and_compare():
    """Returns a function that converts a model, checks it against ONNX Runtime and returns the new file's bytes.

    Inputs that are not given get seeded random values, so they need fixed shapes.
    """

    def run(path, **given):
        target = path.with_suffix(".strida")
        strida.convert(path, target)
        session = strida.Session(target, threads=1)
        random = np.random.default_rng(0)
        inputs = {
            port.name: np.asarray(random.normal(0, 2, port.shape), port.dtype)
            for port in session.inputs
            if port.name not in given and not port.has_default
        } | given

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        peer = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        actual = session.run(inputs)
        assert list(actual) == [output.name for output in peer.get_outputs()]
        for name, expected in zip(actual, peer.run(None, inputs), strict=True):
            assert_same(actual[name], expected, name)
        return target.read_bytes()

    return run
