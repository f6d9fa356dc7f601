"""Turns the files that the tests write into the fuzzers' seeds: seeds.py OUT FOLDER..."""

import hashlib
import re
import sys
from pathlib import Path

import strida

SEPARATOR = b"<next file>"  # As in targets.cc.
MAX_BYTES = 32 << 10
CACHE_IDENTIFIER = b"\x89STRGPU"
TARGETS_OF = {
    ".strida": ["strida", "graph"],
    ".onnx": ["onnx"],
    ".tflite": ["tflite"],
    ".npy": ["npy"],
    ".npz": ["npy"],
    ".png": ["picture"],
    ".jpg": ["picture"],
}


def variables_beside(model):
    parts = [model.parent / f"variables/variables.{part}" for part in ("index", "data-00000-of-00001")]
    return SEPARATOR.join(part.read_bytes() for part in parts) if all(part.is_file() for part in parts) else b""


def seeds_in(path, converted):
    """Pairs of a target and its seed. `converted` is a file that it may write."""
    data = path.read_bytes()
    yield from ((target, data) for target in TARGETS_OF.get(path.suffix, []))
    if data.startswith(CACHE_IDENTIFIER):
        yield "cache", data
    if re.fullmatch(r"(in|out)put_\d+\.pb", path.name) or (path.suffix == ".onnx" and b"location" in data):
        yield "onnx_data", data
    if path.suffix == ".pb":
        variables = variables_beside(path)
        yield "graphdef", data + SEPARATOR + variables
        yield "variables", variables
    if path.suffix in (".onnx", ".tflite", ".pb"):
        try:
            strida.convert(path, converted, memory_limit=64 << 20)
        except strida.Error:
            return
        yield from seeds_in(converted, None)


def write_seeds(out, folders):
    out.mkdir(parents=True, exist_ok=True)
    seen = set()
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
            continue
        # Sweeps write thousands of models that differ only in their numbers.
        words = frozenset(re.findall(rb"[A-Za-z_]{4,}", path.read_bytes())) if path.suffix == ".onnx" else path
        if words in seen:
            continue
        seen.add(words)
        for target, data in seeds_in(path, out / "converted.strida"):
            if 0 < len(data) <= MAX_BYTES:
                (out / target).mkdir(exist_ok=True)
                (out / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), [Path(folder) for folder in sys.argv[2:]])
