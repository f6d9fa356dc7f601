"""The command with bound state, steps, timeouts and optionals."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx import OptionalProto, numpy_helper

STATE = ("--state", "past=present")


def floats(*values):
    return np.array(values, "f4")


def load(path):
    with np.load(path) as archive:
        return {name: array.tolist() for name, array in archive.items()}


def write_data_set(number, **protos):
    folder = Path(f"test_data_set_{number}")
    folder.mkdir(exist_ok=True)
    for name, proto in protos.items():
        proto = numpy_helper.from_array(proto) if isinstance(proto, np.ndarray) else proto
        (folder / f"{name}.pb").write_bytes(proto.SerializeToString())


@pytest.fixture
def log(cli, onnx_model):
    np.savez("first.npz", x=floats(2), past=floats(1))
    np.savez("next.npz", x=floats(10))
    return onnx_model("""g (float[1] x, float[P] past) => (float total, float[?] present) {
        present = Concat<axis = 0>(past, x)
        total = ReduceSum<keepdims = 0>(present) }""")


@pytest.fixture
def optionals(onnx_model):
    return onnx_model("""g (optional(float[1]) x, optional(seq(float[1])) s)
            => (optional(float[1]) y, optional(seq(float[1])) t) {
        y = Identity(x)
        t = Identity(s) }""")


def test_run_takes_steps_and_a_later_call_continues(cli, log):
    shown = cli("run", log, *STATE, "--inputs", "first.npz", "--inputs", "next.npz", "-o", "a.npz")
    assert shown == "total/1: float32[] = 13\npast: float32[3] = [1, 2, 10]\n"
    assert load("a.npz") == {"total/0": 3, "total/1": 13, "past": [1, 2, 10]}
    cli("run", log, *STATE, "--inputs", "first.npz", "--resume", "a.npz", "-o", "b.npz")
    assert load("b.npz") == {"total": 15, "past": [1, 2, 10, 2]}
    np.save("x.npy", floats(4))
    cli("run", log, *STATE, "--input", "x.npy", "--input", "past=b.npz", "--steps", 2, "-o", "c.npz")
    assert load("c.npz") == {"total/0": 19, "total/1": 23, "past": [1, 2, 10, 2, 4, 4]}
    shown = cli("run", log, *STATE, "--inputs", "next.npz", "--inputs", "next.npz", "--input", "past=a.npz")
    assert "[1, 2, 10, 10, 10]" in shown


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--state", "past"], 2, "past=present"),
        (["--state", "past=nothing"], 1, "nothing"),
        ([*STATE, *STATE], 1, "bound twice"),
        ([*STATE, "--inputs", "next.npz"], 1, "'past'"),
        ([*STATE, "--inputs", "first.npz", "--inputs", "missing.npz"], 1, "step 1: missing.npz"),
        ([*STATE, "--inputs", "first.npz", "--inputs", "next.npz", "--steps", 2], 2, "leave out --steps"),
        ([*STATE, "--inputs", "first.npz", "--resume", "next.npz"], 1, "no state for 'past'"),
        ([*STATE, "--inputs", "next.npz", "--resume", "first.npz", "-o", "first.npz"], 1, "first.npz"),
        ([*STATE, "--inputs", "first.npz", "-o", "out.npy"], 1, "name a .npz file"),
        (["--resume", "first.npz"], 2, "--state"),
        (["--timeout", 0], 2, "--timeout"),
    ],
)
def test_run_refuses(cli, log, flags, status, words):
    assert words in cli("run", log, *flags, status=status)


def test_verify_feeds_the_folders_in_order(cli, log):
    write_data_set(0, input_0=floats(1), input_1=floats(), output_0=floats(1).reshape(()))
    for step in range(1, 12):
        write_data_set(step, input_0=floats(1), output_0=floats(step + 1).reshape(()))
    write_data_set(11, output_1=np.ones(12, "f4"))
    assert "Passed: 13 of 13" in cli("verify", log, ".", *STATE)
    write_data_set(11, output_1=np.ones(11, "f4"))
    assert "1 of 13" in cli("verify", log, ".", *STATE, status=1)


def test_bench_and_inspect_continue_the_state(cli, onnx_model):
    # The index leaves the table in the fourth run.
    model = onnx_model("""g (int64 past) => (int64 present, float y) <float[3] table = {1, 2, 3}, int64 one = {1}> {
        present = Add(past, one)
        y = Gather(table, past) }""")
    cli("bench", model, *STATE, "--warmup", 0, "--runs", 2)
    assert "Gather" in cli("bench", model, *STATE, "--warmup", 0, "--runs", 3, status=1)
    assert "Ran twice" in cli("inspect", model, "--regions", *STATE)
    assert "nothing" in cli("inspect", model, "--state", "nothing=y", status=1)


def test_only_run_takes_several_archives(cli, log):
    assert "--inputs" in cli("bench", log, "--inputs", "first.npz", "--inputs", "first.npz", status=2)


@pytest.mark.parametrize("command", [["run"], ["bench"], ["inspect", "--regions"]])
def test_a_timeout_stops_an_endless_loop(cli, onnx_model, command):
    model = onnx_model("""g (float x = {0}) => (float y) {
        y = Loop("", "", x) <body = body (int64 i, bool go, float a) => (bool again, float b) {
            again = Identity(go)
            b = Cos(a) }> }""")
    shown = cli(*command, model, "--timeout", 0.05, status=1)
    assert "time" in shown
    assert ("Operators" in shown) == (command[0] == "inspect")


def test_an_absent_optional_has_no_entry(cli, optionals):
    np.savez("inputs.npz", s=floats().reshape(0, 1))
    assert "y: absent" in cli("run", optionals, "--inputs", "inputs.npz", "-o", "expected.npz")
    assert load("expected.npz") == {"t": []}
    assert "Passed: 2 of 2" in cli("verify", optionals, ".")
    np.savez("expected.npz", y=floats(1))
    assert "2 of 2 outputs did not agree" in cli("verify", optionals, ".", status=1)
    assert json.loads(cli("inspect", optionals, "--json", "--regions"))["inputs"][0]["is_optional"]


def test_verify_reads_onnx_optionals(cli, optionals):
    tensor, sequence = numpy_helper.from_optional(floats(1)), numpy_helper.from_optional([floats(2), floats(3)])
    empty = OptionalProto(elem_type=OptionalProto.TENSOR)
    write_data_set(0, input_0=tensor, input_1=sequence, output_0=tensor, output_1=sequence)
    write_data_set(1, input_0=empty, input_1=empty, output_0=empty, output_1=empty)
    assert "Passed: 4 of 4" in cli("verify", optionals, ".")
    write_data_set(0, output_1=empty)
    assert "it should be absent" in cli("verify", optionals, ".", status=1)
