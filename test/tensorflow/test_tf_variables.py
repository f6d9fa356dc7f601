"""Variables that a run changes, signatures, and the other things that outlast one operator."""

import json
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from beside_tensorflow import LiteRT, Traced, assert_agree, noise, operators_in, run

import strida

X = noise(3)
# The operators that a test's model must have.
CLAIMS = {
    "variables": "VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE CALL_ONCE",
    "parts": "ResourceGather ResourceGatherNd VariableShape ResourceStridedSliceAssign ResourceScatterUpdate "
    "ResourceScatterAdd ResourceScatterNdUpdate ResourceScatterNdAdd",
    "graph_def": "RandomUniform RandomStandardNormal Multinomial",
    "tflite": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL",
}


class Meter(tf.Module):
    """It changes its variables at the top, in a branch and in a loop."""

    def __init__(self):
        super().__init__()
        self.total = tf.Variable([1.0, 2.0, 3.0], name="total")
        self.steps = tf.Variable(0, name="steps")
        self.gain = tf.Variable(0.5, name="gain")

    def __call__(self, x, n):
        before = self.total + 0
        tf.cond(n > 1, lambda: self.total.assign_add(x * self.gain) + 0, lambda: self.total + 0)
        tf.while_loop(lambda i: i < n, lambda i: [i + 1 + 0 * self.steps.assign_add(i)], [0])
        return before, self.total.assign_sub(tf.ones(3)), self.steps + 0


@pytest.mark.parametrize("form", ["saved_model", "tflite"])
def test_variables_last_from_run_to_run(tmp_path, form):
    meter = Meter()
    traced = Traced(meter, [X, np.int32(0)], keep=meter)
    path = getattr(traced, form)(tmp_path)
    if form == "tflite":
        assert set(CLAIMS["variables"].split()) <= operators_in(path)
    strida.convert(path, tmp_path / "model.strida")
    session = strida.Session(tmp_path / "model.strida")
    assert [port.name for port in session.outputs] == ["y0", "y1", "y2"]
    assert sorted(port.name for port in session.inputs if port.has_default) == ["steps", "total"]
    expect = LiteRT(path).run if form == "tflite" else traced.expect
    runs = [{"x0": X * n, "x1": np.int32(n)} for n in (3, 0, 4, 1)]
    results = [expect(inputs) for inputs in runs]
    for _ in range(2):
        for inputs, expected in zip(runs, results, strict=True):
            assert_agree(session.run(inputs), expected)
        np.testing.assert_allclose(session.state("total"), results[-1]["y1"], rtol=1e-6)
        session.reset_state()
    with pytest.raises(strida.UnsupportedError, match="has variables"):
        strida.join(path, path)
    assert session.run(runs[1] | {"steps": np.int32(40)})["y2"] == 40


def test_parts_of_a_variable(tmp_path):
    table = tf.Variable(noise(5, 3))

    def edit(x, i):
        table[i, ::-1].assign(x)
        table.scatter_update(tf.IndexedSlices(x[None] * 2, [4]))
        tf.raw_ops.ResourceScatterAdd(resource=table.handle, indices=[0, i], updates=0.5)
        table.scatter_nd_update([[3, i]], [7.0])
        table.scatter_nd_add([[1], [1]], [x, x])
        return (
            table.sparse_read([4, i]),
            table.gather_nd([[3, 0]]),
            tf.raw_ops.VariableShape(input=table.handle),
            table + 0,
        )

    traced = Traced(edit, [X, np.int32(0)], keep=table)
    path = traced.saved_model(tmp_path)
    assert set(CLAIMS["parts"].split()) <= operators_in(path)
    session = strida.Session(path)
    for i in range(3):
        assert_agree(session.run({"x0": X + i, "x1": np.int32(i)}), traced.expect({"x0": X + i, "x1": np.int32(i)}))


@pytest.mark.parametrize("form", ["saved_model", "tflite", "strida"])
def test_a_cut_keeps_the_assignments(tmp_path, form):
    total = tf.Variable(1.0, name="total")
    traced = Traced(lambda x: (total * 1, total.assign_add(x)), [np.float32(0)], keep=total)
    path = traced.tflite(tmp_path) if form == "tflite" else traced.saved_model(tmp_path)
    if form == "strida":
        strida.convert(path, path := tmp_path / "whole.strida")
        with pytest.raises(strida.InvalidArgumentError, match="a variable's next value"):
            strida.convert(path, tmp_path / "part.strida", outputs=["total#next"])
        with pytest.raises(strida.InvalidArgumentError, match="no output named 'total#next'"):
            strida.Session(path, state={"x0": "total#next"})
    strida.convert(path, tmp_path / "part.strida", outputs=["y0"])
    session = strida.Session(tmp_path / "part.strida")
    assert [session.run({"x0": np.float32(2)}) for _ in range(3)] == [{"y0": 1}, {"y0": 3}, {"y0": 5}]


def test_variables_in_several_blocks_of_the_index(tmp_path):
    variables = [tf.Variable(noise(i % 3 + 1), name=f"v{i}") for i in range(30)] + [
        tf.Variable([True, False, True]),
        tf.Variable("text"),
    ]
    module = tf.Module()
    module.variables_ = {str(i) + "k" * 12000: variable for i, variable in enumerate(variables)}
    module.call = tf.function(
        lambda x: {"y": tf.concat([*variables[:30], tf.where(variables[30], x, -x)], 0)},
        input_signature=[tf.TensorSpec([3], name="x")],
    )
    tf.saved_model.save(module, str(tmp_path), signatures=module.call)
    assert (tmp_path / "variables/variables.index").stat().st_size > 2**18  # The size of a block.
    assert_agree(run(tmp_path / "saved_model.pb", {"x": X}), {"y": module.call(X)["y"].numpy()})


@pytest.fixture(params=["saved_model", "tflite"])
def two_signatures(request, tmp_path):
    module = tf.Module()
    module.scale = tf.Variable(3.0)
    module.up = tf.function(lambda low: {"high": low * module.scale}, input_signature=[tf.TensorSpec([3], name="low")])
    module.down = tf.function(
        lambda high: {"low": high / module.scale, "same": high}, input_signature=[tf.TensorSpec([3], name="high")]
    )
    tf.saved_model.save(module, str(tmp_path / "saved"), signatures={"up": module.up, "down": module.down})
    (tmp_path / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved")).convert())
    return tmp_path / ("saved" if request.param == "saved_model" else "model.tflite")


def test_signatures(tmp_path, two_signatures, strida_command):
    words = [strida_command, "inspect", two_signatures, "--tensors", "--json", "--signature", "up"]
    report = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
    assert sorted(report["signatures"]) == ["down", "up"]
    assert any((op["inputs"][:1], op["outputs"]) == (["low"], ["high"]) for op in report["operators"])
    subprocess.run(
        [strida_command, "compare", two_signatures, "--signature", "up", "--against", "reference"], check=True
    )
    strida.convert(two_signatures, tmp_path / "up.strida", signature="up")
    assert_agree(run(tmp_path / "up.strida", {"low": X}), {"high": X * 3})
    assert_agree(run(strida.Model(two_signatures, signature="down"), {"high": X}), {"low": X / 3, "same": X})
    with pytest.raises(strida.InvalidArgumentError, match=r"several signatures.*('down', 'up'|'up', 'down')"):
        strida.Session(two_signatures)
    with pytest.raises(strida.InvalidArgumentError, match="no signature 'sideways'"):
        strida.Model(two_signatures, signature="sideways")
    with pytest.raises(strida.InvalidArgumentError, match="it has no signatures"):
        strida.Model(tmp_path / "up.strida", signature="up")


def test_a_default_in_a_signature(tmp_path):
    module = tf.Module()
    two = tf.constant(2.0)
    module.call = tf.function(lambda x, k=two: {"y": x * k}, input_signature=[tf.TensorSpec([3]), tf.TensorSpec([])])
    tf.saved_model.save(module, str(tmp_path), signatures=module.call)
    assert_agree(run(tmp_path, {"x": X}), {"y": X * 2})
    assert_agree(run(tmp_path, {"x": X, "k": np.float32(5)}), {"y": X * 5})


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda x: tf.debugging.assert_less(x, 9.0), "Assert.*the asserted condition"),
        (lambda x: tf.debugging.check_numerics(tf.sqrt(9 - x), "the root"), "finite .the root"),
    ],
)
def test_a_failed_check_fails_the_run(tmp_path, check, message):
    session = strida.Session(Traced(lambda x: (check(x), x + 1)[1], [X]).saved_model(tmp_path))
    with pytest.raises(strida.InvalidArgumentError, match=message):
        session.run({"x0": X + 20})
    assert_agree(session.run({"x0": X}), {"y0": X + 1})


@pytest.mark.parametrize("form", ["graph_def", "tflite"])
def test_random_numbers(tmp_path, form):
    """No two engines draw the same, so these are their distributions."""

    def draw(logits):
        return tf.random.uniform([20000], seed=1), tf.random.normal([20000]), tf.random.categorical(logits, 20000)

    chances = np.float32([[0.1, 0.6, 0.3]])
    traced = Traced(draw, [chances])
    path = getattr(traced, form)(tmp_path)
    assert set(CLAIMS[form].split()) <= operators_in(path)
    ours, theirs = run(path, {"x0": np.log(chances)}), traced.expect({"x0": np.log(chances)})
    for name, expected in theirs.items():
        assert (ours[name].dtype, ours[name].shape) == (expected.dtype, expected.shape)
        cuts = np.quantile(expected, [0.05, 0.3, 0.5, 0.9])
        np.testing.assert_allclose(*[(y.reshape(-1, 1) <= cuts).mean(0) for y in (ours[name], expected)], atol=0.03)


def test_conditions_that_are_not_bools(tmp_path):
    def loop(n, x):
        specs = [tf.TensorSpec([], tf.int32), tf.TensorSpec([None])]
        trace = lambda function: tf.function(function).get_concrete_function(*specs)  # noqa: E731
        counted = tf.raw_ops.While(input=[n, x], cond=trace(lambda n, x: n), body=trace(lambda n, x: [n - 1, x * 2]))
        emptied = tf.raw_ops.While(
            input=[n, x], cond=trace(lambda n, x: x * 0), body=trace(lambda n, x: [n + 1, x[1:]])
        )
        return counted[1], emptied[0]

    inputs = {"x0": np.int32(2), "x1": X}
    traced = Traced(loop, inputs.values(), [[], [None]])
    assert_agree(run(traced.graph_def(tmp_path), inputs), traced.expect(inputs))
