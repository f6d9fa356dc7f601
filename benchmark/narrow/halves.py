"""How far float16 arithmetic moves the outputs, on the devices that have it."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

import cases
import numpy as np

NETWORKS = ("detector", "minilm", "mobilenet_v2")
EMULATOR = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a76")


def error_cell(command: list[str], backend: str, case: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--backend", backend, "--precision", "fp16", "--inputs", case / "inputs.npz", "-o", f"{scratch}/y.npz"]
        done = subprocess.run([*command, "run", case / "model.onnx", *map(str, flags)], capture_output=True, text=True)
        if done.returncode != 0 or "ran in fp32" in done.stderr:
            return "has no fp16" if done.returncode == 0 else f"failed: {done.stderr.strip()}"
        got = cases.load(Path(scratch, "y.npz"))
    errors = [np.abs(got[name] - y).max() / np.abs(y).max() for name, y in cases.load(case / "expected.npz").items()]
    return f"{np.max(errors):.3%}"


def report(arguments: argparse.Namespace) -> str:
    devices = {backend: ([arguments.strida], backend) for backend in ("vulkan", "opencl")}
    if arguments.arm64.exists():
        devices["emulated arm64"] = ([*EMULATOR, str(arguments.arm64)], "cpu")
    folder = cases.BUILD / "workloads"
    cases.generate_missing(folder, NETWORKS)
    rows = [[name, *(error_cell(*device, folder / name) for device in devices.values())] for name in NETWORKS]
    return cases.markdown_table(["Largest error in fp16, of the largest output (target: 2%)", *devices], rows)
