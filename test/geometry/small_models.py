"""Building small ONNX models from arrays, and comparing their results."""

import contextlib
import itertools

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

onnxruntime.disable_telemetry_events()


class Model:
    """A graph under construction, with the arrays to feed it."""

    def __init__(self, opset=23, prefix="v"):
        self.opset = opset
        self.nodes, self.constants, self.outputs, self.feeds = [], [], [], {}
        self._names = (f"{prefix}{i}" for i in itertools.count())

    def input(self, array):
        name = next(self._names)
        self.feeds[name] = np.array(array, order="C")
        return name

    def op(self, op_type, *inputs, outputs=1, **attributes):
        """Adds a node. An input is a name, None to leave it out, or else a constant."""
        names = [next(self._names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(op_type, [self._name(x) for x in inputs], names, **attributes))
        self.outputs = names
        return names[0] if outputs == 1 else names

    def graph(self, inputs):
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        return helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)

    def proto(self):
        inputs = [declare(name, x.dtype, [None] * x.ndim) for name, x in self.feeds.items()]
        return helper.make_model(self.graph(inputs), opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def __str__(self):
        feeds = {name: f"{x.dtype}{list(x.shape)}" for name, x in self.feeds.items()}
        return f"{onnx.printer.to_text(self.proto())}\n{feeds}"

    def _name(self, x):
        if x is None or isinstance(x, str):
            return x or ""
        self.constants.append(numpy_helper.from_array(i64(x) if isinstance(x, list | int) else x, next(self._names)))
        return self.constants[-1].name


def single(op_type, *inputs, opset=23, **attributes):
    """A model of one node. Arrays are fed when it runs; lists and ints are int64 constants."""
    model = Model(opset)
    model.op(op_type, *(model.input(x) if isinstance(x, np.ndarray | np.generic) else x for x in inputs), **attributes)
    return model


def type_number(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declare(name, dtype, shape):
    return helper.make_tensor_value_info(name, type_number(dtype), shape)


def declare_list(name, dtype):
    return helper.make_tensor_sequence_value_info(name, type_number(dtype), None)


def by_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.proto().SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, model.feeds)


def by_specification(model):
    return ReferenceEvaluator(model.proto()).run(None, model.feeds)


def i64(values):
    return np.array(values, np.int64)


def ramp(*shape, dtype=np.float32):
    return np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def noise(rng, shape, dtype=np.float32):
    """Normal floats, or integers from -9 to 9, wrapped into an unsigned type."""
    if np.issubdtype(dtype, np.floating):
        return np.asarray(rng.standard_normal(shape), dtype)
    return np.asarray(rng.integers(0, 2, shape) if dtype == np.bool_ else rng.integers(-9, 10, shape)).astype(dtype)


def ints(rng, low, high, count):
    """A list of numbers from low to high, inclusive."""
    return rng.integers(low, np.add(high, 1), count).tolist()


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


@contextlib.contextmanager
def replaying(seed, model):
    """Makes a failure print the problem."""
    try:
        yield
    except Exception as error:
        raise AssertionError(f"seed {seed}:\n{model}\n{error}") from error


def sweep(count):
    """Yields each seed with its generator."""
    return ((seed, np.random.default_rng(seed)) for seed in range(count))


def assert_same(actual, expected, rtol=0.0, atol=0.0):
    """Compares types, shapes and elements, of arrays or of lists of them. Only floats get the tolerance."""
    if expected is None:
        assert actual is None
        return
    if isinstance(expected, list):
        assert isinstance(actual, list)
        assert len(actual) == len(expected)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rtol, atol)
        return
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if "float" in expected.dtype.name:
        if not np.issubdtype(expected.dtype, np.floating):  # NumPy cannot compare the small types within a tolerance.
            actual, expected = actual.astype(np.float32), expected.astype(np.float32)
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_close(actual, expected):
    assert_same(actual, expected, rtol=1e-4, atol=2e-5)
