"""Writes a function in each format, and runs it in TensorFlow and LiteRT, which are the outside truth."""

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import strida

tf.autograph.set_verbosity(0)
tf.get_logger().setLevel("ERROR")

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if not name.startswith("_")}
_random = np.random.default_rng(0)


def reseed():
    global _random
    _random = np.random.default_rng(0)


def noise(*shape, low=-2.0, high=2.0):
    return _random.uniform(low, high, shape).astype(np.float32)


def integers(*shape, low=-9, high=9):
    return _random.integers(low, high, shape, np.int32)


def named(arrays):
    return {f"x{i}": np.asarray(array) for i, array in enumerate(arrays)}


def assert_agree(actual, expected, tolerance=1e-5):
    """Floats may differ by `tolerance` of the largest finite one."""
    assert sorted(actual) == sorted(expected)
    for name, wanted in expected.items():
        wanted = np.asarray(wanted)
        assert (actual[name].dtype, actual[name].shape) == (wanted.dtype, wanted.shape), name
        if wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted) & (np.abs(wanted) < 1e38)]).max(initial=0)
            np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=tolerance * largest, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)


def run(path, inputs, **options):
    return strida.Session(path, threads=1, **options).run(inputs)


class Traced(tf.Module):
    """A function of x0, x1, ... that returns y0, y1, ... Each input may be given a shape, with None for any size."""

    def __init__(self, function, examples, shapes=None, keep=None):
        super().__init__()
        self.keep = keep
        examples = named(examples)
        shapes = shapes or [array.shape for array in examples.values()]
        specs = [tf.TensorSpec(s, a.dtype, name) for (name, a), s in zip(examples.items(), shapes, strict=True)]

        def call(*inputs):
            return {f"y{i}": tf.identity(y, name=f"y{i}") for i, y in enumerate(tf.nest.flatten(function(*inputs)))}

        self.call = tf.function(call, input_signature=specs, autograph=False)
        self.concrete = self.call.get_concrete_function()

    def expect(self, inputs):
        return {name: y.numpy() for name, y in self.call(*inputs.values()).items()}

    def saved_model(self, folder):
        tf.saved_model.save(self, str(folder / "saved"), signatures=self.concrete)
        return folder / "saved"

    def graph_def(self, folder, frames=False):
        """With `frames`, its loops and branches are those of version 1."""
        if frames or self.concrete.captured_inputs:
            graph = convert_variables_to_constants_v2(self.concrete, lower_control_flow=frames).graph.as_graph_def()
        else:
            graph = self.concrete.graph.as_graph_def()
        # A function ends in further Identities, with names of TensorFlow's choice.
        results = [f"y{i}" for i in range(len(self.concrete.outputs))]
        return save_graph(folder, tf.compat.v1.graph_util.extract_sub_graph(graph, results))

    def tflite(self, folder, flex=False, **settings):
        if isinstance(self.keep, keras.Model):  # The other way would lose the values of its variables.
            archive = keras.export.ExportArchive()
            archive.track(self.keep)
            archive.add_endpoint("serving_default", self.call, self.call.input_signature)
            archive.write_out(str(folder / "archive"), verbose=False)
            converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "archive"))
        else:
            converter = tf.lite.TFLiteConverter.from_concrete_functions([self.concrete], self)
        if flex:
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
            converter._experimental_lower_tensor_list_ops = False
        for name, value in settings.items():
            setattr(converter.target_spec if name.startswith("supported") else converter, name, value)
        (folder / "model.tflite").write_bytes(converter.convert())
        return folder / "model.tflite"


def save_graph(folder, graph):
    (folder / "graph.pb").write_bytes(graph.SerializeToString())
    return folder / "graph.pb"


class LiteRT:
    """With its plain kernels unless `xnnpack`, which takes some shortcuts. Variables last from run to run."""

    def __init__(self, path, xnnpack=False):
        kernels = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
        self.interpreter.allocate_tensors()

    def run(self, inputs, signature=None):
        interpreter = self.interpreter
        if interpreter.get_signature_list():
            return interpreter.get_signature_runner(signature)(**inputs)
        for tensor in interpreter.get_input_details():
            interpreter.set_tensor(tensor["index"], inputs[tensor["name"].removesuffix(":0")])
        interpreter.invoke()
        outputs = interpreter.get_output_details()
        return {tensor["name"].removesuffix(":0"): interpreter.get_tensor(tensor["index"]) for tensor in outputs}


def operators_in(path):
    """The types in a GraphDef, a SavedModel or a TFLite file, and in their functions."""
    if path.suffix == ".tflite":
        codes = schema.ModelT.InitFromPackedBuf(path.read_bytes()).operatorCodes
        return {
            c.customCode.decode() if c.customCode else BUILTINS[max(c.builtinCode, c.deprecatedBuiltinCode)]
            for c in codes
        }
    if path.is_dir():
        from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

        graph = SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    else:
        graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    return {node.op for nodes in [graph.node, *(f.node_def for f in graph.library.function)] for node in nodes}
