"""The cases that are compressed, traced or joined, have a custom operator, or come from TensorFlow."""

import sys

import frozen
import numpy as np
import onnx
from authoring import CASES, Graph, by_onnxruntime, by_specification, case, noise
from onnx import helper, numpy_helper

import strida


def as_stored(path, inputs):
    """What onnx.reference makes of a file's nodes and constants, and so of the weights as they were rounded."""
    _, model, weights = frozen.decode(path)
    stored, g = model["graph"], Graph(25, by_specification)
    values = {i: inputs[stored["values"][i]["name"]] for i in stored["inputs"]}
    for i, value in enumerate(stored["values"]):
        if tensor := value.get("constant"):
            block = model["blocks"][tensor.get("block", 0)]
            data = weights[block["offset"] :][: block["size"]]
            values[i] = numpy_helper.to_array(helper.make_tensor("", tensor["type"], tensor["shape"], data, raw=True))
    for node in stored["nodes"]:
        operands = [values.get(i) for i in node["inputs"]]
        attributes = {a["name"]: a["value"].get("value", a["value"].get("values")) for a in node["attributes"]}
        if attributes.pop("nibbles", None):
            pairs, axis = operands[0], attributes.get("axis", [1])[0] % operands[0].ndim
            shape = [*pairs.shape[:axis], -1, *pairs.shape[axis + 1 :]]
            operands[0] = np.stack([pairs & 15, pairs >> 4], axis + 1).reshape(shape)
            operands[2] = np.broadcast_to(operands[2], operands[1].shape)
        for name, declared in onnx.defs.get_schema(node["op"]).attributes.items():
            if name in attributes and declared.type.name in ("INT", "FLOAT"):
                (attributes[name],) = attributes[name]
        values[node["outputs"][0]] = g.values[g(node["op"], *operands, **attributes)]
    return {stored["values"][i]["name"]: values[i] for i in stored["outputs"]}


def compressed(name, calibrate=False, **options):
    def write(target, scratch):
        g = Graph(21, by_onnxruntime)
        rows, image = g.input(noise(3, 32)), g.input(noise(1, 8, 2, 3))
        g("Gemm", g("Relu", g("MatMul", rows, noise(32, 16))), noise(16, 16), noise(16), transB=1)
        g("ConvTranspose", g("Relu", g("Conv", image, noise(16, 8, 2, 2), noise(16))), noise(16, 16, 1, 2))
        g("Gather", noise(8, 32), g.input([5, 0]))
        samples = [{port.name: g.values[port.name] for port in g.inputs}] if calibrate else None
        inputs, _ = g.convert(target, scratch, calibrate=samples, **options)
        return [(inputs, as_stored(target, inputs))]

    CASES[name] = write


compressed("weights_fp16", weights="fp16")
compressed("weights_int8", weights="int8")
compressed("weights_int8_blocks", weights="int8", block_size=8)
compressed("weights_int4", weights="int4", block_size=16)
compressed("weights_int4_channels", weights="int4", block_size="channel")
compressed("calibrated", calibrate=True)


@case
def traced(target, scratch):
    def edit(x):
        y = x * 2
        y[1:, ::2] = x[:2, 1:3]
        y.diagonal()[...] += 1
        return {"edited": y, "windows": y.as_strided((3, 2), (2, 3), 1)}

    x = noise(3, 4)
    strida.trace(edit, x).save(target)
    y = x * 2
    y[1:, ::2] = x[:2, 1:3]
    y[range(3), range(3)] += 1
    return [({"x": x}, {"edited": y, "windows": y.ravel()[[[1, 4], [3, 6], [5, 8]]]})]


@case
def joined(target, scratch):
    g, x = Graph(21, by_onnxruntime), noise(2, 3)
    g("Relu", g.input(x, ["rows", 3]))
    g.convert(scratch / "first.strida", scratch)
    strida.join(scratch / "first.strida", strida.trace(lambda y: y.sum(0), x)).save(target)
    return [({"x0": x}, {"output": np.maximum(x, 0).sum(0)})]


@case
def joined_without_a_type(target, scratch):
    text = '<ir_version: 9, opset_import: ["": 18]> g (float[2, 3] x) => (float[2, 3] y) { m = Relu(x) y = Neg(m) }'
    onnx.save(onnx.parser.parse_model(text), scratch / "model.onnx")
    strida.convert(scratch / "model.onnx", scratch / "first.strida", outputs=["m"])
    x = noise(2, 3)
    strida.join(scratch / "first.strida", strida.trace(lambda m: m + 1, x)).save(target)
    return [({"x": x}, {"output": np.maximum(x, 0) + 1})]


@case
def custom(target, scratch):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "com.example": 1]>
        g (float[3] x) => (float[3] y) {
          y = com.example.Mix<gain = 1.5, shift = 2, order = [2, 0, 1], weights = [0.25, 0.5],
                              table = float[2, 1] {3, 4}, then = "negate">(x) }""")
    model.graph.node[0].input.insert(0, "")
    onnx.save(model, scratch / "model.onnx")
    strida.convert(scratch / "model.onnx", target, custom=["com.example.Mix"])
    x = noise(3)
    return [({"x": x}, {"y": -(x[[2, 0, 1]] * 1.5 + 6.75)})]


def tensorflow():
    """It is slow to import, and only a new case needs it."""
    sys.path.append(str(frozen.ROOT / "test/tensorflow"))
    import beside_tensorflow

    return beside_tensorflow.tf, beside_tensorflow


def from_graph_def(target, scratch, function, *examples, shapes=None):
    _, beside = tensorflow()
    model, inputs = beside.Traced(function, examples, shapes), beside.named(examples)
    strida.convert(model.graph_def(scratch), target)
    return [(inputs, model.expect(inputs))]


@case
def tensorflow_layers(target, scratch):
    tf, _ = tensorflow()

    def layers(x, order, size, indices, w):
        return [
            tf.nn.conv2d(x, w, 1, "SAME"),
            tf.nn.conv2d_transpose(x, noise_of_filter, size, 2, "SAME"),
            tf.pad(x, [[0, 0], [2, 0], [0, 1], [0, 0]], "SYMMETRIC"),
            tf.image.resize(x, [5, 2], "nearest"),
            tf.transpose(x, order),
            tf.one_hot(indices, 3),
        ]

    noise_of_filter = noise(3, 3, 1, 2)
    numbers = np.int32([3, 1, 0, 2]), np.int32([1, 4, 5, 1]), np.int32([2, -1, 0])
    return from_graph_def(target, scratch, layers, noise(1, 2, 3, 2), *numbers, noise(2, 2, 1, 2))


@case
def tensorflow_lists(target, scratch):
    tf, _ = tensorflow()

    def lists(x, i):
        written = tf.TensorArray(tf.float32, 4).scatter([2, 0], x).write(i, x[0] * 2)
        rows = tf.TensorArray(tf.float32, 2).unstack(x)
        empty = tf.TensorArray(tf.float32, i - 1, element_shape=[3])
        return written.stack(), written.gather([i, 2]), rows.read(i), empty.stack()

    return from_graph_def(target, scratch, lists, noise(2, 3), np.int32(1))


@case
def tensorflow_1_arrays(target, scratch):
    tf, _ = tensorflow()

    def arrays(x, i):
        ops = tf.raw_ops
        handle, flow = ops.TensorArrayV3(
            size=1, dtype=tf.float32, element_shape=[None], dynamic_size=True, identical_element_shapes=True
        )
        flow = ops.TensorArrayWriteV3(handle=handle, index=i, value=x, flow_in=flow)
        size = ops.TensorArraySizeV3(handle=handle, flow_in=flow)
        return size, ops.TensorArrayGatherV3(handle=handle, indices=[i, 0], flow_in=flow, dtype=tf.float32)

    return from_graph_def(target, scratch, arrays, noise(3), np.int32(2))


@case
def tensorflow_variables(target, scratch):
    tf, beside = tensorflow()
    total = tf.Variable([1.0, 2.0], name="total")
    model = beside.Traced(lambda x: total.assign_add(x) * 2, [noise(2)], keep=total)
    strida.convert(model.saved_model(scratch), target)
    return [(inputs, model.expect(inputs)) for inputs in ({"x0": noise(2)} for _ in range(3))]


@case
def tflite_int8(target, scratch):
    tf, beside = tensorflow()
    x, filters, bias, matrix = noise(1, 4, 4, 2), noise(3, 3, 2, 4), noise(4), noise(16, 3)

    def network(x):
        y = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME") + bias), 2, 2, "VALID")
        return tf.reshape(y, [1, 16]) @ matrix

    path = beside.Traced(network, [x]).tflite(
        scratch, optimizations=[tf.lite.Optimize.DEFAULT], representative_dataset=lambda: [[x]]
    )
    strida.convert(path, target)
    return [({"x0": x}, beside.LiteRT(path).run({"x0": x}))]
