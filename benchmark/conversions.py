"""Converts a workload for an engine, and keeps what the peers' converters made, since they are slow."""

from __future__ import annotations

import functools
import hashlib
import inspect
import tempfile
from pathlib import Path

import cases
from engines import ENGINES, Engine
from worker import Trial, Worker

CACHE = cases.BUILD / "converted"
POINTER = "name"  # The file in an entry that names the one to open.


def convert(engine: str, case: Path, folder: Path, seconds_allowed: float | None) -> Path:
    with Worker(engine, seconds_allowed) as converter:  # Its memory is not the runtime's.
        return converter.call(Trial.convert, case / "model.onnx", folder)


@functools.cache
def fingerprint(case: Path) -> str:
    """Of the model, any external weights, and the inputs, whose shapes some converters take."""
    digest = hashlib.sha256()
    for path in sorted(path for path in case.glob("*") if path.is_file() and path.name != "expected.npz"):
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


def cached(engine: str, version: str, case: Path, seconds_allowed: float | None) -> Path:
    if ENGINES[engine].convert is Engine.convert:
        return case / "model.onnx"
    key = "\n".join([version, inspect.getsource(ENGINES[engine]), fingerprint(case)])
    entry = CACHE / f"{case.name}-{engine}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    if not entry.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch) / "entry"
            draft.mkdir()
            (draft / POINTER).write_text(convert(engine, case, draft, seconds_allowed).name)
            if not entry.exists():  # Another race may have got there first.
                draft.rename(entry)
    return entry / (entry / POINTER).read_text()
