"""The command on these formats: cutting, and comparing with the source's own framework."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from beside_tensorflow import Traced, assert_agree, noise, run
from handmade import Given, Handmade, options

import strida

X, W = noise(1, 6, 6, 3), noise(3, 3, 3, 4)


def network(x):
    return tf.nn.softmax(tf.nn.max_pool2d(tf.nn.conv2d(x, W, 1, "SAME", name="conv"), 2, 2, "SAME", name="pool"))


@pytest.fixture
def command(strida_command):
    return lambda *words: subprocess.run(
        [strida_command, *map(str, words)], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("form", "peer"), [("tflite", "LiteRT"), ("graph_def", "TensorFlow"), ("saved_model", "TensorFlow")]
)
def test_verify(tmp_path, command, form, peer):
    path = getattr(Traced(network, [X], [[None, 6, 6, 3]]), form)(tmp_path)
    path = path.rename(tmp_path / "no extension")
    done = command(
        "convert", path, "-o", tmp_path / "out.strida", "--shape", "x0=2x6x6x3", "--verify", "--python", sys.executable
    )
    assert done.returncode == 0, done.stderr
    assert f"on {peer} 2." in done.stdout
    assert "Passed: 1 of 1 output agreed" in done.stdout
    done = command("compare", path, "--against", "onnxruntime")
    assert done.returncode == 2
    assert f"a model of {peer}'s" in done.stderr


def test_verify_finds_the_operator_that_differs(tmp_path, command):
    """LiteRT skips a fused tanh."""
    made = Handmade()
    pooled, summed = made.tensor("float32", [], "pooled"), made.tensor("float32", [], "summed")
    made.add(
        "MAX_POOL_2D",
        [Given(X)],
        [pooled],
        options("Pool2DOptions", strideW=1, strideH=1, filterWidth=2, filterHeight=2),
    )
    made.add("ADD", [pooled, pooled], [summed], options("AddOptions", fusedActivationFunction=4))
    made.add("NEG", [summed], [made.output()])
    done = command(
        "convert", made.save(tmp_path), "-o", tmp_path / "out.strida", "--verify", "--python", sys.executable
    )
    assert done.returncode == 1
    assert "The first operator that differs is ADD 'summed'" in done.stdout


@pytest.mark.parametrize("form", ["tflite", "graph_def"])
def test_a_cut_leaves_out_what_is_unsupported(tmp_path, command, form):
    traced = Traced(lambda x: tf.image.adjust_contrast(network(tf.image.adjust_hue(x, 0.1)), 2), [X])
    path = traced.tflite(tmp_path, flex=True) if form == "tflite" else traced.graph_def(tmp_path)
    listed = json.loads(command("inspect", path, "--tensors", "--json").stdout)["operators"]
    after = {op["type"]: op["outputs"][0] for op in listed}
    start, end = after["AdjustHue"], after["MAX_POOL_2D" if form == "tflite" else "MaxPool"]
    strida.convert(path, tmp_path / "part.strida", inputs={f"{start}:0": "float32"}, outputs=[end])
    expected = tf.nn.max_pool2d(tf.nn.conv2d(X, W, 1, "SAME"), 2, 2, "SAME").numpy()
    assert_agree(run(tmp_path / "part.strida", {start: X}), {end: expected})
    with pytest.raises(strida.InvalidArgumentError, match="no such tensor"):
        strida.convert(path, tmp_path / "part.strida", outputs=["nothing"])


def test_a_model_with_variables_runs_in_steps(tmp_path, command):
    total = tf.Variable(1.0, name="total")
    path = Traced(total.assign_add, [np.float32(0)], keep=total).saved_model(tmp_path)
    np.savez(tmp_path / "in.npz", x0=np.float32(2))
    done = command("run", path, "--inputs", tmp_path / "in.npz", "--steps", 3, "-o", tmp_path / "out.npz")
    assert done.returncode == 0, done.stderr
    assert dict(np.load(tmp_path / "out.npz")) == {"y0/0": 3, "y0/1": 5, "y0/2": 7}
    assert command("bench", path, "--runs", 3).returncode == 0


def test_verify_says_what_litert_cannot_check(tmp_path, command):
    path = Traced(lambda x: tf.map_fn(tf.sin, x), [X]).tflite(tmp_path, flex=True)
    done = command("convert", path, "-o", tmp_path / "out.strida", "--verify", "--python", sys.executable)
    assert done.returncode == 1
    assert "lacks the Flex operators; verify the SavedModel" in done.stderr
