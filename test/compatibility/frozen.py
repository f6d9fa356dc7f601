"""Reads and runs the frozen files."""

import hashlib
import json
import os
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import strida

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FILES = HERE / "files"
HASHES = HERE / "files.sha256"

# Of an output's largest finite magnitude. All other types must be equal.
TOLERANCES = {"float16": 2**-10, "float32": 1e-5, "float64": 1e-12}
# Beside 4-bit weights, the CPU may round activations to 15 bits.
ROUNDED = {"float32": 1e-4}


def cases():
    return sorted(path.parent for path in FILES.glob("*/model.strida"))


def hashes(folder):
    """As `sha256sum` lists them."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(HERE)}" for path in paths]


def tool(*command, check=True):
    """Runs one of the system's programs, without the sanitizers that may be preloaded for Strida."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=check)


def decode(path):
    """The version, the `Model` table and the weights, read by docs/file-format.md with none of Strida's code."""
    data = path.read_bytes()
    version, length = struct.unpack_from("<II", data, 8)
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "graph.bin")
        graph.write_bytes(data[32 : 32 + length])
        flags = ("--json", "--strict-json", "--raw-binary", "--no-warnings")
        tool("flatc", *flags, "-o", folder, ROOT / "schema/model.fbs", "--", graph)
        return version, json.loads(graph.with_suffix(".json").read_text()), data[(32 + length + 63) // 64 * 64 :]


def mix(other, x, *, gain, shift, order, weights, table, then):
    """The custom operator of the case `custom`. It works on tensors and on arrays."""
    assert (other, then) == (None, "negate")
    return -(x[order] * gain + shift + sum(weights) + float(table[1, 0]))


def load(path):
    """An archive's arrays. Those named NAME/0, NAME/1 and so on are the sequence NAME."""
    values = {}
    with np.load(path) as archive:
        for key, array in archive.items():
            name, slash, _ = key.partition("/")
            values[name] = [*values.get(name, []), array] if slash else array
    return values


def assert_agree(actual, expected, name, tolerances):
    if isinstance(expected, list):
        for i, pair in enumerate(zip(actual, expected, strict=True)):
            assert_agree(*pair, f"{name}/{i}", tolerances)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if tolerance := tolerances.get(expected.dtype.name):
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


def check(case, backend, custom="host_functions", **options):
    """Runs a case's steps in one session, and asserts that each gives the expected outputs."""
    if case.name == "custom":
        options[custom] = {"com.example.Mix": mix}
    rounds = backend == "cpu" and case.name.startswith(("weights_int4", "imported_4_bits"))
    tolerances = ROUNDED if rounds else TOLERANCES
    session = strida.Session(case / "model.strida", backend, threads=1, **options)
    for step in sorted(case.glob("test_data_set_*")) or [case]:
        outputs, expected = session.run(load(step / "inputs.npz")), load(step / "expected.npz")
        assert {name for name, value in outputs.items() if value is not None} == set(expected)
        for name, value in expected.items():
            assert_agree(outputs[name], value, name, tolerances)
