"""No flag that writes a file replaces one that a model is made of."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

TESTS = Path(__file__).resolve().parents[1]
SAVED_MODEL = TESTS / "docs/tensorflow_models/saved_model"
CASE = TESTS / "compatibility/files/traced"
WRITERS = [
    ("run", "-o"),
    ("run", "--cache"),
    ("needs", "-o"),
    ("inspect", "--regions", "--cache"),
    ("verify", CASE, "--cache"),
    *[("bench", flag) for flag in ("-o", "--csv", "--html", "--trace", "--cache")],
]
PLACES = {
    "initializer": "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }",
    "branch": """g (bool x) => (float[2] y) { y = If(x) <
        then_branch = t () => (float[2] a) { a = Constant<value = float[2] {1, 2}>() },
        else_branch = e () => (float[2] b) { b = Constant<value_floats = [3.0, 4.0]>() }> }""",
    "function": """<ir_version: 9, opset_import: ["": 18, "my": 1]> g () => (float[2] y) { y = my.F() }
        <domain: "my", opset_import: ["": 18]> F () => (a) { a = Constant<value = float[2] {1, 2}>() }""",
    "unsupported": "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Unheard(x, w) }",
}


@pytest.fixture
def external(cli, onnx_model):
    """Saves a model as net/m.onnx, with its one tensor in a file beside it."""

    def save(place, location="w.bin"):
        model = onnx.load(onnx_model(PLACES[place]))
        (tensor,) = onnx.external_data_helper._get_all_tensors(model)
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
        Path("net").mkdir()
        Path("net", location).write_bytes(tensor.raw_data)
        onnx.external_data_helper.set_external_data(tensor, location)
        tensor.ClearField("raw_data")
        Path("net/m.onnx").write_bytes(model.SerializeToString())
        return "net/m.onnx"

    return save


@pytest.fixture
def refuses(cli):
    def check(*arguments):
        *_, flag, target = arguments
        before = Path(target).read_bytes()
        assert f"{flag} {target} would overwrite" in cli(*arguments, status=1)
        assert Path(target).read_bytes() == before

    return check


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: f"{writer[0]} {writer[-1]}")
def test_external_data(refuses, external, writer):
    refuses(writer[0], external("initializer"), *writer[1:], "net/w.bin")


@pytest.mark.parametrize("place", PLACES)
def test_external_data_in_any_place_and_by_any_name(refuses, external, place):
    model = external(place)
    Path("link").symlink_to("net/w.bin")
    refuses("bench", model, "-o", "link")


def test_the_device_program_spares_what_it_cannot_import(strida_command, external):
    command = [strida_command.with_name("strida-bench"), external("initializer"), "-o", "net/w.bin"]
    assert b"would overwrite" in subprocess.run(command, capture_output=True).stderr
    assert np.fromfile("net/w.bin", np.float32).tolist() == [1, 2]


def test_other_files_beside_the_model_are_replaced(cli, external):
    model = external("initializer")
    np.save("x.npy", np.float32([10, 20]))
    Path("net/y.npy").write_text("earlier")
    cli("run", model, "--input", "x.npy", "-o", "net/y.npy")
    assert np.load("net/y.npy").tolist() == [11, 22]


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: f"{writer[0]} {writer[-1]}")
def test_the_files_of_a_saved_model(refuses, writer):
    shutil.copytree(SAVED_MODEL, "net")
    for name in ("saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"):
        refuses(writer[0], "net", *writer[1:], f"net/{name}")
    refuses(writer[0], "net/saved_model.pb", *writer[1:], "net/variables/variables.index")


def remote_error(strida_command, model, output):
    """With nothing on the PATH, a job that is accepted ends at its first call of adb."""
    script = TESTS.parent / "tools/bench/remote.py"
    command = [sys.executable, script, "adb", strida_command, model, "-o", output]
    return subprocess.run(command, env={"PATH": "nowhere"}, capture_output=True, text=True).stderr


@pytest.mark.parametrize("location", ["w.bin", "é" * 100], ids=["short", "long"])
@pytest.mark.parametrize("place", PLACES)
def test_the_remote_script_spares_external_data(strida_command, external, place, location):
    model = external(place, location)
    Path("net/earlier.json").touch()
    assert "would be overwritten" in remote_error(strida_command, model, f"net/{location}")
    assert "No such file or directory: 'adb'" in remote_error(strida_command, model, "net/earlier.json")


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("model", ["net", "net/saved_model.pb"])
@pytest.mark.parametrize("name", ["saved_model.pb", "variables/variables.index"])
def test_the_remote_script_spares_a_saved_model(strida_command, model, name):
    shutil.copytree(SAVED_MODEL, "net")
    assert "would be overwritten" in remote_error(strida_command, model, f"net/{name}")


@pytest.mark.parametrize("name", ["inputs.npz", "expected.npz", "test_data_set_0/output_0.pb"])
def test_the_files_of_a_case(refuses, identity, name):
    path = Path("case", name)
    path.parent.mkdir(parents=True)
    path.write_text("earlier")
    refuses("verify", identity("float[2]"), "case", "--cache", path)
