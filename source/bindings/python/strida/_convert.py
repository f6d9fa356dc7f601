"""Conversion to the .strida format."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arguments import Path, to_count, to_memory_limit, to_name, to_operator_names, to_path, to_signature
from ._arrays import to_input
from ._errors import InvalidArgumentError
from ._port import Port, to_port


def convert(
    source: Path,
    target: Path,
    weights: str | None = None,
    calibrate: Iterable[Mapping[str, Any]] | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    inputs: Iterable[str] | Mapping[str, DTypeLike | None] | None = None,
    outputs: Iterable[str] | None = None,
    custom: Iterable[str] = (),
    signature: str | None = None,
    block_size: int | Literal["channel"] | None = None,
    keep_float: int = 0,
    memory_limit: int | None = None,
) -> dict[str, Any] | None:
    """Converts a model to a .strida file, which needs no other file. On failure, `target` stays as it was.

    Args:
        source: An ONNX, TFLite, GraphDef or .strida file, or a SavedModel's folder.
        target: The file to write.
        weights: "fp16", "int8" or "int4", to store and run them so.
        calibrate: Samples of the inputs, as `run` takes them. Activations are quantised to their ranges.
        shapes: Fixes the shapes of inputs, as in `{"image": (1, 3, 224, 224)}`.
        inputs: Cuts the model at these tensors, which become its first inputs. Where the model does not declare their
            types, give those too, as in `{"features": "float32"}`. Its own inputs stay if they are still needed.
        outputs: Cuts the model at these tensors, which replace its outputs. What is cut away need not be supported.
        custom: Operators that sessions will define, such as "com.example.Blur".
        signature: Which of a SavedModel or TFLite file. By default its only one, or else "serving_default".
        block_size: How many weights share a scale. By default 32 for int4, and else a whole "channel".
        keep_float: So many of the calibrated layers stay in float32: those that lose most.
        memory_limit: The bytes that importing may take. By default the machine's memory.

    Returns:
        With `weights` or `calibrate`, what each layer loses, and how far the outputs move on the samples.
    """
    path = to_path("target", target)
    compresses = weights is not None or calibrate is not None
    if not compresses and (block_size is not None or keep_float):
        raise InvalidArgumentError("block_size needs weights=, and keep_float needs calibrate=")
    model = _native.Model.open(
        to_path("source", source),
        _to_shapes({} if shapes is None else shapes),
        _to_inputs(inputs),
        [to_name(name) for name in _to_names("outputs", outputs)],
        to_operator_names(custom),
        to_signature(signature),
        to_memory_limit(memory_limit),
    )
    report = "null"
    if compresses:
        model, report = model.compress(
            "int8" if weights is None else str(weights),
            -1 if block_size == "channel" else to_count("block_size", block_size or 0, bits=64),
            [] if calibrate is None else _to_samples(calibrate, [to_port(port) for port in model.inputs()]),
            calibrate is not None,
            to_count("keep_float", keep_float, bits=32),
        )
    model.save(path)
    result: dict[str, Any] | None = json.loads(report)
    return result


def _to_samples(given: Iterable[Mapping[str, Any]], ports: list[Port]) -> list[dict[int, Any]]:
    advice = "calibrate must be an iterable of dicts of inputs, as in [{'image': array}]"
    if not isinstance(given, Iterable) or isinstance(given, Mapping | str | bytes):
        raise InvalidArgumentError(f"{advice}, not {type(given).__name__}")
    indices = {port.name: index for index, port in enumerate(ports)}
    samples: list[dict[int, Any]] = []
    for number, sample in enumerate(given):
        if not isinstance(sample, Mapping):
            raise InvalidArgumentError(f"{advice}, but sample {number} is {type(sample).__name__}")
        samples.append({})
        for name, value in sample.items():
            if name not in indices:
                raise InvalidArgumentError(f"sample {number} has {name!r}, but the inputs are: {', '.join(indices)}")
            port = ports[indices[name]]
            if port.is_sequence:
                raise InvalidArgumentError(f"'{name}' is a sequence, which a sample cannot have")
            try:
                array = to_input(value, port)
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"sample {number}: {error}") from None
            if array is not None:  # A generator may fill one array again and again, so this is a copy.
                samples[-1][indices[name]] = np.asarray(array).copy()
    return samples


def _to_names(what: str, given: Iterable[str] | None) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) else list(given) if isinstance(given, Iterable) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InvalidArgumentError(f"{what} must name one or more tensors, or be left out, not {given!r}")
    return names


def _to_inputs(inputs: Iterable[str] | Mapping[str, DTypeLike | None] | None) -> list[tuple[bytes, str]]:
    types = inputs if isinstance(inputs, Mapping) else {}
    return [(to_name(name), _type_name(types.get(name))) for name in _to_names("inputs", inputs)]


def _type_name(dtype: DTypeLike | None) -> str:
    if dtype is None:
        return ""
    try:
        return np.dtype(dtype).name
    except (TypeError, ValueError):  # PyTorch's types, and the small ones without ml_dtypes, go by their names.
        return str(dtype).removeprefix("torch.")


def _to_shapes(shapes: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    if not isinstance(shapes, Mapping) or not all(isinstance(shape, Iterable) for shape in shapes.values()):
        raise InvalidArgumentError("shapes must map names to sizes, as in {'image': (1, 3, 224, 224)}")
    return {str(name): [to_count(f"a size of '{name}'", n, bits=64) for n in shape] for name, shape in shapes.items()}
