"""Runs a part of a GraphDef or a SavedModel on TensorFlow. See peer_protocol.py."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from peer_protocol import choose_signature, serve

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # It is read on import. The command would show the log as the message.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow

tf = tensorflow.compat.v1


def run(model: Path, request: dict[str, Any]) -> list[Any]:
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}
    with tf.Graph().as_default(), tf.Session() as session:
        if request["format"] == "graphdef":
            tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
        else:
            signatures = tf.saved_model.load(
                session, ["serve"], str(model if model.is_dir() else model.parent)
            ).signature_def
            if key := choose_signature([key for key in signatures if not key.startswith("__")], request):
                inputs = {name: info.name for name, info in signatures[key].inputs.items()}
                outputs = {name: info.name for name, info in signatures[key].outputs.items()}

        def tensor(name: str, aliases: dict[str, str]) -> str:
            return aliases.get(name, name if ":" in name else f"{name}:0")

        feeds = {tensor(port["name"], outputs | inputs): port["elements"][0] for port in request["inputs"]}
        return list(session.run([tensor(port["name"], inputs | outputs) for port in request["outputs"]], feeds))


if __name__ == "__main__":
    serve(tensorflow.__version__, run)
