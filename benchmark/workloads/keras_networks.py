"""Export Keras applications with seeded weights, in every format: keras_networks.py OUT_DIR NAME..."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SHAPE = (1, 224, 224, 3)


def build(name: str, pictures: np.ndarray) -> Any:
    """Its norms take the moments of these pictures, since fresh ones let the signal fade to nothing."""
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None, input_shape=SHAPE[1:], classifier_activation=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(pictures, training=True)
    return model


def export(folder: Path) -> None:
    pictures = np.random.default_rng(0).uniform(0, 255, (4, *SHAPE[1:])).astype(np.float32)
    model = build(folder.name, pictures)
    signature = [tf.TensorSpec(SHAPE, name="image")]
    call = tf.function(
        lambda image: {"logits": tf.identity(model(image, training=False), "logits")}, input_signature=signature
    )
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", call, signature)
    archive.write_out(str(folder / "saved"), verbose=False)
    (folder / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved")).convert())

    frozen = convert_variables_to_constants_v2(call.get_concrete_function()).graph.as_graph_def()
    frozen = tf.compat.v1.graph_util.extract_sub_graph(frozen, ["logits"])
    (folder / "model.pb").write_bytes(frozen.SerializeToString())
    tf2onnx.convert.from_graph_def(
        frozen,
        input_names=["image:0"],
        output_names=["logits:0"],
        inputs_as_nchw=["image:0"],
        tensors_to_rename={"image:0": "image", "logits:0": "logits"},
        opset=18,
        output_path=str(folder / "model.onnx"),
    )
    np.savez(folder / "inputs.npz", image=pictures[:1])
    np.savez(folder / "expected.npz", logits=call(pictures[:1])["logits"].numpy())


if __name__ == "__main__":
    for each in sys.argv[2:]:
        export(Path(sys.argv[1], each))
