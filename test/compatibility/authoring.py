"""What the cases are written with."""

import os
import zlib

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import strida

# By name: a function of the file to write and a scratch folder. It returns each step's inputs and expected outputs.
CASES = {}

_random = np.random.RandomState()


def seed(name):
    _random.seed(zlib.crc32(name.encode()))


def noise(*shape, low=-2.0, high=2.0):
    return np.float32(_random.uniform(low, high, shape))


def integers(dtype, *shape, low=0, high=100):
    return _random.randint(low, high, shape).astype(dtype)


def case(function):
    CASES[function.__name__] = function
    return function


def by_onnxruntime(model, inputs):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def by_specification(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


def declare(name, x, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), shape)


def to_array(value):
    """Python's floats are float32, and its integers int64."""
    array = np.asarray(value)
    return np.float32(array) if array.dtype == float and not hasattr(value, "dtype") else array


class Graph:
    """An ONNX model. A node's results are worked out as it is added, and those that nothing reads are outputs."""

    def __init__(self, opset, truth):
        self.opset, self.truth = opset, truth
        self.values, self.inputs, self.constants, self.nodes = {}, [], [], []

    def input(self, value, shape=None):
        name = f"x{len(self.inputs)}"
        x = self.values[name] = np.asarray(to_array(value))
        self.inputs.append(declare(name, x, shape or x.shape))
        return name

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.values[name] = np.asarray(to_array(value))
        self.constants.append(numpy_helper.from_array(self.values[name], name))
        return name

    def __call__(self, op, *operands, outputs=1, truth=None, **attributes):
        """An operand is a name, None, or the value of a constant."""
        inputs = [x if isinstance(x, str) else "" if x is None else self.constant(x) for x in operands]
        names = [f"{op}{len(self.nodes)}{'abcd'[i] * (outputs > 1)}" for i in range(outputs)]
        domain = "com.microsoft" if op.startswith("ms_") else None
        self.nodes.append(helper.make_node(op.removeprefix("ms_"), inputs, names, domain=domain, **attributes))
        given = {name: self.values[name] for name in inputs if name}
        fed = {name: x for name, x in given.items() if x.dtype.isbuiltin == 1}  # ONNX Runtime takes no small arrays.
        ports = [declare(name, x, x.shape) for name, x in fed.items()]
        constants = [numpy_helper.from_array(x, name) for name, x in given.items() if name not in fed]
        model = self._model(self.nodes[-1:], ports, [onnx.ValueInfoProto(name=name) for name in names], constants)
        self.values.update(zip(names, map(np.asarray, (truth or self.truth)(model, fed)), strict=True))
        return names if outputs > 1 else names[0]

    def both(self, op, *operands, **attributes):
        """With these attributes, and with their defaults, which are as much a part of the format."""
        self(op, *operands, **attributes)
        self(op, *operands, **{name: attributes[name] for name in ("outputs", "truth") if name in attributes})

    def _model(self, nodes, inputs, outputs, constants):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(nodes, "g", inputs, outputs, constants)
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def convert(self, target, scratch, **options):
        """Returns the inputs and the expected outputs."""
        read = {name for node in self.nodes for name in node.input}
        outputs = {name: self.values[name] for node in self.nodes for name in node.output if name not in read}
        ports = [declare(name, y, None) for name, y in outputs.items()]
        onnx.save(self._model(self.nodes, self.inputs, ports, self.constants), scratch / "model.onnx")
        strida.convert(scratch / "model.onnx", target, **options)
        return {port.name: self.values[port.name] for port in self.inputs}, outputs


def onnx_case(opset=23, truth=by_onnxruntime):
    """For a function that adds nodes to a Graph."""

    def register(build):
        def write(target, scratch):
            build(graph := Graph(opset, truth))
            return [graph.convert(target, scratch)]

        CASES[build.__name__] = write
        return build

    return register


def text_case(name, text, *steps, opset=18):
    """For a model in ONNX's text syntax. Each step is a function that gives the inputs."""

    def write(target, scratch):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {text}')
        onnx.save(model, scratch / "model.onnx")
        strida.convert(scratch / "model.onnx", target)
        names = [port.name for port in model.graph.output]
        inputs = [step() for step in steps]
        return [(x, dict(zip(names, by_onnxruntime(model, x), strict=True))) for x in inputs]

    CASES[name] = write
