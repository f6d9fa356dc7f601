"""Converting a model, and running the result, hold its weights at most once."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

WIDTH = 1024
# ru_maxrss starts from the size of the parent, so a small one stands between the test and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def write_model(folder, blocks, misalign):
    """Each block has 12 MiB of weights, of which a third is transposed, a third cast, and a third meets a batch norm.

    It writes a case for `strida verify` too. The matrices are permutations, so the answer is cheap and exact.
    """
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    x = y = rng.standard_normal((1, WIDTH), np.float32)

    def op(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def store(array):
        tensor = TensorProto(name=f"w{len(weights)}", dims=array.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        for key, value in {"location": "weights", "offset": data.tell(), "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        data.write(array.tobytes())
        weights.append(tensor)
        return tensor.name

    with open(folder / "weights", "wb") as data:
        data.write(b"\0" * misalign)
        last = "x"
        for _ in range(blocks):
            orders = [rng.permutation(WIDTH) for _ in range(3)]
            first, second, third = (np.eye(WIDTH, dtype="f4")[order] for order in orders)
            last = op("MatMul", last, op("Transpose", store(first)))
            last = op("MatMul", last, op("Transpose", op("Cast", store(second.astype("i4")), to=TensorProto.FLOAT)))
            last = op("Conv", op("Unsqueeze", last, "axis"), store(third[..., None]))
            parameters = [store(np.full(WIDTH, value, "f4")) for value in (-2, 0, 0, 4)]
            last = op("Squeeze", op("BatchNormalization", last, *parameters, epsilon=0.0), "axis")
            y = -y[:, orders[0]][:, orders[1]][:, orders[2]]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape)] for name in ("x", last)]
    graph = helper.make_graph(nodes, "g", *ports, [*weights, helper.make_tensor("axis", TensorProto.INT64, [1], [2])])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), folder / "model.onnx")
    np.savez(folder / "inputs.npz", x=x)
    np.savez(folder / "expected.npz", **{last: y})


def peak_bytes(*command):
    return int(subprocess.run([sys.executable, "-c", MEASURE, *command], check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(
    ("blocks", "misalign"), [(20, 0), (20, 1), pytest.param(214, 0, marks=[pytest.mark.long, pytest.mark.large])]
)
def test_weights_are_held_once(strida_command, tmp_path, blocks, misalign):
    try:
        write_model(tmp_path, blocks, misalign)
        size = (tmp_path / "weights").stat().st_size
        converting = peak_bytes(strida_command, "convert", tmp_path / "model.onnx", "-o", tmp_path / "model.strida")
        running = peak_bytes(strida_command, "verify", tmp_path / "model.strida", tmp_path)
        operators = subprocess.check_output([strida_command, "inspect", tmp_path / "model.strida"], text=True)
    finally:
        for name in ("weights", "model.strida"):
            (tmp_path / name).unlink(missing_ok=True)
    assert not any(name in operators for name in ("Transpose", "Cast", "BatchNormalization"))
    if "ASAN_OPTIONS" not in os.environ:  # The sanitizer keeps what is freed.
        assert max(converting, running) < 1.1 * size + (64 << 20)
