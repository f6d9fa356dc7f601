"""The workloads as folders of model.onnx, inputs.npz and expected.npz, the rule by which outputs agree, and helpers."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
TOLERANCE = 1e-3

NETWORKS = (
    "mobilenet_v2",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "squeezenet1_1",
    "resnet50",
    "shufflenet_v2_x1_0",
    "detector",
    "super_resolution",
    "swin_t",
    "minilm",
    "decoder_step",
)
GEOMETRY = ("append_1k", "append_10k", "window", "ragged", "chain", "permute")
WORKLOADS = (*NETWORKS, *GEOMETRY)
UNTUNED = (
    "resnet34",
    "regnety_008",
    "densenet121",
    "inception_v3",
    "mnasnet_100",
    "ghostnet_100",
    "convnext_atto",
    "deit_tiny_patch16_224",
    "mobilevit_xxs",
)


def load(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


def is_complete(case: Path) -> bool:
    return all((case / name).exists() for name in ("model.onnx", "inputs.npz", "expected.npz"))


def generate_missing(folder: Path, names: Iterable[str]) -> None:
    missing = [name for name in names if not is_complete(folder / name)]
    for script, family in (("networks.py", NETWORKS), ("geometry.py", GEOMETRY), ("untuned.py", UNTUNED)):
        if wanted := [name for name in missing if name in family]:
            command = [sys.executable, str(HERE / "workloads" / script), str(folder), *wanted]
            subprocess.run(command, check=True, stdout=sys.stderr)


def difference(got: NDArray[Any], expected: NDArray[Any]) -> str | None:
    """Floats agree when the largest error is at most TOLERANCE of the largest expected magnitude."""
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"is {got.dtype}{list(got.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind != "f":
        return None if np.array_equal(got, expected) else f"differs in {np.count_nonzero(got != expected)} elements"
    finite = np.isfinite(expected) & np.isfinite(got)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True):
        return "has NaN or infinity in other places"
    error = np.abs(got[finite].astype(np.float64) - expected[finite]).max(initial=0)
    allowed = TOLERANCE * np.abs(expected[finite]).max(initial=0)
    return None if error <= allowed else f"is off by {error:.3g}, where {allowed:.3g} is allowed"


def relative_error(got: NDArray[Any], expected: NDArray[Any]) -> float:
    """The root mean square of the difference, over that of what is expected."""
    return float(np.linalg.norm(got.astype(np.float64).reshape(expected.shape) - expected) / np.linalg.norm(expected))


def disagreements(got: Arrays, expected: Arrays) -> list[str]:
    if not expected:
        return ["there is no expected output"]
    found = {name: difference(got[name], value) if name in got else "is missing" for name, value in expected.items()}
    return [f"{name} {problem}" for name, problem in found.items() if problem]


def with_progress(names: Sequence[str]) -> Iterator[str]:
    for number, name in enumerate(names, 1):
        print(f"[{number}/{len(names)}] {name}", file=sys.stderr)
        yield name


def time_turn(call: Callable[[], object], rest_seconds: float, seconds: float) -> float:
    """The median of a few calls, after a rest in which the previous library's threads stop spinning."""
    time.sleep(rest_seconds)
    call()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def spread(values: Sequence[float], scale: float = 1) -> str:
    return f"{statistics.median(values) * scale:.2f} ({min(values) * scale:.2f} to {max(values) * scale:.2f})"


def markdown_table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
