"""Runs a part of an ONNX model on ONNX Runtime. See peer_protocol.py.

The model is cut as protobuf bytes, by the field numbers of onnx.proto, so that the onnx package is not needed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from peer_protocol import serve

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import. A check of a model should tell nobody about it.

import onnxruntime

MODEL_GRAPH = 7
NODE, INITIALIZER, INPUT, OUTPUT, SPARSE_INITIALIZER = 1, 5, 11, 12, 15
NODE_INPUT, NODE_OUTPUT, NODE_TYPE, NODE_ATTRIBUTE = 1, 2, 4, 5
FLOAT32 = 1


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each field's number, its payload, and all its bytes."""
    end = 0
    while end < len(message):
        start = end
        key, at = read_varint(message, start)
        if key & 7 == 2:
            size, at = read_varint(message, at)
            end = at + size
        else:
            end = read_varint(message, at)[1] if key & 7 == 0 else at + (8 if key & 7 == 1 else 4)
        yield key >> 3, message[at:end], message[start:end]


def payloads(message: memoryview, *numbers: int) -> list[memoryview]:
    return [payload for number, payload, _ in fields(message) if number in numbers]


def texts(message: memoryview, number: int) -> list[str]:
    return [bytes(payload).decode() for payload in payloads(message, number)]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def name_of(number: int, payload: memoryview) -> str:
    """Of a graph's weight, input, output or value_info."""
    if number == SPARSE_INITIALIZER:
        return name_of(INITIALIZER, payloads(payload, 1)[0])
    return "".join(texts(payload, 8 if number == INITIALIZER else 1))


def reads(node: memoryview) -> set[str]:
    """With all that its graphs read, of which the names from within do no harm."""
    names = set(texts(node, NODE_INPUT))
    for attribute in payloads(node, NODE_ATTRIBUTE):
        for graph in payloads(attribute, 6, 11):
            names.update(name_of(OUTPUT, output) for output in payloads(graph, OUTPUT))
            names.update(*(reads(inner) for inner in payloads(graph, NODE)))
    return names - {""}


def cast(source: str, target: str, element_type: int) -> bytes:
    to = field(1, "to") + field(3, element_type) + field(20, 2)
    ends = field(NODE_INPUT, source) + field(NODE_OUTPUT, target)
    return field(NODE, ends + field(NODE_TYPE, "Cast") + field(NODE_ATTRIBUTE, to))


def port_name(port: dict[str, Any]) -> str:
    return f"{port['name']}#float32" if port["small"] else str(port["name"])


def find_needed(graph: memoryview, given: set[str], wanted: list[str]) -> set[str]:
    producers = {name: node for node in payloads(graph, NODE) for name in texts(node, NODE_OUTPUT)}
    needed: set[str] = set()
    waiting = list(wanted)
    while waiting:
        name = waiting.pop()
        if name not in needed and name not in given and name in producers:
            waiting += reads(producers[name])
        needed.add(name)
    return needed


def cut_node(node: memoryview, given: set[str]) -> bytes:
    """It may be needed for one output while another is an input."""
    parts: list[bytes | memoryview] = []
    for number, payload, whole in fields(node):
        replaced = number == NODE_OUTPUT and bytes(payload).decode() in given
        parts.append(field(number, bytes(payload) + b"#replaced") if replaced else whole)
    return field(NODE, b"".join(parts))


def cut_graph(graph: memoryview, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> bytes:
    given = {port["name"] for port in inputs}
    needed = find_needed(graph, given, [port["name"] for port in outputs])
    declared = {name_of(INPUT, payload) for payload in payloads(graph, INPUT)}
    small = {port["name"] for port in inputs if port["small"]}
    computed, plain = needed - given, needed - small
    parts: list[bytes | memoryview] = []
    for port in inputs:
        if port["name"] in needed and (port["small"] or port["name"] not in declared):
            tensor_type = field(1, field(1, FLOAT32 if port["small"] else port["type"]))
            parts.append(field(INPUT, field(1, port_name(port)) + field(2, tensor_type)))
            parts += [cast(port_name(port), port["name"], port["type"])] if port["small"] else []
    for number, payload, whole in fields(graph):
        if number == NODE:
            parts += [cut_node(payload, given)] if computed.intersection(texts(payload, NODE_OUTPUT)) else []
        elif number == INPUT:
            parts += [whole] if name_of(number, payload) in plain else []
        elif number in (INITIALIZER, SPARSE_INITIALIZER):
            parts += [whole] if name_of(number, payload) in computed else []
        elif number != OUTPUT:
            parts.append(whole)
    for port in outputs:
        if port["small"] and port["name"] not in small:
            parts.append(cast(port["name"], port_name(port), FLOAT32))
        parts.append(field(OUTPUT, field(1, port_name(port))))
    return b"".join(parts)


def open_session(path: Path, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path.absolute().parent)
    )
    model = memoryview(path.read_bytes())
    graph = cut_graph(payloads(model, MODEL_GRAPH)[0], inputs, outputs)
    rest = b"".join(whole for number, _, whole in fields(model) if number != MODEL_GRAPH)
    return onnxruntime.InferenceSession(rest + field(MODEL_GRAPH, graph), options, providers=["CPUExecutionProvider"])


def run(model: Path, request: dict[str, Any]) -> list[Any]:
    session = open_session(model, request["inputs"], request["outputs"])
    types = {port.name: port.type for port in session.get_inputs() + session.get_overridable_initializers()}
    feeds = {
        port_name(port): port["elements"] if "seq(" in types[port_name(port)] else port["elements"][0]
        for port in request["inputs"]
        if port_name(port) in types
    }
    return list(session.run([port_name(port) for port in request["outputs"]], feeds))


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    serve(onnxruntime.__version__, run)
