"""`strida devices`, and the flags and reports of the GPU backends."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import strida


@pytest.fixture
def mixed(onnx_model, cli):
    """A model of which a GPU runs one half, with its case in the current folder."""
    x, d = np.eye(8, dtype=np.float32), np.zeros(3)
    np.savez("inputs.npz", x=x, d=d)
    np.savez("expected.npz", y=x, e=d + 1)
    return onnx_model("""g (float[8, 8] x, double[3] d) => (float[8, 8] y, double[3] e) {
        [narrow] y = MatMul(x, x)
        [wide] e = Exp(d) }""")


def test_devices(cli, gpu):
    report = json.loads(cli("devices", "--json"))
    assert report.keys() == strida.devices().keys()
    (default,) = (device for device in report[gpu]["devices"] if device["is_default"])
    assert f"{default['index']}: {default['name']} (the default)" in cli("devices")


def test_without_a_driver(cli, gpu, mixed, monkeypatch):
    monkeypatch.setenv(f"STRIDA_{gpu.upper()}_LIBRARY", "./missing.so")
    assert re.search(rf"{gpu}\n  none: .*missing\.so", cli("devices"))
    assert "missing.so" in cli("verify", mixed, ".", "--backend", gpu, status=1)


@pytest.mark.parametrize("line", ["run --inputs inputs.npz", "verify .", "bench --runs 1"])
def test_what_falls_back_is_named_or_refused(cli, gpu, mixed, line):
    command, *rest = line.split()
    arguments = [command, mixed, *rest, "--backend", gpu, "--device", 0]
    assert cli(*arguments, warns=True).endswith(f"1 operator fell back from {gpu} to the CPU: wide\n")
    assert re.search("wide.*strict", cli(*arguments, "--strict", status=1))


def test_a_wrong_device(cli, gpu, mixed):
    assert "abacus" in cli("verify", mixed, ".", "--backend", gpu, "--device", "abacus", status=1)
    assert "no devices" in cli("verify", mixed, ".", "--device", 0, status=1)


def test_the_profile_has_each_steps_time_and_backend(cli, gpu, mixed):
    arguments = ["bench", mixed, "--backend", gpu, "--runs", 2, "--profile"]
    report, _ = json.JSONDecoder().raw_decode(cli(*arguments, "--json", warns=True))
    steps = {step["operators"][0]: step for step in report["models"][0]["profile"] if step["operators"]}
    assert {name: step["backend"] for name, step in steps.items()} == {"narrow": gpu, "wide": "cpu"}
    assert all(step["seconds"] > 0 for step in steps.values())
    assert all(step["share_of_peak"] is None for step in steps.values())
    assert report["models"][0]["first_run_stats"]["programs_compiled"] > 0
    text = cli(*arguments, warns=True)
    assert report["models"][0]["stats"]["device"] in text
    assert re.search(rf"GFLOP/s +{gpu} +matmul .* narrow", text)


def test_inspect_shows_what_runs_where(cli, gpu, mixed):
    text = cli("inspect", mixed, "--regions", "--backend", gpu)
    assert re.search(rf"narrow +{gpu}\n", text)
    assert re.search(r"wide +cpu\n", text)
    assert re.search(rf"Where the steps run\n  cpu +map\n  {gpu} +matmul", text)


def test_the_cache_is_written_but_never_over_an_input(cli, gpu, mixed):
    arguments = ["inspect", mixed, "--regions", "--json", "--inputs", "inputs.npz", "--backend", gpu, "--cache"]
    first, second = (json.loads(cli(*arguments, "programs"))["stats"]["programs_compiled"] for _ in range(2))
    assert first > 0
    assert second == 0
    for path in (mixed, Path("inputs.npz")):
        before = path.read_bytes()
        assert "would overwrite" in cli(*arguments, path, status=1)
        assert path.read_bytes() == before
