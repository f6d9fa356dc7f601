"""Small files that describe much, and files that reach beyond themselves."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from beside_tensorflow import Traced, run, save_graph
from handmade import Given, Handmade, State, fill, single

import strida

X = np.float32([1, 2, 3])


class Nodes:
    """A GraphDef, node by node, whose input is x."""

    def __init__(self):
        self.graph = tf.compat.v1.GraphDef()
        self.add("x", "Placeholder").attr["dtype"].type = tf.float32.as_datatype_enum

    def add(self, name, op, *inputs):
        return self.graph.node.add(name=name, op=op, input=inputs)

    def constant(self, name, values, shape=None):
        self.add(name, "Const").attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values, shape=shape))

    def refuses(self, folder, message):
        with pytest.raises(strida.Error, match=message):
            strida.Model(save_graph(folder, self.graph))


@pytest.mark.parametrize("count", [3, 4, 1001])
def test_the_last_element_of_a_list_repeats(tmp_path, count):
    nodes = Nodes()
    nodes.constant("y", [1, 2, 3], [count])
    assert run(save_graph(tmp_path, nodes.graph), {})["y"].tolist() == [1, 2] + [3] * (count - 2)


def test_a_repeated_list_of_axes(tmp_path):
    nodes = Nodes()
    nodes.constant("axes", 0, [1_000_000])
    nodes.add("y", "Roll", "x", "axes", "axes")
    nodes.refuses(tmp_path, "its input 2 has 1000000 elements, but may have at most 256")


def test_axes_that_take_too_much_work(tmp_path):
    nodes = Nodes()
    nodes.constant("zero", 0)
    nodes.constant("shape", [1 << 32])
    nodes.add("wide", "Fill", "shape", "zero")
    nodes.add("axis", "Max", "wide", "zero")
    nodes.add("y", "ArgMax", "x", "axis")
    nodes.refuses(tmp_path, "too much work to compute")


def test_a_chain_of_computed_axes_is_computed_once(tmp_path):
    nodes = Nodes()
    nodes.constant("a0", [0])
    nodes.add("y0", "Identity", "x")
    for i in range(1500):
        nodes.add(f"a{i + 1}", "Neg", f"a{i}")
        nodes.add(f"y{i + 1}", "Transpose", f"y{i}", f"a{i + 1}")
    np.testing.assert_array_equal(run(save_graph(tmp_path, nodes.graph), {"x": X})["y1500"], X)


def test_high_outputs_of_many_nodes(tmp_path):
    nodes = Nodes()
    for i in range(1000):
        nodes.add(f"y{i}", "Neg", f"y{i - 1}:65535" if i else "x")
    nodes.refuses(tmp_path, "describe more than 64 times what the file holds")


class Shared:
    """A table that is written once, however often it is listed."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


def test_a_table_that_is_listed_many_times(tmp_path):
    made = single("ABS", [Given(X)])
    made.graph.tensors += [Shared(fill(schema.TensorT(), name="n" * 100_000))] * 2000
    with pytest.raises(strida.InvalidModelError, match="describe more than 64 times what the file holds"):
        strida.Model(made.save(tmp_path))


def test_many_variables_of_one_name(tmp_path):
    made = Handmade()
    for _ in range(100):
        made.add("RNN", [Given(X[None]), X[None], X[None, :1], X[:1], State((1, 1))], [made.output()])
    for tensor in made.graph.tensors:
        if tensor.isVariable:
            tensor.name = ""
    assert len(run(made.save(tmp_path), made.inputs)) == 100


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    weights = tf.Variable(X)
    return Traced(lambda x: x * weights, [X], keep=weights).saved_model(tmp_path_factory.mktemp("saved"))


def test_a_link_to_another_file_gives_no_weights(tmp_path, saved):
    shard = shutil.copytree(saved, tmp_path / "model") / "variables/variables.data-00000-of-00001"
    (tmp_path / "private").write_bytes(b"private " * shard.stat().st_size)
    shard.unlink()
    shard.symlink_to(tmp_path / "private")
    with pytest.raises(strida.InvalidModelError, match="wrong checksum"):
        strida.Model(tmp_path / "model")


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_download_cache_of_links_is_read(tmp_path, saved, link):
    folder = shutil.copytree(saved, tmp_path / "snapshot")
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([path for path in folder.rglob("*") if path.is_file()]):
        getattr(file, link)(file.rename(tmp_path / "blobs" / str(number)))
    assert strida.Model(folder).outputs == strida.Model(saved).outputs
