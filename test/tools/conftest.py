"""Fixtures that drive the `strida` command."""

import subprocess

import numpy as np
import pytest


@pytest.fixture
def cli(strida_command, tmp_path, monkeypatch):
    """Runs the command in the test's own folder. Returns its output, with its error if one is expected."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, warns=False):
        done = subprocess.run([strida_command, *map(str, arguments)], capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        assert bool(done.stderr) == (status != 0 or warns), done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def identity(onnx_model):
    """A model that gives its input x back as y."""
    return lambda declared: onnx_model(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")


@pytest.fixture
def seen_as(cli, identity):
    """The tensor that a model receives, for an input of a declared type and these flags."""

    def run(declared, *flags):
        cli("run", identity(declared), *flags, "-o", "seen.npz")
        with np.load("seen.npz") as archive:
            return archive["y"]

    return run
