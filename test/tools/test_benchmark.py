"""benchmark/compare.py runs both engines, and notices a wrong output."""

import json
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
