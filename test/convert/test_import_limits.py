"""Small ONNX files that describe much: each is refused, or leaves the work undone."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import strida

node = helper.make_node


def save(folder, nodes, outputs, tensors=(), **weights):
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [*tensors, *(numpy_helper.from_array(array, name) for name, array in weights.items())],
    )
    path = folder / "model.onnx"
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString())
    return path


def converted(path):
    strida.convert(path, path.with_suffix(".strida"))
    return path.with_suffix(".strida").read_bytes()


def test_a_long_name_on_many_nodes(tmp_path):
    nodes = [node("SequenceConstruct", ["x"] * 10_000, ["y"], name="n" * 1_000_000)]
    with pytest.raises(strida.UnsupportedError, match="more than 1 GiB of values and names"):
        strida.Model(save(tmp_path, nodes, ["y"]))


def test_too_many_nodes(tmp_path):
    nodes = [node("SequenceConstruct", ["x"] * 1_000_001, ["y"])]
    with pytest.raises(strida.UnsupportedError, match="expand to more than 1000000 nodes"):
        strida.Model(save(tmp_path, nodes, ["y"]))


def test_spellings_of_one_external_file_share_its_budget(tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(1 << 23))
    tensors = []
    for i in range(300):
        tensors.append(TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[1 << 21], data_location="EXTERNAL"))
        tensors[-1].external_data.add(key="location", value="./" * i + "w.bin")
    with pytest.raises(strida.InvalidModelError, match=r"tensor 'w264'.*shared constants take more than 2 GiB"):
        strida.Model(save(tmp_path, [], ["w0"], tensors))


def test_a_costly_node_stays_and_the_others_fold(tmp_path):
    nodes = [
        node("Expand", ["one", "shape"], ["square"]),
        node("MatMul", ["square", "square"], ["product"], name="costly"),
        node("ReduceSum", ["product"], ["y"]),
        node("Neg", ["one"], ["z"], name="cheap"),
    ]
    path = save(tmp_path, nodes, ["y", "z"], one=np.float32(1), shape=np.int64([2000, 2000]))
    assert b"costly" in converted(path)
    assert b"cheap" not in converted(path)


def test_folding_has_a_total_bound(tmp_path):
    nodes = []
    for i in range(200):
        nodes += [
            node("Expand", [f"c{i}", "shape"], [f"wide{i}"]),
            node("ReduceMax", [f"wide{i}"], [f"top{i}"], keepdims=0, name=f"stays{i}"),
        ]
    numbers = {f"c{i}": np.float32(i) for i in range(200)}
    path = save(tmp_path, nodes, [f"top{i}" for i in range(200)], shape=np.int64([1 << 22]), **numbers)
    assert converted(path).count(b"stays") > 100


def test_batches_share_what_they_are_folded_from(tmp_path):
    weights = np.arange(1 << 20, dtype=np.float32)
    nodes = [
        node("Neg", ["w"], ["a"]),
        node("Abs", ["a"], ["b"]),
        node("Sign", ["a"], ["c"]),
        node("Neg", ["b"], ["d"]),
    ]
    for each in nodes:
        each.name = "folds"
    path = save(tmp_path, nodes, ["b", "c", "d"], w=weights)
    assert b"folds" not in converted(path)
    outputs = strida.Session(path).run({"x": np.float32(0)})
    for name, expected in {"b": weights, "c": -np.sign(weights), "d": -weights}.items():
        np.testing.assert_array_equal(outputs[name], expected)
