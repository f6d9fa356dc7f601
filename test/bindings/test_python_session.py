"""Sessions: their options, outputs and threads."""

import gc
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import strida

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def model(onnx_model):
    return onnx_model("""g (float[N, 3] x) => (float[3, ?] turned, float total) {
        twice = Add(x, x)
        turned = Transpose(twice)
        total = ReduceSum<keepdims = 0>(x) }""")


@pytest.mark.parametrize("options", [{}, {"backend": "reference"}, {"threads": np.int64(3)}, {"optimize": False}])
def test_outputs_have_the_models_names_order_and_types(model, options):
    outputs = strida.Session(model, **options).run({"x": X})
    assert list(outputs) == ["turned", "total"]
    assert_array_equal(outputs["turned"], 2 * X.T, strict=True)
    assert type(outputs["total"]) is np.ndarray
    assert_array_equal(outputs["total"], np.array(15, np.float32), strict=True)


def test_ports_describe_the_model(onnx_model):
    session = strida.Session(
        onnx_model("g (seq(int64[N, ?, 2]) s, int64 i = {0}) => (int64[] y) { y = SequenceAt(s, i) }")
    )
    int64 = np.dtype("int64")
    assert session.inputs == [
        strida.Port("s", int64, ("N", None, 2), is_sequence=True, has_default=False),
        strida.Port("i", int64, (), is_sequence=False, has_default=True),
    ]
    assert session.outputs == [strida.Port("y", int64, None, is_sequence=False, has_default=False)]


def test_outputs_outlive_later_runs_and_the_session(model):
    session = strida.Session(model)
    results = [session.run({"x": X + i})["turned"] for i in range(4)]
    del session
    gc.collect()
    for i, result in enumerate(results):
        assert not result.flags.owndata
        assert_array_equal(result, 2 * (X + i).T)


@pytest.mark.parametrize("converted", [False, True])
def test_writing_to_an_output_changes_nothing_else(onnx_model, tmp_path, converted):
    path = onnx_model("""g (float[2] x) => (float[2] same, float[2] a, float[2] b, float[2] fixed, seq(float[2]) s)
        <float[2] w = {7, 8}> {
        same = Identity(x)
        a = Neg(x)
        b = Identity(a)
        fixed = Identity(w)
        s = SequenceConstruct(x, w, a, a) }""")
    if converted:
        strida.convert(path, path := tmp_path / "model.strida")
    session = strida.Session(path)
    x = np.array([1, 2], np.float32)
    for _ in range(3):
        *arrays, sequence = session.run({"x": x}).values()
        expected = [[1, 2], [-1, -2], [-1, -2], [7, 8], [1, 2], [7, 8], [-1, -2], [-1, -2]]
        for array, values in zip(arrays + sequence, expected, strict=True):
            assert array.tolist() == values
            array[...] = 0
        assert x.tolist() == [1, 2]


def test_a_run_does_not_hold_on_to_its_inputs(model):
    session = strida.Session(model)
    x = X.copy()
    alive = weakref.ref(x)
    session.run({"x": x})
    del x
    assert alive() is None


def test_out_receives_the_output(model):
    session = strida.Session(model)
    turned, total = np.zeros((3, 2), np.float32), np.zeros((), np.float32)
    outputs = session.run({"x": X}, out={"turned": turned, "total": total})
    assert outputs["turned"] is turned
    session.run({"x": -X})
    assert_array_equal(turned, 2 * X.T)
    assert total == 15


@pytest.mark.parametrize(
    "buffer",
    [
        np.zeros((3, 2)),
        np.zeros((3, 2), ">f4"),
        np.zeros((3, 1), np.float32),
        np.zeros((2, 3), np.float32),
        np.zeros((2, 3), np.float32).T,
        np.frombuffer(bytes(24), np.float32).reshape(3, 2),
        np.frombuffer(bytearray(25), np.float32, offset=1).reshape(3, 2),
        X.reshape(3, 2),  # The input's own memory.
        [[0.0] * 2] * 3,
    ],
)
def test_out_refuses_an_array_that_does_not_fit(model, buffer):
    with pytest.raises(strida.InvalidArgumentError, match="'turned'"):
        strida.Session(model).run({"x": X}, out={"turned": buffer})


def test_stats_are_of_the_last_run(model):
    session = strida.Session(model, backend="reference")
    session.run({"x": X})
    assert session.stats()["plans_built"] == 1
    session.run({"x": X})
    stats = session.stats()
    assert stats.keys() >= {"bytes_copied", "dispatches", "plans_built", "arena_bytes", "fallback_ops"}
    assert (stats["plans_built"], stats["fallback_ops"]) == (0, [])
    assert stats["dispatches"] > 0


def test_threads_that_share_a_session_get_their_own_results(model):
    session = strida.Session(model, threads=2)

    def run(i):
        x = np.full((1000 + i % 3, 3), i, np.float32)
        return np.array_equal(session.run({"x": x})["turned"], 2 * x.T)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(200)))


def test_run_releases_the_gil(onnx_model):
    session = strida.Session(onnx_model("g (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }"), threads=1)
    inputs = {"x": np.ones((256, 256), np.float32)}
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (go.wait(), ran.set()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread can now run only if this one lets go.
    try:
        other.start()
        go.set()
        assert any(session.run(inputs) and ran.is_set() for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_importing_starts_no_thread():
    count = "len(os.listdir('/proc/self/task'))"
    code = f"import os, numpy; before = {count}; import strida; assert {count} == before"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "gpu"},
        {"precision": "int8"},
        {"threads": -1},
        {"threads": 2**40},
        {"threads": 1.5},
        {"threads": "2"},
        {"device": 0},
        {"device": -1},
        {"device": 1.5},
        {"cache": 3},
        {"cache": ""},
    ],
)
def test_wrong_options_are_named(model, options):
    with pytest.raises(strida.InvalidArgumentError, match=next(iter(options))):
        strida.Session(model, **options)


def test_errors_cross_processes(tmp_path):
    with pytest.raises(strida.Error) as caught:
        strida.Session(tmp_path / "missing.onnx")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (strida.FileError, str(caught.value))
