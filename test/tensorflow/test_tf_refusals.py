"""Files that are damaged, of another kind, or beyond what Strida does."""

import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from beside_tensorflow import Traced, assert_agree, noise, run, save_graph
from flatbuffers import flexbuffers
from handmade import Given, State, fill, options, single

import strida

X = noise(3, 3)


def refusal(path, error=strida.Error, **settings):
    with pytest.raises(error) as caught:
        strida.Model(path, **settings)
    return str(caught.value)


@pytest.mark.parametrize("form", ["graph_def", "saved_model", "flex"])
def test_all_that_is_unsupported_is_listed_at_once(tmp_path, form):
    def strange(x):
        inner = tf.while_loop(
            lambda y: y[0, 0] < 1,
            lambda y: [tf.linalg.inv(y) + tf.linalg.inv(y + 1)],
            [tf.linalg.matrix_transpose(tf.linalg.qr(x)[0])],
        )
        return (
            inner,
            tf.linalg.cholesky(x),
            tf.raw_ops.Cast(x=x, DstT=tf.bfloat16, Truncate=True)[0, 0] > 0 if form != "flex" else x,
        )

    traced = Traced(strange, [X])
    message = refusal(
        traced.tflite(tmp_path, flex=True) if form == "flex" else getattr(traced, form)(tmp_path),
        strida.UnsupportedError,
    )
    for line in ["Qr: 1 node", "MatrixInverse: 2 nodes", "Cholesky: 1 node"] + ["Cast with Truncate: 1 node"] * (
        form != "flex"
    ):
        assert line in message


def test_strings_are_named(tmp_path):
    message = refusal(Traced(lambda x: tf.equal(x, "a"), [np.array([b"a"], object)]).saved_model(tmp_path))
    assert "unsupported types: string" in message
    assert "Equal of string" in message


def dense(**fields):
    return single("FULLY_CONNECTED", [Given(X), X, None], options("FullyConnectedOptions", **fields))


def newer_builtin():
    made = single("ABS", [Given(X)])
    fill(made.model.operatorCodes[0], builtinCode=999)
    return made


def in_blocks():
    made = dense()
    made.graph.tensors[-1].quantization = fill(
        schema.QuantizationParametersT(), detailsType=2, details=schema.BlockwiseQuantizationT()
    )
    return made


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (dense(weightsFormat=1), "FULLY_CONNECTED with attribute 'weights_format'"),
        (dense(quantSpec=[1]), "FULLY_CONNECTED with attribute 'field 5'"),
        (dense(fusedActivationFunction=5), "FULLY_CONNECTED with fused activation number 5"),
        (single("LSH_PROJECTION", [Given(X)]), "LSH_PROJECTION: 1 node"),
        (single("MyOperator", [Given(X)], b"\1\2"), "MyOperator: 1 node"),
        (single("MAX_POOL_2D", [Given(X)], options("Pool2DOptions", padding=2)), "with the padding '2'"),
        (single("ARG_MAX", [Given(X), Given(np.int32(0))]), "ARG_MAX with its axis computed in the run"),
        (single("SOFTMAX", [Given(X)], options("GeluOptions", approximate=True)), "has another's options"),
        (single("ADD", [Given(X), None]), "lacks its input 1"),
        (newer_builtin(), "builtin operator 999"),
        (in_blocks(), "quantised in blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tflite_options(tmp_path, made, message):
    assert message in refusal(made.save(tmp_path))


def test_tensorflow_options(tmp_path):
    def network(x):
        soft = tf.image.non_max_suppression_with_scores(x[0, 0], x[0, 0, :, 0], 2, soft_nms_sigma=0.5)
        return (
            soft,
            tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
            tf.linalg.diag(x, k=1),
            tf.nn.relu(x, name="relu"),
        )

    path = Traced(network, [noise(1, 2, 4, 4)]).graph_def(tmp_path)
    graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    next(node for node in graph.node if node.name == "relu").attr["novel"].b = True
    message = refusal(save_graph(tmp_path, graph), strida.UnsupportedError)
    for line in [
        "with a soft_nms_sigma",
        "MaxPool with 'strides' along the batch or the channels",
        "with k other than 0",
        "Relu with attribute 'novel'",
    ]:
        assert line in message


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, i: tf.slice(x, [i - 1, 0], [2, 1]), "the size that the slice has room for"),
        (lambda x, i: x[i], "out of range"),
        (lambda x, i: tf.TensorArray(tf.float32, 3).write(i, x).stack(), "the index is 3, but must be at most 2"),
        (lambda x, i: tf.TensorArray(tf.float32, 3).unstack(x).read(2 - i), "the index is -1, but must be at least 0"),
        (lambda x, i: tf.split(x[:i], 2), "3"),
        (
            lambda x, i: tf.nn.conv2d_transpose(x[None, None], X[None, None], [1, 1, 3, i + 1], 1, "SAME"),
            "output channels",
        ),
    ],
)
def test_what_tensorflow_fails_in_a_run(tmp_path, function, message):
    inputs = {"x0": X, "x1": np.int32(3)}
    traced = Traced(function, inputs.values())
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced.expect(inputs)
    with pytest.raises(strida.InvalidArgumentError, match=message):
        run(traced.graph_def(tmp_path), inputs)


def test_other_kinds_of_file(tmp_path):
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(2)])
    for name in ("model.keras", "model.h5"):
        model.save(tmp_path / name)
        assert "model.export" in refusal(tmp_path / name)
    model.save(tmp_path / "unzipped", zipped=False)
    assert "model.export" in refusal(tmp_path / "unzipped")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        session.run(tf.compat.v1.get_variable("v", [2]).initializer)
        tf.compat.v1.train.Saver().save(session, str(tmp_path / "old/model"))
        tf.io.write_graph(session.graph_def, str(tmp_path), "graph.pbtxt")
    assert len(list((tmp_path / "old").iterdir())) == 4
    for path in [tmp_path / "old", *(tmp_path / "old").iterdir()]:
        assert "tf.saved_model.save" in refusal(path)
    assert "as_text=False" in refusal(tmp_path / "graph.pbtxt")
    assert "a folder without a saved_model.pb" in refusal(tmp_path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    weights = tf.Variable(noise(2, 2, 3, 3))

    def network(x):
        y = tf.nn.relu6(tf.nn.conv2d(x[None, ..., None] + tf.zeros(3), weights, 2, "SAME"))
        return tf.scan(lambda a, b: tf.cond(a[0, 0] > 0, lambda: a + b, lambda: b[::-1]), y[0])

    traced = Traced(network, [X], keep=weights)
    (folder / "flex").mkdir()
    (
        traced.saved_model(folder),
        traced.graph_def(folder, frames=True),
        traced.tflite(folder),
        traced.tflite(folder / "flex", flex=True),
    )
    return folder, traced.expect({"x0": X})


PARTS = ["model.tflite", "flex/model.tflite", "graph.pb", "saved/saved_model.pb", "saved/variables/variables.index"]


@pytest.mark.parametrize("part", PARTS)
def test_damage_never_crashes(tmp_path, files, part):
    shutil.copytree(files[0], tmp_path, dirs_exist_ok=True)
    model = tmp_path / ("saved" if part.startswith("saved") else part)
    assert_agree(run(model, {"x0": X}), files[1])
    whole = np.fromfile(tmp_path / part, np.uint8)
    random = np.random.default_rng(0)
    refused = 0
    for trial in range(600):
        damaged = whole[: random.integers(len(whole))] if trial % 6 == 0 else whole.copy()
        for at in random.integers(len(whole), size=trial % 6):
            damaged[at] = random.choice([0, 1, 255, damaged[at] ^ 1, random.integers(256)])
        (tmp_path / part).unlink()
        damaged.tofile(tmp_path / part)
        try:
            strida.Session(model, threads=1).run({"x0": X}, timeout=0.1)
        except strida.Error:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("part", PARTS)
def test_a_file_that_is_cut_short(tmp_path, files, part):
    shutil.copytree(files[0], tmp_path, dirs_exist_ok=True)
    whole = (tmp_path / part).read_bytes()
    (tmp_path / part).write_bytes(whole[: len(whole) // 2])
    assert "cut short" in refusal(tmp_path / ("saved" if part.startswith("saved") else part), strida.InvalidModelError)


def test_damaged_variables(tmp_path, files):
    shutil.copytree(files[0] / "saved", tmp_path / "saved")
    data = tmp_path / "saved/variables/variables.data-00000-of-00001"
    whole = data.read_bytes()
    with pytest.raises(strida.InvalidArgumentError, match="the model's source"):
        strida.convert(tmp_path / "saved", data)
    data.write_bytes(bytes([whole[0] ^ 1]) + whole[1:])
    assert "wrong checksum" in refusal(tmp_path / "saved")
    data.write_bytes(whole[:9])
    assert "cut short" in refusal(tmp_path / "saved")
    data.unlink()
    assert "its variables are missing; copy the whole folder" in refusal(tmp_path / "saved")


def test_custom_operators(tmp_path):
    made = single("Scale", [Given(X)], flexbuffers.Dumps({"by": 2.5, "note": "text"}))
    session = strida.Session(made.save(tmp_path), compositions={"Scale": lambda x, by, note: x * float(by) + len(note)})
    assert_agree(session.run(made.inputs), {"y0": X * 2.5 + 4})


def test_a_custom_operator_with_two_outputs(tmp_path):
    traced = Traced(lambda x: tf.linalg.qr(x)[1], [X])
    session = strida.Session(traced.saved_model(tmp_path), host_functions={"Qr": lambda x, **_: (x + 1, x + 2)})
    assert_agree(session.run({"x0": X}), {"y0": X + 2})
    called = Traced(tf.function(lambda x: tf.linalg.qr(x)[1]), [X]).graph_def(tmp_path)
    assert "outputs that only a SavedModel lists" in refusal(called, custom=["Qr"])


def test_small_files_that_describe_too_much(tmp_path):
    made = single("ADD_N", [State((1000, 1000, 540))])
    assert "more than 2 GiB" in refusal(made.save(tmp_path))
    with tf.Graph().as_default() as graph:
        tf.unstack(tf.compat.v1.placeholder(tf.float32), 1, name="first"), tf.unstack([1], name="second")
    graph = graph.as_graph_def()
    for node in graph.node:
        if node.op == "Unpack":
            node.attr["num"].i = 60000
    assert "too many outputs" in refusal(save_graph(tmp_path, graph))


def test_a_partitioned_variable(tmp_path):
    module = tf.Module()
    module.table = tf.Variable(noise(100, 10))
    module.call = tf.function(lambda: module.table * 2, input_signature=[])
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(1000))
    tf.saved_model.save(module, str(tmp_path), signatures=module.call, options=options)
    assert "ReadVariableOp of a partitioned variable" in refusal(tmp_path)
