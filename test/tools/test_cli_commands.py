"""Usage, convert, bench, inspect, and what reaches the terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest


@pytest.fixture
def model(onnx_model):
    return onnx_model("""g (float[batch, 2] x, int64[batch] row) => (float[3, batch] y)
        <float[2, 3] w = {1, 2, 3, 4, 5, 6}> {
          picked = Gather(x, row)
          [product] p = MatMul(picked, w)
          y = Transpose(p)
        }""")


def test_version_and_help(cli):
    assert re.fullmatch(r"strida \d+\.\d+\.\d+\n", cli("--version"))
    for command in ("convert", "run", "verify", "bench", "inspect", "devices"):
        assert command in cli("--help")
        assert f"Example:\n  strida {command} " in cli(command, "--help")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Subcommands"),
        ("fly", "'fly' is not a command"),
        ("convert m", "--output"),
        ("verify m", "CASE_DIR"),
        ("run m --fast", "--fast"),
        ("run m --threads -1", "--threads"),
        ("run m --backend abacus", "abacus"),
        ("run m --shape 1x2", "image=1x3x224x224"),
        ("run m --shape x=1x-2", "--shape"),
        ("run m --shape x=1 --shape x=2", "twice"),
        ("run m --scale 1/0", "--scale"),
        ("run m --resize 0x4", "--resize"),
        ("bench m --runs 0", "--runs"),
        ("bench m --seconds nan", "--seconds"),
        ("bench m --runs 1 --seconds 1", "excludes"),
        ("inspect m --inputs in.npz", "--regions"),
    ],
)
def test_wrong_usage(cli, line, message):
    assert message in cli(*line.split(), status=2)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_convert_then_run(cli, model, backend):
    assert "m.strida" in cli("convert", "--shape", "x=2,2", "--shape", "row=2", model, "-o", "m.strida")
    model.unlink()
    assert json.loads(cli("inspect", "m.strida", "--json"))["inputs"][0]["shape"] == [2, 2]
    np.savez("in.npz", x=np.eye(2, dtype="f4"), row=[1, 0])
    text = cli("run", "m.strida", "--inputs", "in.npz", "--backend", backend, "--threads", 2, "--precision", "fp32")
    assert text == "y: float32[3, 2] = [[4, 1], [5, 2], [6, 3]]\n"


def test_failed_conversions_write_nothing(cli, model, onnx_model):
    unsupported = onnx_model("g (float[1] x) => (float[1] y) { a = Hop(x) y = Skip(a) }")
    error = cli("convert", unsupported, "-o", "m.strida", status=1)
    assert "Hop" in error
    assert "Skip" in error
    assert "absent.onnx" in cli("convert", "absent.onnx", "-o", "m.strida", status=1)
    assert "overwrite" in cli("convert", model, "-o", model, status=1)
    assert set(Path.cwd().iterdir()) == {model, unsupported}


def test_index_out_of_range(cli, model):
    np.savez("in.npz", x=np.eye(2, dtype="f4"), row=[1, 77])
    assert "77" in cli("run", model, "--inputs", "in.npz", status=1)


def test_bench(cli, model):
    assert "--shape x=1x2" in cli("bench", model, status=1)
    assert "does not fit" in cli("bench", model, "--shape", "x=5x3", status=1)
    flags = ("--shape", "x=5x2", "--runs", 7, "--profile")
    first, second = json.loads(cli("bench", model, model, *flags, "--json"))["models"]
    assert first["runs"] == second["runs"] == 7
    assert 0 < first["min_seconds"] <= first["median_seconds"] <= first["p90_seconds"]
    assert first["generated_inputs"] == ["x float32[5, 2]", "row int64[5]"]
    (step,) = (step for step in first["profile"] if "product" in step["operators"])
    assert (step["calls"], step["flops"]) == (1, 2 * 5 * 2 * 3)
    text = cli("bench", model, *flags)
    assert all(word in text for word in ("first run", "p90", "arena", "GFLOP/s", "of peak", step["kernel"]))


def test_bench_goes_on_after_a_bad_model(cli, model):
    text = cli("bench", "absent", model, "--shape", "x=1x2", "--runs", 1, status=1)
    assert "median" in text
    assert "1 of 2 models failed" in text


def test_inspect(cli, model):
    report = json.loads(cli("inspect", model, "--json"))
    assert report["inputs"][0] == {"name": "x", "kind": "tensor", "dtype": "float32", "shape": ["batch", 2]}
    assert report["operators"] == {"Gather": 1, "MatMul": 1, "Transpose": 1}
    assert "Weights: 24 B" in cli("inspect", model)


def test_regions(cli, onnx_model):
    model = onnx_model("g (float[n, 4] x) => (float[?, n] y) { t = Transpose(x) [join] y = Concat<axis = 0>(t, t) }")
    assert "Assumed n = 1" in cli("inspect", model, "--regions")
    report = json.loads(cli("inspect", model, "--regions", "--shape", "x=3x4", "--json"))
    (copy,) = report["plans"][0]["steps"]
    text = cli("inspect", model, "--regions", "--shape", "x=3x4")
    assert "Assumed" not in text
    assert re.search(r"Concat +regions +2 +join", text)
    assert "Copies that remain\n  float32[8, 3], 96 B" in text
    assert f"why: {copy['reason']}" in text


def test_names_cannot_steer_the_terminal(cli, identity):
    proto = onnx.load(identity("float[1]"))
    name = "é\x1b[2J\x9b\u202e"
    proto.graph.input[0].name = proto.graph.node[0].input[0] = proto.graph.node[0].name = name
    onnx.save(proto, "m.onnx")
    for text in (
        cli("inspect", "m.onnx", "--regions"),
        cli("bench", "m.onnx", "--runs", 1),
        cli("run", "m.onnx", status=1),
    ):
        assert r"é\x1b[2J\xc2\x9b\xe2\x80\xae" in text
        assert text.replace("\n", "").isprintable()
    assert json.loads(cli("inspect", "m.onnx", "--json"))["inputs"][0]["name"] == name


def test_progress_is_shown_on_a_terminal(strida_command, model):
    ours, theirs = pty.openpty()
    endless = ["bench", model, "--shape", "x=1x2", "--runs", "100000000"]
    with subprocess.Popen([strida_command, *endless], stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
            while b"%" not in shown and len(shown) < 4096:
                shown += os.read(ours, 4096)
        process.kill()
        assert process.stdout.read() == b""
    os.close(ours)
    assert re.search(rb"\r. \d+ s, \d+%  (timing|warming up|preparing) ", shown)
    assert b"\n" not in shown


def test_no_progress_in_a_pipe(cli, model):
    assert "\r" not in cli("bench", model, "--shape", "x=1x2", "--warmup", 300000, "--runs", 1)


def test_convert_keeps_custom_operators(cli, onnx_model):
    source = onnx_model("g (float[2] x) => (float[2] y) { a = com.example.Squash(x)\n y = com.example.Stretch(a) }")
    assert "Stretch" in cli("convert", source, "-o", "m.strida", "--custom", "com.example.Squash", status=1)
    cli("convert", source, "-o", "m.strida", "--custom", "com.example.Squash", "--custom", "com.example.Stretch")
    assert "com.example.Squash" in cli("bench", "m.strida", status=1)
    assert {"operator Custom", "kernel host", "kernel sort"} < set(cli("needs", "m.strida", warns=True).splitlines())
