"""Every way in which ONNX stores a tensor, and the guards on external data."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import strida

TYPES = ["bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
WEIGHTS = np.float32([[1, 2, 3], [4, 5, 6]])


def save(folder, graph):
    path = folder / "model.onnx"
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString())
    return path


def holding(tensor=None, sparse=None, nodes=()):
    """A graph whose output is the constant `w`."""
    outputs = [helper.make_empty_tensor_value_info("w")]
    return helper.make_graph(nodes, "g", [], outputs, tensor and [tensor], sparse_initializer=sparse and [sparse])


def load(folder, graph):
    return strida.Session(save(folder, graph)).run({})["w"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("raw", [False, True])
def test_element_types(tmp_path, dtype, raw):
    kind = np.dtype(dtype).kind
    limits = np.finfo(dtype) if kind == "f" else np.iinfo("uint8" if kind == "b" else dtype)
    array = np.array([[limits.min, limits.max], [0, 1]], dtype)
    number = helper.np_dtype_to_tensor_dtype(array.dtype)
    graph = holding(helper.make_tensor("w", number, array.shape, array.tobytes() if raw else array.ravel(), raw))
    for shift in range(8):  # Moves the elements through every alignment.
        graph.name = "g" * (1 + shift)
        np.testing.assert_array_equal(load(tmp_path, graph), array, strict=True)


def test_raw_bools_become_zero_or_one(tmp_path):
    tensor = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\x00\x01\xff")
    assert load(tmp_path, holding(tensor)).view(np.uint8).tolist() == [0, 1, 1]


def test_a_list_may_come_unpacked_and_in_pieces(tmp_path):
    path = save(tmp_path, holding(helper.make_tensor("w", TensorProto.INT64, [5], [1, 2, 3, 4, 1 << 21])))
    packed, pieces = b"\x3a\x08\x01\x02\x03\x04\x80\x80\x80\x01", b"\x3a\x02\x01\x02\x38\x03\x3a\x02\x04\x05"
    path.write_bytes(path.read_bytes().replace(packed, pieces))
    assert strida.Session(path).run({})["w"].tolist() == [1, 2, 3, 4, 5]


def sparse(indices):
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors(tmp_path, indices):
    node = helper.make_node("Constant", [], ["w"], sparse_value=sparse(indices))
    for graph in holding(sparse=sparse(indices)), holding(nodes=[node]):
        assert load(tmp_path, graph).tolist() == [[0, 7, 0], [0, 0, 8]]


@pytest.mark.parametrize(("indices", "message"), [([1, 6], "index 6"), ([[0, 3], [1, 2]], "index 3"), ([1], "fit")])
def test_bad_sparse_indices(tmp_path, indices, message):
    with pytest.raises(strida.InvalidModelError, match=message):
        load(tmp_path, holding(sparse=sparse(indices)))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [2], "raw_data": b"1234"}, "needs 8 bytes but has 4"),
        ({"dims": [2], "float_data": [1, 2, 3]}, "needs 2 elements but has 3"),
        ({"dims": [1 << 40]}, "elements but has fewer"),
        ({"dims": [-1]}, "negative"),
        ({"dims": [1 << 40, 1 << 40]}, "more than"),
    ],
)
def test_elements_must_fit_the_shape(tmp_path, fields, message):
    with pytest.raises(strida.InvalidModelError, match=f"tensor 'w'.*{message}"):
        load(tmp_path, holding(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)))


def external(**entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape, data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return holding(tensor)


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data_ends_up_in_the_converted_file(tmp_path, monkeypatch, offset):
    data = tmp_path / "weights" / "w.bin"
    data.parent.mkdir()
    data.write_bytes(bytes(offset) + WEIGHTS.tobytes())
    path = save(tmp_path, external(location="weights/w.bin", **({"offset": offset, "length": 24} if offset else {})))
    monkeypatch.chdir(tmp_path)
    strida.convert(path.name, "model.strida")
    data.unlink()
    np.testing.assert_array_equal(strida.Session("model.strida").run({})["w"], WEIGHTS)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, "no location"),
        ({"location": "absent.bin"}, "absent.bin.*No such file"),
        ({"location": "../outside.bin"}, "inside the model's folder"),
        ({"location": "{root}/outside.bin"}, "inside the model's folder"),
        ({"location": "link.bin"}, "symbolic link"),
        ({"location": "up/outside.bin"}, "symbolic link"),
        ({"location": "hard.bin"}, "hard links"),
        ({"location": "folder"}, "a directory"),
        ({"location": "pointer.bin"}, "Git LFS"),
        ({"location": "w.bin", "offset": 1}, "cut short"),
        ({"location": "w.bin", "offset": 2**64 - 8}, "cut short"),
        ({"location": "w.bin", "offset": -4}, "not a number of bytes"),
        ({"location": "w.bin", "length": "24 bytes"}, "not a number of bytes"),
        ({"location": "w.bin", "length": 20}, "needs 24 bytes"),
    ],
)
def test_external_data_guards(tmp_path, entries, message):
    folder = tmp_path / "model"
    (folder / "folder").mkdir(parents=True)
    for path in tmp_path / "outside.bin", tmp_path / "shared.bin", folder / "w.bin":
        path.write_bytes(WEIGHTS.tobytes())
    (folder / "link.bin").symlink_to("w.bin")
    (folder / "up").symlink_to("..")
    (folder / "hard.bin").hardlink_to(tmp_path / "shared.bin")
    (folder / "pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 24\n")
    with pytest.raises(strida.Error, match=message):
        load(folder, external(**{key: str(value).format(root=tmp_path) for key, value in entries.items()}))
