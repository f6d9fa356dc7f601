"""Conversion to the .strida format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._arguments import Path, refuse, to_count, to_path
from ._errors import InvalidArgumentError


def convert(
    source: Path,
    target: Path,
    weights: str | None = None,
    calibrate: Iterable[Mapping[str, Any]] | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> None:
    """Converts a model to a .strida file, which needs no other file. On failure, `target` stays as it was.

    Args:
        source: An ONNX or .strida file.
        target: The file to write.
        weights: Not supported in this version.
        calibrate: Not supported in this version.
        shapes: Fixes the shapes of inputs, as in `{"image": (1, 3, 224, 224)}`.
    """
    refuse("weights", weights)
    refuse("calibrate", calibrate)
    _native.convert(to_path("source", source), to_path("target", target), _to_shapes({} if shapes is None else shapes))


def _to_shapes(shapes: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    if not isinstance(shapes, Mapping) or not all(isinstance(shape, Iterable) for shape in shapes.values()):
        raise InvalidArgumentError("shapes must map names to sizes, as in {'image': (1, 3, 224, 224)}")
    return {str(name): [to_count(f"a size of '{name}'", n, bits=64) for n in shape] for name, shape in shapes.items()}
