"""Finding and choosing a GPU, and keeping its compiled programs. A new process has no pipelines to share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import strida


@pytest.fixture
def model(onnx_model):
    return onnx_model("g (float[2, 2] x) => (float[2, 2] y) { p = MatMul(x, x)  y = Relu(p) }")


def in_a_new_process(code, **environment):
    """Returns the value that the code leaves in `result`."""
    code = f"import json, pathlib, numpy as np, strida\n{code}\nprint(json.dumps(result))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment))


def programs_compiled(model, gpu, cache, then=""):
    return in_a_new_process(f"""
session = strida.Session({str(model)!r}, {gpu!r}, cache={cache})
assert session.run({{"x": np.float32([[1, 2], [-3, 4]])}})["y"].tolist() == [[0, 10], [0, 10]]
result = session.stats()["programs_compiled"]
{then}""")


def test_devices_are_described(gpu):
    report = strida.devices()
    assert report["cpu"]["cores"] == len(os.sched_getaffinity(0))
    assert report[gpu]["unavailable"] is None
    devices = report[gpu]["devices"]
    assert [device["index"] for device in devices] == list(range(len(devices)))
    assert sum(device["is_default"] for device in devices) == 1
    for device in devices:
        assert all(device[field] for field in ("name", "vendor", "driver", "api_version", "memory_bytes"))
        assert device["kind"] in ("discrete", "integrated", "software")
        assert min(device["limits"].values()) > 0


def test_a_device_is_chosen_by_index_or_by_name(model, gpu):
    devices = strida.devices()[gpu]["devices"]
    (default,) = (device for device in devices if device["is_default"])
    for choice in (None, default["index"], np.int64(default["index"]), default["name"][1:].swapcase()):
        stats = strida.Session(model, gpu, device=choice).stats()
        assert (stats["backend"], stats["device"]) == (gpu, default["name"])
    for choice in (len(devices), "abacus"):
        with pytest.raises(strida.Error) as caught:
            strida.Session(model, gpu, device=choice)
        assert default["name"] in str(caught.value)


def test_the_cpu_has_no_device_and_compiles_nothing(model, tmp_path):
    session = strida.Session(model, strict=True, cache=tmp_path / "programs")
    session.run({"x": np.eye(2, dtype=np.float32)})
    stats = session.stats()
    assert (stats["backend"], stats["device"], stats["programs_compiled"], stats["submissions"]) == ("cpu", None, 0, 0)
    assert session.program_cache() == b""
    assert not (tmp_path / "programs").exists()


def test_a_missing_driver_is_an_error_only_for_a_session(model, gpu, tmp_path):
    missing = str(tmp_path / "missing.so")
    code = f"""
try:
    strida.Session({str(model)!r}, {gpu!r})
except strida.DeviceError as error:
    result = str(error), strida.devices()"""
    message, report = in_a_new_process(code, **{f"STRIDA_{gpu.upper()}_LIBRARY": missing})
    assert missing in message
    assert report[gpu] == {"devices": [], "unavailable": message}
    assert report["vulkan" if gpu == "opencl" else "opencl"]["devices"]


def test_only_a_gpu_session_opens_its_driver(model, gpu):
    before, after = in_a_new_process(f"""
def loaded():
    maps = pathlib.Path("/proc/self/maps").read_text().lower()
    return [api for api in ("opencl", "vulkan") if f"/lib{{api}}" in maps]
strida.Session({str(model)!r})
result = [loaded()]
session = strida.Session({str(model)!r}, {gpu!r})
result.append(loaded())""")
    assert (before, after) == ([], [gpu])


def test_the_cpu_fallback_starts_its_threads_only_for_work_worth_sharing(onnx_model, gpu):
    model = onnx_model("g (double[n] x) => (double[n] y) { y = Exp(x) }")
    before = len(os.listdir("/proc/self/task"))
    session = strida.Session(model, gpu, threads=40)
    session.run({"x": np.zeros(2)})
    assert len(os.listdir("/proc/self/task")) < before + 39
    session.run({"x": np.zeros(100_000)})
    assert len(os.listdir("/proc/self/task")) >= before + 39


def test_other_limits_than_the_minimum_are_refused(model, gpu, monkeypatch):
    monkeypatch.setenv("STRIDA_GPU_LIMITS", "small")
    with pytest.raises(strida.InvalidArgumentError, match="STRIDA_GPU_LIMITS"):
        strida.Session(model, gpu)


def test_a_cache_file_spares_a_second_start_and_is_rebuilt_if_damaged(model, gpu, tmp_path):
    path = tmp_path / "programs"
    compiled = programs_compiled(model, gpu, repr(str(path)))
    assert compiled > 0
    written = path.stat()
    assert programs_compiled(model, gpu, repr(str(path))) == 0
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)

    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], b"no cache"):
        path.write_bytes(damaged)
        assert 0 < programs_compiled(model, gpu, repr(str(path))) <= compiled
        assert programs_compiled(model, gpu, repr(str(path))) == 0


def test_a_cache_in_memory_spares_a_second_start(model, gpu, tmp_path):
    file = f"pathlib.Path({str(tmp_path / 'bytes')!r})"
    assert programs_compiled(model, gpu, "b'no cache'", then=f"{file}.write_bytes(session.program_cache())") > 0
    assert programs_compiled(model, gpu, f"{file}.read_bytes()") == 0


def test_a_cache_whose_folder_has_gone_fails_no_run(onnx_model, gpu, tmp_path):
    folder = tmp_path / "cache"
    folder.mkdir()
    session = strida.Session(
        onnx_model("g (float[2] x) => (float[2] y) { y = Neg(x) }"), gpu, cache=folder / "programs"
    )
    folder.rmdir()
    assert session.run({"x": np.float32([1, -2])})["y"].tolist() == [-1, 2]


def test_a_cache_that_cannot_be_kept_is_refused(model, gpu, tmp_path):
    with pytest.raises(strida.FileError, match="missing"):
        strida.Session(model, gpu, cache=tmp_path / "missing/programs")
    with pytest.raises(strida.InvalidArgumentError, match="overwrite"):
        strida.Session(model, gpu, cache=model)


def test_a_cache_never_replaces_a_tensorflow_model(model, gpu, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "docs/tensorflow_models", tmp_path / "models")
    files = [folder / name for name in ("model.tflite", "frozen.pb", "saved_model/saved_model.pb")]
    renamed = [shutil.copy(path, tmp_path / path.stem) for path in files]
    for path in (*files, *renamed, *(folder / "saved_model/variables").iterdir()):
        with pytest.raises(strida.InvalidArgumentError, match="overwrite"):
            strida.Session(model, gpu, cache=path)
