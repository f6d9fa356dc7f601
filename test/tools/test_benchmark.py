"""The benchmarks run their engines, and notice a wrong output."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

COMPARE = Path(__file__).resolve().parents[2] / "benchmark/compare.py"


def test_compare(tmp_path):
    command = [sys.executable, COMPARE, "ragged", "--workloads", tmp_path, "--rounds", "2", "--seconds", "0", "--json"]
    command += ["--peers", "onnxruntime"]
    (result,) = json.loads(subprocess.check_output(command))["workloads"]
    assert set(result["engines"]) == {"strida", "onnxruntime"}
    for figures in result["engines"].values():
        assert len(figures["round_seconds"]) == 2
        assert 0 < figures["peak_over_imports_bytes"] < figures["peak_bytes"]

    (result,) = json.loads(subprocess.check_output([*command, "--time-limit", "0"]))["workloads"]
    assert set(result["engines"]) == {"strida"}
    assert result["failures"]["onnxruntime"]["kind"] == "out of time"

    expected = tmp_path / "ragged/expected.npz"
    np.savez(expected, joined=np.load(expected)["joined"] * 1.01)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "strida: joined is off by" in done.stderr


def test_gpu(tmp_path, onnx_model):
    def run(*arguments, status=0):
        command = [sys.executable, COMPARE.with_name("gpu.py"), "ragged", "--workloads", tmp_path, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    case = tmp_path / "ragged"  # A small stand-in, which software GPUs finish quickly.
    case.mkdir()
    onnx_model("g (float[2, 3] x) => (float[3, 2] y) { y = Transpose(x) }").rename(case / "model.onnx")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.savez(case / "inputs.npz", x=x)
    np.savez(case / "expected.npz", y=x.T)
    assert "| ragged | agrees | agrees |" in run("--check")
    timed = run("--backends", "opencl", "--only", "networks", "--rounds", "2", "--seconds", "0")
    assert re.search(r"\| ragged \| \d+\.\d\d \|", timed)

    np.savez(case / "expected.npz", y=x.T + 1)
    assert run("--check", status=1).count("y is off by 1") == 2
