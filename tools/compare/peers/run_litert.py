"""Runs a TFLite model on LiteRT, and reads any of its main subgraph's tensors. See peer_protocol.py."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import ai_edge_litert
from ai_edge_litert.interpreter import Interpreter
from peer_protocol import choose_signature, serve


def plain(name: str) -> str:
    return name.removesuffix(":0")


def run(model: Path, request: dict[str, Any]) -> list[Any]:
    given = {port["name"]: port["elements"][0] for port in request["inputs"]}
    wanted = [port["name"] for port in request["outputs"]]
    interpreter = Interpreter(str(model))
    if any(op["op_name"].startswith("Flex") for op in interpreter._get_ops_details()):
        raise ValueError("it lacks the Flex operators; verify the SavedModel that the file came from")
    key = choose_signature(list(interpreter.get_signature_list()), request)
    if key is None:
        inputs = {plain(tensor["name"]): tensor for tensor in interpreter.get_input_details()}
        outputs = {plain(tensor["name"]): tensor for tensor in interpreter.get_output_details()}
    else:
        runner = interpreter.get_signature_runner(key)
        inputs, outputs = runner.get_input_details(), runner.get_output_details()
    if strangers := sorted(given.keys() - inputs.keys()):
        raise ValueError(f"it cannot start at {strangers[0]!r}, which is not an input of the whole model")
    if lacking := sorted(inputs.keys() - given.keys()):
        raise ValueError(f"it runs the whole model, and so also needs the input {lacking[0]!r}")

    if outputs.keys() >= set(wanted) and key is not None:
        results = runner(**given)
        return [results[name] for name in wanted]
    # Keeping every tensor also turns XNNPACK off.
    interpreter = Interpreter(str(model), experimental_preserve_all_tensors=not outputs.keys() >= set(wanted))
    indices = {}
    for tensor in reversed(interpreter.get_tensor_details()):
        indices[plain(tensor["name"])] = indices[f"{plain(tensor['name'])}#{tensor['index']}"] = tensor["index"]
    indices |= {name: tensor["index"] for name, tensor in outputs.items()}
    for name, array in given.items():
        interpreter.resize_tensor_input(inputs[name]["index"], array.shape)
    interpreter.allocate_tensors()
    for name, array in given.items():
        interpreter.set_tensor(inputs[name]["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(indices[name]) for name in wanted]


if __name__ == "__main__":
    serve(ai_edge_litert.__version__, run)
