"""Small float32 networks with seeded weights, for the tests of quantisation."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Network:
    def __init__(self, seed=0, **inputs):
        self.random, self.inputs = np.random.default_rng(seed), inputs
        self.nodes, self.constants = [], []

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape, fan_in=100):
        return self.constant(self.random.normal(0, (2 / fan_in) ** 0.5, shape).astype(np.float32))

    def __call__(self, op, *inputs, domain="", **attributes):
        name = f"{op.lower()}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(op, names, [name], name, domain=domain, **attributes))
        return name

    def conv(self, x, inputs, outputs, size=3, stride=1, group=1):
        weights = self.weights(outputs, inputs // group, size, size, fan_in=inputs // group * size * size)
        return self("Conv", x, weights, self.weights(outputs), pads=[size // 2] * 4, strides=[stride] * 2, group=group)

    def dense(self, x, inputs, outputs):
        return self("Add", self("MatMul", x, self.weights(inputs, outputs, fan_in=2 * inputs)), self.weights(outputs))

    def proto(self, output, dtype=TensorProto.FLOAT, opset=21):
        self.nodes.append(helper.make_node("Identity", [output], ["y"]))
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_tensor_value_info("y", dtype, None)]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(0, 1, shape).astype(np.float32)


def picture(seed=0):
    return {"x": noise(seed, 1, 3, 24, 24)}


def sentence(seed=0):
    return {"ids": np.random.default_rng(seed).integers(0, 200, (2, 9))}


def classifier():
    """A stem, a pool, a depthwise block with a residual, a shortcut, a concat and a dense layer."""
    net = Network(**picture())
    x = net("MaxPool", net("Relu", net.conv("x", 3, 32)), kernel_shape=[2, 2], strides=[2, 2])
    wide = net("Clip", net.conv(x, 32, 64, 1), np.float32(0), np.float32(6))
    x = net("Add", x, net.conv(net("Relu", net.conv(wide, 64, 64, group=64)), 64, 32, 1))
    branch = net.conv(net("Relu", net.conv(x, 32, 32, 3, 2)), 32, 32, 1)
    x = net("Relu", net("Add", net.conv(x, 32, 32, 1, 2), branch))
    x = net.conv(net("Concat", x, net("Sigmoid", net.conv(x, 32, 32, 1)), axis=1), 64, 64)
    x = net("Flatten", net("GlobalAveragePool", net("LeakyRelu", x, alpha=0.1)))
    return net.proto(net("Gemm", x, net.weights(20, 64), net.weights(20), transB=1))


def encoder(tied=False):
    """An embedding and a feed-forward block. If it is tied, the table also gives the logits."""
    net = Network(**sentence())
    table = net.weights(200, 64, fan_in=2)
    x = net("Gather", table, "ids")
    x = net("Add", x, net.dense(net("Gelu", net.dense(x, 64, 128)), 128, 64))
    x = net("LayerNormalization", x, np.ones(64, np.float32))
    return net.proto(net("MatMul", x, net("Transpose", table)) if tied else net.dense(x, 64, 48))


def error(got, expected):
    """The root mean square of the difference, over that of what is expected."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    return np.linalg.norm(got.astype(np.float64) - expected) / np.linalg.norm(expected.astype(np.float64))
