"""Graphs of TensorFlow 1: frames, TensorArrayV3, and variables that a Saver restores."""

from contextlib import contextmanager

import numpy as np
import pytest
import tensorflow
from beside_tensorflow import Traced, assert_agree, named, noise, operators_in, run, save_graph
from tensorflow import raw_ops as raw

import strida

tf = tensorflow.compat.v1
X, W = noise(5, 3), noise(3, 3)
# The operators that a test's model must have.
CLAIMS = {
    "recurrence": "Placeholder Enter Merge Switch LoopCond NextIteration Exit TensorArrayV3 TensorArrayScatterV3 "
    "TensorArrayReadV3 TensorArrayWriteV3 TensorArraySizeV3 TensorArrayGatherV3",
    "ragged": "TensorArraySplitV3 TensorArrayConcatV3 TensorArrayCloseV3",
    "lowered": "_SwitchN",
    "references": "VariableV2 Assign AssignAdd AssignSub RestoreV2 NoOp",
    "resources": "VarHandleOp ReadVariableOp AssignVariableOp AssignAddVariableOp AssignSubVariableOp",
}


@contextmanager
def version_1():
    tf.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), tf.Session() as session:
            yield session
    finally:
        tf.enable_control_flow_v2()


def recurrence(x, n):
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)

    def step(i, state, states):
        state = tf.tanh(rows.read(i)[None] + state @ W)
        return i + 1, state, states.write(i, state)

    start = [0, tf.zeros([1, 3]), tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[1, 3])]
    _, state, states = tf.while_loop(lambda i, *_: i < n, step, start)
    return state, states.stack(), raw.TensorArraySizeV3(handle=states.handle, flow_in=states.flow)


def ragged(x, n):
    pieces = tf.TensorArray(tf.float32, 3, infer_shape=False, clear_after_read=False)
    pieces = pieces.split(x, tf.cast([n, 0, tf.shape(x)[0] - n], tf.int64))
    joined = raw.TensorArrayConcatV3(handle=pieces.handle, flow_in=pieces.flow, dtype=tf.float32)
    last = pieces.read(2)
    with tf.control_dependencies([*joined, last]), tf.control_dependencies([pieces.close()]):
        return [tf.identity(y) for y in (*joined, last)]


def unwritten(x, n):
    array = tf.TensorArray(tf.float32, 7, clear_after_read=False).scatter([5, 1], x[:2])
    return array.gather([1, n, 5]), array.read(0)


def old_flow(x, n):
    """The array changes in place, so a read sees a write whose flow it does not take."""
    array = tf.TensorArray(tf.float32, 9, element_shape=[3])
    with tf.control_dependencies([array.write(n, x[1]).flow]):
        return array.read(n)


def writes_without_flows(x, n):
    array = tf.TensorArray(tf.float32, 6, element_shape=[3])

    def step(i):
        with tf.control_dependencies([array.write(i, x[i]).flow]):
            return i + 1

    with tf.control_dependencies([tf.while_loop(lambda i: i < n, step, [0])]):
        written = tf.cond(n > 2, lambda: array.write(5, x[0]).flow, lambda: array.flow)
    with tf.control_dependencies([written]):
        return array.stack()


def nested(x, n):
    def outer(i, total):
        inner = lambda: tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, t + x[j]), [0, total])[1]  # noqa: E731
        return i + 1, tf.cond(tf.equal(i % 2, 0), inner, lambda: tf.cond(i > 2, lambda: -total, lambda: total * 2))

    return tf.while_loop(lambda i, _: i < n, outer, [0, x[0]])[1]


def one_condition_twice(x, n):
    is_large = n > 2

    def shared():
        y = x @ W
        return y + 1, y * 2, tf.constant(7)

    a, b, c = tf.cond(is_large, shared, lambda: (x, -x, n))
    return tf.cond(is_large, lambda: a * b, lambda: a - b), c


def by_hand(x, n):
    small, large = raw.Switch(data=x, pred=n > 2)
    return raw.Merge(inputs=[large * 2, small + 1])[0]


def mapped(x, n):
    return tf.map_fn(lambda row: row * tf.cast(n, tf.float32), x), tf.scan(
        lambda a, row: a * 0.5 + row, x, reverse=True
    )


def function(x, n):
    from tensorflow.python.framework.function import Defun

    return Defun(tf.float32, tf.int32, func_name="Head")(lambda a, k: a[:k] * 2)(x, n)


@pytest.mark.parametrize(
    "build",
    [
        recurrence,
        ragged,
        unwritten,
        old_flow,
        writes_without_flows,
        nested,
        one_condition_twice,
        by_hand,
        mapped,
        function,
    ],
)
def test_a_graph(tmp_path, build):
    with version_1() as session:
        results = build(tf.placeholder(tf.float32, [None, 3], "x"), tf.placeholder(tf.int32, [], "n"))
        fetches = {f"y{i}": tf.identity(y, f"y{i}") for i, y in enumerate(tf.nest.flatten(results))}
        path = save_graph(tmp_path, tf.graph_util.extract_sub_graph(session.graph_def, list(fetches)))
        assert not {"While", "If", "StatelessWhile", "StatelessIf"} & operators_in(path)
        assert set(CLAIMS.get(build.__name__, "").split()) <= operators_in(path)
        ours = strida.Session(path, threads=1)
        for x, n in [(X, 5), (X, 0), (X[:4], 2), (X, 3)]:
            assert_agree(ours.run({"x": x, "n": np.int32(n)}), session.run(fetches, {"x:0": x, "n:0": n}))


def test_the_usual_inputs_and_outputs(tmp_path):
    with version_1() as session:
        x = tf.placeholder(tf.float32, [None, 3], "scope/x")
        tf.placeholder(tf.string, name="unread")
        tf.no_op()
        tf.math.top_k(x, 2, name="top")
        tf.cond(x[0, 0] > 0, lambda: x, lambda: -x, name="choice")
        tf.while_loop(
            lambda i, _: i < 2, lambda i, a: (i + 1, a.write(i, x)), [0, tf.TensorArray(tf.float32, 2)], name="loop"
        )
        names = ["top", "top:1", "choice/Merge", "loop/Exit", "loop/Exit_1"]
        expected = session.run({name: name if ":" in name else f"{name}:0" for name in names}, {x: X})
        ours = strida.Session(save_graph(tmp_path, session.graph_def))
    assert [(port.name, port.shape) for port in ours.inputs] == [("scope/x", (None, 3))]
    assert_agree(ours.run({"scope/x": X}), expected)


def test_short_lists_of_values(tmp_path):
    with version_1() as session:
        for dtype in (tf.float32, tf.float16, tf.float64, tf.int8, tf.int64, tf.uint32, tf.bool):
            for name, values in {"none": [0], "one": [2], "some": [2, 0, 3]}.items():
                tf.constant(np.array(values, dtype.as_numpy_dtype).tolist(), dtype, [2, 3], f"{name}_{dtype.name}")
        graph = session.graph_def
    for node in graph.node:
        tensor = node.attr["value"].tensor
        if node.name.startswith("none"):
            tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
        assert not tensor.tensor_content
    expected = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in graph.node}
    assert_agree(run(save_graph(tmp_path, graph), {}), expected)


@pytest.mark.parametrize("resources", [False, True])
def test_a_saved_model(tmp_path, resources):
    with version_1() as session:
        x = tf.placeholder(tf.float32, [None, 3], "features")
        weights = tf.get_variable("weights", initializer=W, use_resource=resources)
        total = tf.get_variable("total", initializer=W[0], use_resource=resources)
        last = tf.get_variable("last", initializer=W[1], use_resource=resources)
        hidden = tf.while_loop(lambda h: tf.reduce_sum(h * h) < 999, lambda h: h @ weights + 1, [x])
        with tf.control_dependencies([tf.assign_add(total, x[0])]):
            summed = tf.assign_sub(total, x[1]) + last
        with tf.control_dependencies([summed]), tf.control_dependencies([tf.assign(last, x[2])]):
            fetches = {"hidden": hidden, "sum": tf.identity(summed)}
        tf.train.AdamOptimizer().minimize(tf.reduce_sum(x @ weights))
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, str(tmp_path / "saved"), {"x": x}, fetches)
        assert set(CLAIMS["resources" if resources else "references"].split()) <= operators_in(tmp_path / "saved")
        ours = strida.Session(tmp_path / "saved")
        for _ in range(3):
            assert_agree(ours.run({"x": X}), session.run(fetches, {x: X}))
        with pytest.raises(strida.InvalidModelError, match=r"no values for its variables.*freeze"):
            strida.Model(save_graph(tmp_path, session.graph_def))
        with pytest.raises(strida.InvalidModelError, match=r"variable 'weights' has no value.*freeze"):
            strida.convert(save_graph(tmp_path, session.graph_def), tmp_path / "out", outputs=[hidden.name])


def test_a_moving_average_and_an_init_op(tmp_path):
    with version_1() as session:
        x = tf.placeholder(tf.float32, [])
        mean = tf.get_variable("mean", initializer=1.0, use_resource=False)
        with tf.control_dependencies([tf.assign_add(mean, (x - mean) * 0.5)]):
            y = x * mean
        session.run(mean.initializer)
        builder = tf.saved_model.Builder(str(tmp_path / "saved"))
        signatures = {"predict": tf.saved_model.predict_signature_def({"x": x}, {"y": y})}
        init_op = tf.group(mean.assign(5.0))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=init_op)
        builder.save()
        session.run(init_op)
        ours = strida.Session(tmp_path / "saved")
        for _ in range(3):
            assert_agree(ours.run({"x": np.float32(3)}), session.run({"y": y}, {x: 3}))


def test_a_cut_inside_a_loop_is_refused(tmp_path):
    with version_1() as session:
        tf.while_loop(lambda x: x < 9, lambda x: tf.add(x, 1, "step"), [tf.placeholder(tf.int32, [], "n")], name="loop")
        path = save_graph(tmp_path, session.graph_def)
    with pytest.raises(strida.InvalidArgumentError, match="cannot cut at 'loop/step'"):
        strida.convert(path, tmp_path / "out", outputs=["loop/step"])


def test_a_lowered_case(tmp_path):
    def choose(x, n):
        return tf.switch_case(n, [lambda: (x + 1, x), lambda: (x * 2, -x), lambda: (x @ W, x)])

    traced = Traced(choose, [X, np.int32(0)])
    path = traced.graph_def(tmp_path, frames=True)
    assert CLAIMS["lowered"] in operators_in(path)
    for n in range(-1, 4):
        assert_agree(run(path, named([X, np.int32(n)])), traced.expect(named([X, np.int32(n)])))
