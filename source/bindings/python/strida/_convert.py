"""Conversion to the .strida format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arguments import Path, refuse, to_count, to_name, to_operator_names, to_path, to_signature
from ._errors import InvalidArgumentError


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
) -> None:
    """Converts a model to a .strida file, which needs no other file. On failure, `target` stays as it was.

    Args:
        source: An ONNX, TFLite, GraphDef or .strida file, or a SavedModel's folder.
        target: The file to write.
        weights: Not supported in this version.
        calibrate: Not supported in this version.
        shapes: Fixes the shapes of inputs, as in `{"image": (1, 3, 224, 224)}`.
        inputs: Cuts the model at these tensors, which become its first inputs. Where the model does not declare their
            types, give those too, as in `{"features": "float32"}`. Its own inputs stay if they are still needed.
        outputs: Cuts the model at these tensors, which replace its outputs. What is cut away need not be supported.
        custom: Operators that sessions will define, such as "com.example.Blur".
        signature: Which of a SavedModel or TFLite file. By default its only one, or else "serving_default".
    """
    refuse("weights", weights)
    refuse("calibrate", calibrate)
    _native.convert(
        to_path("source", source),
        to_path("target", target),
        _to_shapes({} if shapes is None else shapes),
        _to_inputs(inputs),
        [to_name(name) for name in _to_names("outputs", outputs)],
        to_operator_names(custom),
        to_signature(signature),
    )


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
