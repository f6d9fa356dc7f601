"""A small network with convolutions, matmuls, reductions and attention, each large enough to share between threads.

As a script, it writes a case for `strida verify` into the folder that it is given.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime

NETWORK = """<ir_version: 9, opset_import: ["": 18]>
g (float[1, 3, 62, 66] x) => (float[?, ?, ?, ?] features, float[?, ?, ?] attended, float[?, ?] logits,
                              float[?, ?, ?] columns, float total)
<int64[3] flat = {1, 64, -1}, int64[4] heads = {1, -1, 4, 16}, int64[3] joined = {1, -1, 64}, int64[1] axis = {1}>
{
    stem = Conv<pads = [1, 1, 1, 1]>(x, w_stem)
    active = Relu(stem)
    dense = Conv<pads = [1, 1, 1, 1]>(active, w_dense)
    wide = Conv(dense, w_expand)
    wide_active = Relu(wide)
    deep = Conv<group = 192, pads = [1, 1, 1, 1], strides = [2, 2]>(wide_active, w_depthwise)
    mean = GlobalAveragePool(deep)
    excited = Conv(mean, w_gate)
    gate = Sigmoid(excited)
    gated = Mul(deep, gate)
    features = Conv(gated, w_project)

    pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(features)
    channels = Reshape(pooled, flat)
    tokens = Transpose<perm = [0, 2, 1]>(channels)
    normal = LayerNormalization(tokens, w_norm)
    projected = MatMul(normal, w_query)
    query_heads = Reshape(projected, heads)
    key_heads = Reshape(normal, heads)
    query = Transpose<perm = [0, 2, 1, 3]>(query_heads)
    key = Transpose<perm = [0, 2, 3, 1]>(key_heads)
    value = Transpose<perm = [0, 2, 1, 3]>(key_heads)
    scores = MatMul(query, key)
    shares = Softmax(scores)
    mixed = MatMul(shares, value)
    turned = Transpose<perm = [0, 2, 1, 3]>(mixed)
    attended = Reshape(turned, joined)

    summary = ReduceMean<keepdims = 0>(attended, axis)
    logits = MatMul(summary, w_head)
    columns = ReduceSum<keepdims = 0>(wide, axis)
    total = ReduceSum<keepdims = 0>(wide_active)
}"""
WEIGHTS = {
    "w_stem": (32, 3, 3, 3),
    "w_dense": (32, 32, 3, 3),
    "w_expand": (192, 32, 1, 1),
    "w_depthwise": (192, 1, 3, 3),
    "w_gate": (192, 192, 1, 1),
    "w_project": (64, 192, 1, 1),
    "w_norm": (64,),
    "w_query": (64, 64),
    "w_head": (64, 4000),
}
INPUTS = {"x": np.random.default_rng(0).standard_normal((1, 3, 62, 66), np.float32)}


def make_model():
    model = onnx.parser.parse_model(NETWORK)
    random = np.random.default_rng(1)
    for name, shape in WEIGHTS.items():
        values = random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    return model


def expected_outputs():
    session = onnxruntime.InferenceSession(make_model().SerializeToString())
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, INPUTS), strict=True))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(make_model(), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **INPUTS)
    np.savez(folder / "expected.npz", **expected_outputs())
