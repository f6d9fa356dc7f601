"""The race ranks only engines that agree, sums up fairly, and never runs a stale conversion."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BENCHMARK = Path(__file__).resolve().parents[2] / "benchmark"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK)
    return importlib.import_module


@pytest.fixture
def case(tmp_path, onnx_model):
    folder = tmp_path / "workloads/own"
    folder.mkdir(parents=True)
    text = (
        "g (float[8, 8] x) => (float[8, 8] y) { a = MatMul(x, x) b = MatMul(a, x) c = MatMul(b, x) y = MatMul(c, x) }"
    )
    onnx_model(text).rename(folder / "model.onnx")
    x = np.random.default_rng(0).random((8, 8), np.float32)
    np.savez(folder / "inputs.npz", x=x)
    np.savez(folder / "expected.npz", y=np.linalg.matrix_power(x, 5))
    return folder


def test_a_race_on_a_folder_of_ones_own(case, tmp_path, strida_command):
    table = tmp_path / "race.md"
    command = [sys.executable, BENCHMARK / "race.py", "--workloads", case.parent, "--peers", "onnxruntime", "--json"]
    command += ["--threads", "2", "--rounds", "3", "--seconds", "0", "--starts", "1", "--strida", strida_command]
    command += ["--table", table, "--chart", tmp_path / "race.svg"]
    (race,) = json.loads(subprocess.check_output(command))["races"]
    (heat,) = race["workloads"]
    assert (race["threads"], heat["name"], heat["fastest_peer"]) == (2, "own", "onnxruntime")
    assert race["geometric_mean"] == pytest.approx(sorted(heat["round_speed_ups"])[1])
    assert set(heat["starts"]) == {"strida", "onnxruntime"}
    assert heat["arena_bytes"] >= heat["live_bytes"] == 2 * 8 * 8 * 4  # Two of the three products at a time.
    assert "(target: 1.2)" in table.read_text()

    np.savez(case / "expected.npz", y=np.ones((8, 8), np.float32))
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert json.loads(done.stdout)["races"][0]["geometric_mean"] is None
    assert "- own, onnxruntime: disagrees: y is off by" in table.read_text()

    done = subprocess.run([*command, "absent"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "absent needs model.onnx" in done.stderr


@pytest.fixture
def parse(script, strida_command, monkeypatch):
    def parse_words(*words):
        monkeypatch.setattr(sys, "argv", ["race.py", "--strida", *map(str, [strida_command, *words])])
        return script("race").parse_arguments()

    return parse_words


@pytest.fixture
def refusal(parse, capsys):
    def message(*words):
        with pytest.raises(SystemExit, match="2"):
            parse(*words)
        return capsys.readouterr().err

    return message


def test_networks_are_not_generated_in_a_mistaken_folder(script, parse, refusal, case, tmp_path):
    absent, empty = tmp_path / "absent", tmp_path / "empty"
    assert f"{absent} does not exist" in refusal("--workloads", absent)
    assert f"race it with `own --workloads {case.parent.resolve()}`" in refusal("--workloads", case)
    assert parse("own", "--workloads", case.parent).names == ["own"]
    assert "is a file" in refusal("resnet50", "--workloads", case / "model.onnx")
    (case / "expected.npz").unlink()
    for folder in (case, case.parent):
        assert f"{folder} has no complete workload" in refusal("--workloads", folder)

    for folder in (absent, case.parent):
        assert parse("resnet50", "--workloads", folder).names == ["resnet50"]
        assert parse("--untuned", "--workloads", folder).names == list(script("cases").UNTUNED)
    empty.mkdir()
    assert parse().names == parse("--workloads", empty).names == list(script("cases").NETWORKS)


@pytest.mark.parametrize("flag", ["--seconds", "--time-limit"])
def test_times_must_be_finite_and_not_negative(refusal, flag):
    for number in ("nan", "inf", "-1"):
        assert "--seconds must be at least 0, --time-limit above 0" in refusal(flag, number)


def test_another_command_is_not_taken_for_ours(refusal, tmp_path):
    text = tmp_path / "text"
    text.write_text("not a program")
    text.chmod(0o755)
    for command in ("true", "false", sys.executable, text):
        assert f"{command} is not Strida's command" in refusal("--strida", command)


def test_the_speed_up_is_over_each_networks_fastest_peer(script):
    compare, report = script("compare"), script("race_report")

    def heat(name, **rounds):
        engines = {engine: script("worker").Figures(0, 0, 0, seconds) for engine, seconds in rounds.items()}
        return report.Heat(1, compare.Result(name, engines))

    heats = [
        heat("a", strida=[1, 2, 1], mnn=[8, 18, 7], ncnn=[9, 9, 9]),
        heat("b", strida=[4, 4, 4], mnn=[3, 3, 3], ncnn=[2, 2, 2]),
    ]
    assert [(each.fastest_peer, each.speed_up) for each in heats] == [("mnn", 8), ("ncnn", 0.5)]
    race = report.Race(dict.fromkeys(["strida", "mnn", "ncnn"], "1"), "a processor", 1.25, heats)
    text = report.markdown(race)
    assert "| mnn | 8.00 (7.00 to 9.00) |" in text
    assert "is 2.00 (target: 1.25). The worst is 0.50, on b" in text

    heats[1].result.fail("strida", "failed", "no reason")
    assert report.geometric_mean(heats) is None


def test_a_conversion_is_kept_until_something_changes(script, case, tmp_path, monkeypatch):
    conversions, made = script("conversions"), []

    def convert(engine, case, folder, seconds_allowed):
        made.append(folder / "model.mnn")
        made[-1].write_text(str(len(made)))
        return made[-1]

    def cached(version):
        conversions.fingerprint.cache_clear()
        return conversions.cached("mnn", version, case, None).read_text()

    monkeypatch.setattr(conversions, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(conversions, "convert", convert)
    assert [cached("1"), cached("1"), cached("2")] == ["1", "1", "2"]
    (case / "model.onnx").write_bytes(b"another model")
    assert cached("2") == "3"
