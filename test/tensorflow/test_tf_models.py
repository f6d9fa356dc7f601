"""Whole models, in each format that can hold them."""

import functools
import json
import subprocess

import keras
import numpy as np
import pytest
import tensorflow as tf
from beside_tensorflow import LiteRT, Traced, assert_agree, named, noise, operators_in, run, save_graph
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import strida

FORMS = {
    "saved_model": Traced.saved_model,
    "graph_def": Traced.graph_def,
    "frames": functools.partial(Traced.graph_def, frames=True),
    "tflite": Traced.tflite,
    "flex": functools.partial(Traced.tflite, flex=True),
}
AGREEMENT = 1e-3


def check(tmp_path, traced, form, *runs, tolerance=1e-5):
    """LiteRT lacks the Flex operators, so TensorFlow stands in."""
    path = FORMS[form](traced, tmp_path)
    strida.convert(path, tmp_path / "model.strida")
    session = strida.Session(tmp_path / "model.strida", threads=1)
    for arrays in runs:
        inputs = named(arrays)
        expected = LiteRT(path).run(inputs) if form == "tflite" else traced.expect(inputs)
        assert_agree(session.run(inputs), expected, tolerance)
    return path, session


@functools.cache
def application(name, size, **options):
    """Its norms take the moments of a batch, since fresh ones let the signal fade to nothing."""
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(size, size, 3), classifier_activation=None, **options
    )
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(pictures(name, size, 8), training=True)
    return model


def pictures(name, size, count=1):
    return (
        noise(count, size, size, 3, low=0, high=255)
        if name.startswith("Efficient")
        else noise(count, size, size, 3, low=-1, high=1)
    )


def traced_model(model, example, shape=None):
    return Traced(lambda x: model(x, training=False), [example], [shape or example.shape], keep=model)


@pytest.mark.parametrize("form", ["saved_model", "graph_def", "tflite"])
@pytest.mark.parametrize("name", ["MobileNetV2", "EfficientNetB0"])
def test_a_keras_application(tmp_path, name, form):
    image = pictures(name, 96)
    traced = traced_model(application(name, 96), image, [None, 96, 96, 3])
    _, session = check(tmp_path, traced, form, [pictures(name, 96, 2)], [image], tolerance=AGREEMENT)
    assert session.inputs[0].shape == (None, 96, 96, 3)
    assert session.stats()["bytes_copied"] == 0
    assert session.stats()["fallback_ops"] == []


def test_a_function_as_it_is_frozen(tmp_path):
    model = keras.Sequential([keras.Input([None, 6]), keras.layers.LSTM(4), keras.layers.BatchNormalization()])
    x = noise(2, 7, 6)
    frozen = convert_variables_to_constants_v2(
        tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec(x.shape))
    )
    assert_agree(run(save_graph(tmp_path, frozen.graph.as_graph_def()), {"x": x}), {"Identity": model(x).numpy()})


def test_what_tracing_leaves_unread(tmp_path):
    """Among the nodes that nothing reads are lists and strings, which cannot be outputs."""

    def checked(x):
        tf.debugging.assert_less(x, 9.0)
        return tf.map_fn(tf.sin, x)

    inputs = {"x0": noise(4, 2)}
    traced = Traced(checked, inputs.values(), [[None, 2]])
    outputs = run(save_graph(tmp_path, traced.concrete.graph.as_graph_def()), inputs)
    assert_agree({"y0": outputs["Identity"]}, traced.expect(inputs))


def test_what_keras_exports(tmp_path):
    model = keras.Sequential(
        [
            keras.Input([None, 6], name="steps"),
            keras.layers.Conv1D(8, 3, padding="causal", dilation_rate=2, activation="gelu"),
            keras.layers.Dropout(0.5),
            keras.layers.LayerNormalization(),
            keras.layers.GRU(5, return_sequences=True),
            keras.layers.Dense(4, activation="softmax"),
        ]
    )
    model.export(str(tmp_path / "saved"), verbose=False)
    x = noise(2, 7, 6)
    assert_agree(run(tmp_path / "saved", {"steps": x}), {"output_0": model(x).numpy()})


@pytest.mark.parametrize("form", ["saved_model", "graph_def", "tflite"])
def test_attention_over_embeddings(tmp_path, form):
    tokens = keras.Input([None], dtype="int32")
    hidden = keras.layers.Embedding(11, 8)(tokens)
    model = keras.Model(tokens, keras.layers.MultiHeadAttention(2, 4)(hidden, hidden, use_causal_mask=True))
    ids = np.int32([[1, 5, 10, 0], [3, 3, 2, 9]])
    check(tmp_path, traced_model(model, ids), form, [ids])


@pytest.mark.parametrize("form", FORMS)
def test_a_bidirectional_lstm(tmp_path, form):
    layers = [keras.layers.Bidirectional(keras.layers.LSTM(8, return_sequences=every)) for every in (True, False)]
    model = keras.Sequential([keras.Input([None, 6]), *layers])
    x = noise(2, 7, 6)
    if form == "tflite":  # Without Flex operators, the converter needs fixed shapes.
        check(tmp_path, traced_model(model, x), form, [x])
    else:
        check(tmp_path, traced_model(model, x, [None, None, 6]), form, [x], [noise(3, 20, 6)], [x[:1, :1]])


@pytest.mark.parametrize("form", FORMS)
def test_map_fn_and_scan(tmp_path, form):
    weights = noise(4, 4) / 4  # Larger ones would magnify each rounding.

    def both(x):
        return tf.map_fn(lambda row: tf.nn.softmax(row) * 2, x), tf.scan(lambda h, row: tf.tanh(h @ weights + row), x)

    x = noise(6, 2, 4)
    check(tmp_path, Traced(both, [x], [[None, 2, 4]]), form, [x], [x[:1]], [noise(40, 2, 4)])


class Decoder(tf.Module):
    END = 0

    def __init__(self):
        super().__init__()
        random = np.random.default_rng(3)
        self.embeddings, self.recurrent, self.head = (
            tf.Variable(random.normal(size=shape).astype(np.float32)) for shape in [(12, 8), (8, 8), (8, 12)]
        )

    def __call__(self, first, limit):
        def step(i, token, state, tokens, states):
            state = tf.tanh(tf.gather(self.embeddings, token) + state @ self.recurrent * 0.4)
            token = tf.argmax(state @ self.head, -1, tf.int32)
            return i + 1, token, state, tokens.write(i, token), states.write(i, state)

        arrays = [
            tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)
            for dtype, shape in [(tf.int32, [1]), (tf.float32, [1, 8])]
        ]
        goes_on = lambda i, token, *_: (i < limit) & (token[0] != self.END)  # noqa: E731
        *_, tokens, states = tf.while_loop(goes_on, step, [0, first, tf.zeros([1, 8]), *arrays])
        return tokens.stack(), states.stack()


@pytest.mark.parametrize("form", ["saved_model", "graph_def", "frames", "flex"])
def test_a_greedy_decoder(tmp_path, form):
    decoder = Decoder()
    runs = [[np.int32([first]), np.int32(30)] for first in range(12)]
    traced = Traced(decoder, runs[1], keep=decoder)
    assert len({len(traced.expect(named(arrays))["y0"]) for arrays in runs}) > 2
    _, session = check(tmp_path, traced, form, *runs, *runs, tolerance=AGREEMENT)
    assert session.stats()["plans_built"] == 0


def test_slots_that_a_loop_leaves_unset(tmp_path):
    def early(x, n):
        array = tf.TensorArray(tf.float32, 6)
        return tf.while_loop(
            lambda i, _: i < n, lambda i, a: (i + 1, a.write(i, x * tf.cast(i, tf.float32))), [0, array]
        )[1].stack()

    runs = [[noise(2, 3), np.int32(4)], [noise(5, 3), np.int32(1)]]
    check(tmp_path, Traced(early, runs[0], [[None, 3], []]), "saved_model", *runs)


def test_tflite_s_own_lists(tmp_path):
    x = noise(5, 3)
    traced = Traced(lambda x: tf.scan(lambda a, row: a * row, x), [x], [[None, 3]])
    path = traced.tflite(
        tmp_path, legalize_custom_tensor_list_ops=True, allow_custom_ops=True, _experimental_lower_tensor_list_ops=False
    )
    assert "TensorListSetItem" in operators_in(path)
    assert_agree(run(path, {"x0": x}), traced.expect({"x0": x}))


@pytest.mark.parametrize("form", ["graph_def", "tflite"])
def test_same_padding_follows_the_shape(tmp_path, form):
    first, second = noise(3, 4, 3, 8), noise(5, 5, 8, 1)

    def network(x):
        x = tf.nn.depthwise_conv2d(tf.nn.conv2d(x, first, 2, "SAME"), second, [1, 3, 3, 1], "SAME")
        return tf.nn.avg_pool2d(tf.nn.max_pool2d(x, 3, 2, "SAME"), 2, 2, "SAME")

    runs = [[noise(1, *size, 3)] for size in [(32, 32), (33, 47), (1, 2), (50, 19)]]
    check(tmp_path, Traced(network, runs[0], [[1, None, None, 3]]), form, *runs)


def test_what_transposes_pass(tmp_path):
    """Each operator between two convolutions is rewritten for channels-first images."""
    weights, mask = noise(1, 1, 4, 4), noise(6, 1, 4)

    def network(x):
        y = tf.nn.conv2d(x, weights, 1, "SAME")
        a, b = tf.split(y, 2, -1)
        joined = tf.concat([b, tf.nn.relu(a)], 3) * mask + tf.reduce_max(y, [1], keepdims=True) - x
        sliced = tf.pad(y, [[0, 0], [1, 0], [2, 1], [1, 0]], constant_values=2)[:, 1:, ::-2, :4]
        sides = [
            joined,
            sliced,
            tf.concat([y, np.ones((2, 1, 5, 4), np.float32)], 1),
            tf.pad(y, [[0, 0], [2, 1], [0, 1], [0, 0]]),
        ]
        sums = [tf.reduce_sum(y, axes) for axes in ([1, 2], [3], [1], [0, 2], [-1, 1], [0])]
        return [tf.nn.conv2d(side, weights, 2, "VALID") for side in sides] + sums + [y]

    x = noise(2, 6, 5, 4)
    check(tmp_path, Traced(network, [x]), "graph_def", [x])


def quantized(tmp_path, traced, samples, **settings):
    return traced.tflite(
        tmp_path,
        optimizations=[tf.lite.Optimize.DEFAULT],
        representative_dataset=lambda: ([x[None]] for x in samples),
        **settings,
    )


@pytest.mark.parametrize("ends", [tf.int8, tf.uint8])
def test_a_fully_int8_mobilenet(tmp_path, ends):
    """Rounding spreads, so the measure is how far LiteRT's own result is from the float model's."""
    samples = pictures("MobileNet", 64, 8)
    traced = traced_model(application("MobileNet", 64, alpha=0.5), samples[:1])
    path = quantized(
        tmp_path,
        traced,
        samples,
        supported_ops=[tf.lite.OpsSet.TFLITE_BUILTINS_INT8],
        inference_input_type=ends,
        inference_output_type=ends,
    )
    assert not {"DEQUANTIZE"} & operators_in(path)
    peer = LiteRT(path, xnnpack=True)
    (step, zero), (out_step, out_zero) = (
        d[0]["quantization"] for d in (peer.interpreter.get_input_details(), peer.interpreter.get_output_details())
    )
    inputs = {"x0": np.clip(np.round(samples[:1] / step) + zero, ends.min, ends.max).astype(ends.as_numpy_dtype)}
    ours, theirs = run(path, inputs)["y0"], peer.run(inputs)["y0"]
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    exact = traced.expect({"x0": samples[:1]})["y0"] / out_step + out_zero
    assert np.abs(ours.astype(int) - theirs).mean() <= np.abs(theirs - exact).mean() < exact.std() / 2
    strida.convert(path, tmp_path / "model.strida")
    assert (tmp_path / "model.strida").stat().st_size < 1.2 * path.stat().st_size


@pytest.mark.parametrize("kind", ["int8", "int16", "float16", "weights"])
def test_one_quantised_block(tmp_path, kind):
    """Each rounding may fall either way, and there are five in a row."""
    weights, depthwise, dense = noise(3, 3, 8, 16) / 4, noise(3, 3, 16, 1), noise(32, 64)

    def block(x):
        y = tf.nn.relu(tf.nn.conv2d(tf.pad(x, [[0, 0], [1, 1], [0, 1], [0, 0]]), weights, 1, "SAME") + 0.5)
        y = tf.concat([y, tf.nn.depthwise_conv2d(y, depthwise, [1] * 4, "SAME") / 4], -1)
        return tf.reshape(tf.nn.max_pool2d(y, 2, 2, "SAME"), [-1, 32]) @ dense

    samples = noise(4, 6, 6, 8)
    traced, inputs = Traced(block, [samples[:1]]), {"x0": samples[:1]}
    sixteen = [tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8]
    if kind in ("int8", "int16"):
        path = quantized(tmp_path, traced, samples, **({"supported_ops": sixteen} if kind == "int16" else {}))
        assert {"QUANTIZE", "DEQUANTIZE"} <= operators_in(path)
    else:
        path = traced.tflite(
            tmp_path,
            optimizations=[tf.lite.Optimize.DEFAULT],
            supported_types=[tf.float16] if kind == "float16" else [],
        )
    tolerance = {"int8": 5 / 255, "int16": 5 / 32767, "float16": 1e-5, "weights": 2 / 255}[kind]
    assert_agree(run(path, inputs), LiteRT(path).run(inputs), tolerance)


def test_the_gpu_backends(tmp_path, strida_command):
    decoder = Decoder()
    weights = noise(3, 3, 3, 8)
    inputs = named([np.int32([4]), np.int32(9), noise(1, 9, 8, 3)])
    traced = Traced(
        lambda a, b, x: [decoder(a, b), tf.nn.relu6(tf.nn.conv2d(x, weights, 2, "SAME"))], inputs.values(), keep=decoder
    )
    np.savez(tmp_path / "inputs.npz", **inputs)
    np.savez(tmp_path / "expected.npz", **traced.expect(inputs))
    path = traced.saved_model(tmp_path)
    for backend in ("opencl", "vulkan"):
        subprocess.run([strida_command, "verify", path, tmp_path, "--backend", backend], check=True)
    report = subprocess.run([strida_command, "inspect", path, "--json"], check=True, capture_output=True).stdout
    assert [port["name"] for port in json.loads(report)["inputs"]] == list(inputs)
