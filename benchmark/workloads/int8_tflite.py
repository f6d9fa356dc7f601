"""The int8 networks for LiteRT, which reads no ONNX: int8_tflite.py OUT_DIR NAME...

They have the layers and sizes of the workloads of those names, and other seeded weights.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras_networks
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

KERAS = {"mobilenet_v2": "MobileNetV2", "resnet50": "ResNet50"}
TOKENS, WIDTH, HEADS, LAYERS, VOCABULARY = 128, 384, 12, 6, 30522


def encoder() -> Callable[[Any], Any]:
    random = np.random.default_rng(0)

    def weights(*shape: int) -> Any:
        return tf.constant(random.normal(0, 0.02, shape), tf.float32)

    def dense(x: Any, width: int) -> Any:
        return x @ weights(x.shape[-1], width) + weights(width)

    def norm(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, -1, keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-12) * (1 + weights(WIDTH)) + weights(WIDTH)

    def run(ids: Any) -> Any:
        x = norm(tf.gather(weights(VOCABULARY, WIDTH), ids) + weights(TOKENS, WIDTH))
        for _ in range(LAYERS):
            q, k, v = (tf.transpose(tf.reshape(dense(x, WIDTH), (TOKENS, HEADS, -1)), (1, 0, 2)) for _ in range(3))
            attended = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * (WIDTH / HEADS) ** -0.5) @ v
            x = norm(x + dense(tf.reshape(tf.transpose(attended, (1, 0, 2)), (TOKENS, WIDTH)), WIDTH))
            x = norm(x + dense(tf.nn.gelu(dense(x, 4 * WIDTH)), WIDTH))
        return x

    return run


def export(folder: Path) -> None:
    """A network of pictures is int8 throughout. The encoder quantises its activations as it runs."""
    random = np.random.default_rng(0)
    sample: np.ndarray
    if folder.name in KERAS:
        pictures = random.uniform(0, 255, (4, *keras_networks.SHAPE[1:])).astype(np.float32)
        network, sample = keras_networks.build(KERAS[folder.name], pictures), pictures[:1]
    else:
        network, sample = encoder(), random.integers(0, VOCABULARY, TOKENS, np.int32)
    call = tf.function(lambda x: {"y": network(x)}).get_concrete_function(
        tf.TensorSpec(sample.shape, sample.dtype, "x")
    )
    frozen = convert_variables_to_constants_v2(call)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if folder.name in KERAS:
        converter.representative_dataset = lambda: [[sample]]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(converter.convert())
    np.savez(folder / "inputs.npz", x=sample)
    np.savez(folder / "expected.npz", Identity=call(sample)["y"].numpy())


if __name__ == "__main__":
    for each in sys.argv[2:]:
        export(Path(sys.argv[1], each))
