"""A session on a GPU, which may fall back only for what docs/gpu.md says that a device declines."""

import onnx
from onnx import TensorProto

import strida

WINDOWED = {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"}
# On integers, these work in float64.
REAL = {"Pow", "Gemm", "Resize", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "Shrink"}
INTEGER_CONVOLUTIONS = {"ConvInteger", "QLinearConv"}
ON_THE_HOST = {"BitCast", "Compress", "Det", "NonMaxSuppression", "NonZero", "Unique", "Bernoulli", "Multinomial"} | {
    f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")
}
TYPE_ATTRIBUTES = {"to", "stash_type", "softmax_precision", "output_dtype", "dtype"}
FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_beyond_a_device(graph):
    nodes = list(nodes_of(graph))
    operators = {node.op_type for node in nodes}
    attributes = [attribute for node in nodes for attribute in node.attribute]
    tensors = [value.type.tensor_type for value in graph.input]
    types = {tensor.elem_type for tensor in tensors} | {constant.data_type for constant in graph.initializer}
    types |= {a.i if a.name in TYPE_ATTRIBUTES else a.t.data_type for a in attributes}
    return (
        TensorProto.DOUBLE in types
        or any(a.name == "reduction" and a.s == b"mean" for a in attributes)  # A scatter sums for it in float64.
        or max(types, default=0) >= TensorProto.BFLOAT16  # The small types.
        or operators & (INTEGER_CONVOLUTIONS | ON_THE_HOST)
        or (operators & WINDOWED and len(tensors[0].shape.dim) > 2 + 3)
        or (operators & REAL and not FLOATS.issuperset(tensor.elem_type for tensor in tensors))
    )


class GpuSession:
    def __init__(self, path, **options):
        self._path, self._options = path, options
        self._session = strida.Session(path, strict=True, **options)

    def run(self, inputs):
        try:
            return self._session.run(inputs)
        except strida.UnsupportedError as error:
            if "strict" not in str(error) or not is_beyond_a_device(onnx.load(self._path).graph):
                raise
        self._session = strida.Session(self._path, **self._options)
        outputs = self._session.run(inputs)
        assert self._session.stats()["fallback_ops"]
        return outputs

    def __getattr__(self, name):
        return getattr(self._session, name)
