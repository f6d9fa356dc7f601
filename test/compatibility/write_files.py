"""Freezes each case that has no folder yet. It never writes to one that has."""

import shutil
import sys
import tempfile
from pathlib import Path

import frozen
import numpy as np
import onnx_cases  # noqa: F401
import other_cases  # noqa: F401
from authoring import CASES, seed


def save(path, values):
    arrays = {}
    for name, value in values.items():
        if isinstance(value, list):
            arrays |= {f"{name}/{i}": element for i, element in enumerate(value)}
        elif value is not None:
            arrays[name] = np.asarray(value, order="C")
    np.savez_compressed(path, **arrays)


def write(name, scratch):
    case = scratch / "case" / name
    case.mkdir(parents=True)
    seed(name)
    steps = CASES[name](case / "model.strida", scratch)
    for i, (inputs, expected) in enumerate(steps):
        folder = case / f"test_data_set_{i}" if len(steps) > 1 else case
        folder.mkdir(exist_ok=True)
        save(folder / "inputs.npz", inputs)
        save(folder / "expected.npz", expected)
    for backend in ("cpu", "reference"):
        frozen.check(case, backend)
    return case


def main():
    listed = {Path(line.split()[1]).parts[1] for line in frozen.HASHES.read_text().splitlines()}
    for name in sys.argv[1:] or CASES:
        if name in listed or (frozen.FILES / name).exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(write(name, Path(scratch)), frozen.FILES / name)
        with frozen.HASHES.open("a") as file:
            file.writelines(f"{line}\n" for line in frozen.hashes(frozen.FILES / name))
        print("Wrote", name)


if __name__ == "__main__":
    main()
