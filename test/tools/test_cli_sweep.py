"""Sweeps, as `strida bench` and strida-bench run them."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

LAYERS = """g (float[n, 8] x, float[8, 8] w) => (float[16, n] y) {
    [first] a = MatMul(x, w)
    [rectify] b = Relu(a)
    [second] c = MatMul(b, w)
    [turn] t = Transpose(c)
    [join] y = Concat<axis = 0>(t, t) }"""

ENDLESS = """g (float x = {0}) => (float y) {
    y = Loop("", "", x) <body = body (int64 i, bool go, float a) => (bool again, float b) {
        again = Identity(go)
        b = Cos(a) }> }"""

# The CPU sums float32 in order of its vectors, and the reference backend in float64.
CANCELLING = "g (float[1, 4] x, float[4, 1] w) => (float[1, 1] y) { y = MatMul(x, w) }"

QUICK = ("--runs", 2, "--warmup", 0)


@pytest.fixture
def layers(cli, onnx_model):
    cli("convert", onnx_model(LAYERS), "-o", "layers.strida")
    return "layers.strida"


@pytest.fixture
def sweep(cli):
    def run(*arguments, **expected):
        cli("bench", *arguments, "-o", "results.json", **expected)
        return json.loads(Path("results.json").read_text())

    return run


def test_every_combination_is_timed_and_checked(sweep, layers):
    flags = ("--backend", "cpu,reference", "--threads", "1,2", "--shape", "x=1x8", "--shape", "x=3x8", "--name", "desk")
    results = sweep(layers, *flags, "--shape", "w=8x8", *QUICK)
    rows = results["models"]
    sessions = [("cpu", 1), ("cpu", 2), ("reference", 1)]
    assert [(r["shapes"]["x"][0], r["backend"], r["threads"]) for r in rows] == [
        (n, *s) for n in (1, 3) for s in sessions
    ]
    assert rows[3]["inputs"] == ["w float32[8, 8]", "x float32[3, 8]"]
    assert all(row["check"]["agrees"] and row["check"]["error"] < 1e-5 for row in rows)
    assert results["device"]["name"] == "desk"
    assert results["device"]["cores"] == os.cpu_count()
    assert results["failed"] == []


def test_shapes_must_pair_up(cli, layers):
    shapes = [f"--shape={text}" for text in ("x=1x8", "x=2x8", "x=3x8", "w=8x8", "w=8x8")]
    assert "one for each case" in cli("bench", layers, *shapes, status=2)


def test_the_figures_follow_from_the_runs(sweep, layers):
    (row,) = sweep(layers, "--shape", "x=5x8", "--runs", 50)["models"]
    times = np.array(row["samples"])[:, 1]
    for field, percent in [("min", 0), ("median", 50), ("p90", 90), ("p99", 99), ("max", 100)]:
        assert row[f"{field}_seconds"] == pytest.approx(np.percentile(times, percent))
    assert row["spread"] == pytest.approx(np.subtract(*np.percentile(times, [75, 25])) / np.median(times))
    assert row["drift"] == pytest.approx(np.median(times[-10:]) / np.median(times[:10]) - 1)
    assert 0 < row["prepare_seconds"] < row["first_run_seconds"]
    assert row["cpu_seconds"] > 0
    assert row["stats"]["planning_seconds"] == 0
    assert row["memory_bytes"]["inputs"] == (5 * 8 + 8 * 8) * 4
    assert 0 < row["memory_bytes"]["program"] < row["peak_resident_bytes"]


def test_a_frame_rate_spaces_the_runs(sweep, layers):
    (row,) = sweep(layers, "--shape", "x=1x8", "--runs", 5, "--fps", 100)["models"]
    assert row["fps"] == 100
    assert row["samples"][-1][0] - row["first_run_start_seconds"] >= 4 / 100
    (row,) = sweep(layers, "--shape", "x=9999x8", "--runs", 5, "--fps", 1e6)["models"]
    assert row["late_runs"] == sum(seconds > 1e-6 for _, seconds in row["samples"])


def test_the_profile_is_by_source_operator(sweep, layers):
    (row,) = sweep(layers, "--shape", "x=5x8", "--profile", *QUICK)["models"]
    operators = {op["name"]: op for op in row["operators"]}
    first = operators["first"]
    assert (first["type"], first["fused"], first["backend"], first["flops"]) == ("MatMul", ["rectify"], "cpu", 640)
    assert first["flops_per_second"] == pytest.approx(640 / first["seconds"])
    assert operators["join"]["bytes_copied"] == 16 * 5 * 4
    assert sum(op["seconds"] for op in row["operators"]) == pytest.approx(sum(s["seconds"] for s in row["profile"]))
    one, other = row["memory_plan"]["tensors"]
    assert [(t["first_step"], t["last_step"], t["size_bytes"]) for t in (one, other)] == [(0, 1, 160), (1, 2, 160)]
    assert abs(one["offset_bytes"] - other["offset_bytes"]) >= 160


def test_a_wrong_output_is_marked_and_never_the_fastest(cli, sweep, onnx_model):
    np.savez("in.npz", x=np.float32([[2**24, 1, 1, 2 - 2**24]]), w=np.ones((4, 1), np.float32))
    arguments = (onnx_model(CANCELLING), "--inputs", "in.npz", "--backend", "reference,cpu", *QUICK)
    reference, cpu = sweep(*arguments, warns=True)["models"]
    assert (reference["check"]["agrees"], cpu["check"]["agrees"]) == (False, True)
    assert "got 4" in reference["check"]["detail"]
    text = cli("bench", *arguments, "--max-error", 0.01, status=1)
    assert "DIFFERS" in text
    assert "reference" not in text.split("The fastest")[1].split("strida:")[0]
    cli("bench", *arguments, "--max-error", 2)


def test_random_numbers_are_checked_in_first_runs(sweep, onnx_model):
    text = "g (float[9] x) => (float[9] y) { y = RandomUniformLike<seed = 1.0>(x) }"
    rows = sweep(onnx_model(text), "--cores", "default,big", *QUICK)["models"]
    assert [(row["cores"], row["check"]["error"]) for row in rows] == [(None, 0), ("big", 0)]
    (row,) = sweep(onnx_model(text.replace("<seed = 1.0>", "")), *QUICK, warns=True)["models"]
    assert row["check"]["error"] is None
    assert "random" in row["check"]["detail"]


def test_each_model_takes_the_inputs_that_it_has(cli, sweep, layers, onnx_model):
    other = onnx_model("g (float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }")
    np.save("b.npy", np.ones(5, np.float32))
    flags = ("--shape", "x=1x8", "--shape", "x=2x8", "--input", "b=b.npy", *QUICK)
    rows = sweep(layers, other, *flags)["models"]
    assert [row["shapes"] for row in rows] == [{"x": [1, 8]}, {"x": [2, 8]}, {}]
    assert rows[2]["inputs"] == ["a float32[5]", "b float32[5]"]
    assert "no model has an input for z" in cli("bench", layers, other, *flags, "--shape", "z=1", status=1)
    assert "empty" in cli("bench", layers, "", status=2)


def test_an_interrupted_sweep_keeps_what_it_has(strida_command, layers, onnx_model):
    endless = onnx_model(ENDLESS.replace("x", "z"))
    command = [strida_command, "bench", layers, endless, layers, "--shape", "x=1x8", "--runs", "1"]
    with subprocess.Popen(
        [*command, "-o", "r.json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background jobs ignore it.
    ) as bench:
        bench.stdout.readline()
        bench.send_signal(signal.SIGINT)
        assert b"interrupted" in bench.communicate()[1]
    assert bench.returncode == 1
    assert len(json.loads(Path("r.json").read_text())["models"]) == 1


def test_a_missing_driver_is_a_failed_row(sweep, layers, monkeypatch):
    monkeypatch.setenv("STRIDA_OPENCL_LIBRARY", "absent.so")
    results = sweep(layers, "--shape", "x=1x8", "--backend", "opencl,cpu", "--device", 0, *QUICK, status=1)
    assert [row["backend"] for row in results["models"]] == ["cpu"]
    (failed,) = results["failed"]
    assert failed["backend"] == "opencl"
    assert "absent.so" in failed["error"]


def test_a_crash_is_a_failed_row(strida_command, layers, onnx_model):
    command = [strida_command, "bench", onnx_model(ENDLESS), onnx_model("g (float x) => (float y) { y = Neg(x) }")]
    with subprocess.Popen([*command, "--runs", "1", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as bench:
        children = Path(f"/proc/{bench.pid}/task/{bench.pid}/children")
        while not (child := children.read_text()):
            time.sleep(0.01)
        os.kill(int(child), signal.SIGABRT)
        results = json.loads(bench.communicate()[0])
    assert bench.returncode == 1
    assert "crashed with signal 6" in results["failed"][0]["error"]
    assert len(results["models"]) == 1


def test_a_deadline_stops_one_that_hangs(sweep, onnx_model):
    results = sweep(onnx_model(ENDLESS), "--threads", "1,2", "--deadline", 0.05, status=1)
    assert ["deadline" in row["error"] for row in results["failed"]] == [True, True]


def test_targets_are_checked_before_the_work(cli, onnx_model):
    endless = onnx_model(ENDLESS)
    assert "would overwrite" in cli("bench", endless, "--html", endless, status=1)
    assert "folder that exists" in cli("bench", endless, "--csv", "absent/a.csv", status=1)
    assert "two flags" in cli("bench", endless, "--csv", "a", "-o", "./a", status=2)


def test_models_of_one_name_keep_their_folders(sweep, layers):
    paths = ["a/x/net.strida", "b/x/net.strida", "b/model.strida", "b/other.strida"]
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(Path(layers).read_bytes())
    assert [row["name"] for row in sweep(*paths, "--shape", "x=1x8", *QUICK)["models"]] == [*paths[:3], "other.strida"]


def test_the_device_program_loads_drivers_but_no_importers(strida_command, layers, onnx_model, gpu):
    command = [strida_command.with_name("strida-bench"), layers, onnx_model(LAYERS), "--shape", "x=2x8", "--json"]
    done = subprocess.run([*command, "--backend", gpu, "--runs", "2"], capture_output=True)
    results = json.loads(done.stdout)
    (row,) = results["models"]
    assert row["stats"]["backend"] == gpu
    assert row["stats"]["bytes_uploaded"] > 0
    assert row["check"]["agrees"]
    assert "strida convert" in results["failed"][0]["error"]


@pytest.mark.parametrize("target", ["adb", "adb:SERIAL", "ssh:board"])
def test_the_script_moves_files_and_leaves_nothing(strida_command, layers, tmp_path, target):
    """Stand-ins for adb and ssh keep the device in a folder."""
    device, tools = tmp_path / "device", tmp_path / "tools"
    for folder in (device, tools):
        folder.mkdir()
    (tools / "ssh").write_text(f'#!/bin/bash\ncd {device} && [[ $1 == board ]] && sh -c "$2"\n')
    (tools / "adb").write_text(
        f'#!/bin/bash\ncd {device}; [[ $1 == -s ]] && shift 2; set -- "${{@//\\/data\\/local\\/tmp/.}}"\n'
        'if [[ $1 == push ]]; then cp "$2" "$3"; else sh -c "$2"; fi\n'
    )
    for tool in tools.iterdir():
        tool.chmod(0o755)
    model = Path(layers).rename("it's $(a) model.strida")
    np.save("a=b.npy", np.ones((7, 8), np.float32))
    script = Path(__file__).resolve().parents[2] / "tools/bench/remote.py"
    arguments = ["--input", "x=a=b.npy", "--runs=2", "--name", "a; b", "-oout.json", "--html=out.html", "--", model]
    command = [script, target, strida_command.with_name("strida-bench"), *arguments]
    environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(Path("out.json").read_text())
    assert (results["device"]["name"], results["models"][0]["name"]) == ("a; b", model.name)
    assert "x float32[7, 8]" in Path("out.html").read_text()
    assert list(device.iterdir()) == []
    for output in ("out.html", model):
        done = subprocess.run([*command[:3], "--csv", output, *arguments], env=environment, capture_output=True)
        assert done.returncode == 2


def test_needs_lists_operators_and_kernels(cli, layers, identity):
    def lines(*models):
        return set(re.findall(r"(?m)^[a-z].*", cli("needs", *models)))

    operators = {f"operator {name}" for name in ("MatMul", "Relu", "Transpose", "Concat")}
    assert lines(layers) == operators | {"kernel matmul", "kernel raster"}
    assert lines(layers, identity("int64[2]")) >= operators | {"kernel typed"}
    assert "would overwrite" in cli("needs", layers, "-o", layers, status=1)


def test_needs_takes_an_input_that_only_one_model_has(cli, layers, onnx_model, tmp_path):
    np.save(tmp_path / "z.npy", np.ones(2, np.float32))
    other = onnx_model("g (float[2] z) => (float[2] y) { y = Neg(z) }")
    assert "operator Neg" in cli("needs", layers, other, "--input", f"z={tmp_path / 'z.npy'}")


def test_a_sequence_with_no_finite_value_confirms_nothing(cli, sweep, onnx_model):
    text = "g (float[2] x) => (seq(float[2]) y) { n = Neg(x) r = Sqrt(n) y = SequenceConstruct(r, SECOND) }"
    np.save("x.npy", np.float32([1, 4]))
    empty, mixed = [(onnx_model(text.replace("SECOND", name)), "--input", "x.npy") for name in "rx"]
    assert "no value is finite" in cli("compare", *empty, "--against", "reference", status=1)
    (row,) = sweep(*empty, *QUICK, warns=True)["models"]
    assert (row["check"]["error"], row["check"]["agrees"]) == (None, False)
    assert "Passed" in cli("compare", *mixed, "--against", "reference")
    assert sweep(*mixed, *QUICK)["models"][0]["check"]["error"] == 0


@pytest.mark.parametrize(
    ("ran", "error", "flags", "agrees"),
    [
        ("fp16", 0.01, (), True),
        ("fp16", 0.03, (), False),
        ("fp32", 0.01, (), False),
        ("fp16", 0.01, ("--max-error", 0.001), False),
    ],
)
def test_the_default_error_follows_the_precision_that_ran(cli, sweep, layers, ran, error, flags, agrees):
    results = sweep(layers, "--shape", "x=1x8", "--threads", "1,2", *QUICK)
    for name, size in [("old.json", 0), ("new.json", error)]:
        for row in results["models"]:
            row["precision"], row["stats"]["precision"], row["check"]["error"] = "fp16", ran, size
        Path(name).write_text(json.dumps(results))
    merged = sweep("--merge", "new.json", "--html", "all.html", *flags)
    assert merged["max_error"] == 0.001
    assert merged["devices"][0]["models"][0]["check"]["agrees"] == agrees
    assert (merged["fastest"][0]["configuration"] is not None) == agrees
    assert ("beyond the error" not in Path("all.html").read_text()) == agrees
    changes = sweep("--compare", "old.json", "new.json", *flags, status=0 if agrees else 1)["changes"]
    assert {change["verdict"] for change in changes} == {"same" if agrees else "wrong"}
