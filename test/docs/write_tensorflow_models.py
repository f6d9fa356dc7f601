"""Writes tensorflow_models/, which is checked in because the main run of the tests has no TensorFlow."""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf

FOLDER = Path(__file__).resolve().parent / "tensorflow_models"


class Classifier(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([1, 4, 4, 3], name="image")])
    def __call__(self, image):
        return {"scores": tf.reduce_mean(image, [1, 2], name="scores")}


class Meter(tf.Module):
    def __init__(self):
        self.total = tf.Variable([0.0, 0.0], name="total")

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
    def __call__(self, x):
        self.total.assign(self.total + x)
        return {"y": self.total.read_value()}


def to_tflite(module):
    with tempfile.TemporaryDirectory() as saved:
        tf.saved_model.save(module, saved, module.__call__)
        return tf.lite.TFLiteConverter.from_saved_model(saved).convert()


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    classifier = Classifier()
    tf.saved_model.save(classifier, FOLDER / "saved_model", {"encode": classifier.__call__})
    (FOLDER / "saved_model/fingerprint.pb").unlink()
    meter = Meter()
    tf.saved_model.save(meter, FOLDER / "saved_meter", meter.__call__)
    (FOLDER / "saved_meter/fingerprint.pb").unlink()
    (FOLDER / "frozen.pb").write_bytes(
        classifier.__call__.get_concrete_function().graph.as_graph_def().SerializeToString()
    )
    (FOLDER / "model.tflite").write_bytes(to_tflite(classifier))
    (FOLDER / "meter.tflite").write_bytes(to_tflite(Meter()))
