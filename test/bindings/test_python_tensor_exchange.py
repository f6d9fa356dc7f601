"""Memory that is shared with NumPy and DLPack, and tensors in sessions."""

import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import strida

X = np.arange(6, dtype=np.float32).reshape(2, 3)
TWO_OUTPUTS = "g (float[n, 3] x) => (float[n, 3] y, float[3, n] z) { y = Add(x, x) z = Transpose(x) }"


class Producer:
    """Another library's array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


BORROWERS = [
    strida.from_numpy,
    strida.as_tensor,
    lambda array: strida.from_dlpack(Producer(array)),
    lambda array: strida.from_dlpack(array.__dlpack__()),
]


@pytest.mark.parametrize("borrow", BORROWERS)
def test_borrowed_memory_is_shared_and_kept_alive(borrow):
    array = X.copy()
    alive, view = weakref.ref(array), borrow(array.T[1:])[0]
    earlier = view + 0
    array += 1
    view.mul_(2)
    assert array.tolist() == [[1, 4, 3], [4, 10, 6]]
    del array
    assert (view.tolist(), earlier.tolist(), alive() is not None) == ([4, 10], [1, 4], True)
    del view
    assert alive() is None


@pytest.mark.parametrize("lend", [lambda t: t.numpy(copy=False), lambda t: np.asarray(t, copy=False), np.from_dlpack])
def test_lent_memory_is_shared_and_outlives_the_tensor(lend):
    t = strida.tensor(X) + 1
    earlier = t * 1
    array = lend(t.T)
    array[0] = 0
    t.add_(1)
    assert_array_equal(earlier.numpy(), X + 1)
    assert_array_equal(t.numpy(), array.T)
    del t
    strida.ones(2, 3).evaluate()
    assert array.T.tolist() == [[1, 3, 4], [1, 6, 7]]


def test_copies_share_nothing():
    t = strida.tensor(X)
    for array in (t.numpy(), np.asarray(t), np.from_dlpack(t, copy=True)):
        array[...] = 0
    assert_array_equal(t.numpy(), X)


def test_read_only_memory_stays_so():
    t = strida.from_numpy(np.frombuffer(X.tobytes(), np.float32))
    with pytest.raises(strida.InvalidArgumentError, match="read-only"):
        t[1:].zero_()
    assert not t.numpy(copy=False).flags.writeable
    assert not np.from_dlpack(t).flags.writeable
    with pytest.raises(BufferError):
        t.__dlpack__()


def test_what_cannot_be_shared_is_refused_or_copied():
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1)
    for array in (X.astype(">f4"), unaligned, np.array([0, 255], np.uint8).view(bool)):
        with pytest.raises(strida.InvalidArgumentError, match="cannot be shared"):
            strida.from_numpy(array)
        assert strida.as_tensor(array).tolist() == array.tolist()
    capsule = X.__dlpack__()
    strida.from_dlpack(capsule)
    with pytest.raises(strida.InvalidArgumentError, match="only once"):
        strida.from_dlpack(capsule)


@pytest.mark.parametrize("array", [np.ones((), bool), np.ones((2, 0), np.float16), X[::-1, ::-2]])
def test_odd_arrays_make_the_round_trip(array):
    assert_array_equal(np.from_dlpack(strida.from_numpy(array)), array, strict=True)


def test_a_gpu_tensor_leaves_only_as_a_copy(gpu):
    t = strida.tensor(X, device=gpu)
    for share in (lambda: t.numpy(copy=False), t.__dlpack__):
        with pytest.raises(strida.InvalidArgumentError, match="allow a copy"):
            share()
    assert_array_equal(np.from_dlpack(t, device="cpu"), X)
    assert_array_equal(np.from_dlpack(t, copy=True), X)


def test_memory_is_returned_on_another_thread_and_at_exit():
    array = X.copy()
    alive, held = weakref.ref(array), [strida.from_numpy(array).numpy(copy=False)]
    del array
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert alive() is None
    script = "import numpy, strida; t = strida.from_numpy(numpy.ones(3)); c = [t.__dlpack__(), t + 1]; c.append(c)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_tensors_go_through_a_session(onnx_model):
    session = strida.Session(onnx_model(TWO_OUTPUTS))
    x = strida.tensor(X.T.copy()).T + 1
    assert_array_equal(session.run({"x": x})["y"], 2 * X + 2, strict=True)
    first = session.run({"x": x}, tensors=True)
    second = session.run({"x": first["y"]}, tensors=True)
    first["z"].zero_()
    assert_array_equal(first["y"].numpy(), 2 * X + 2)
    assert_array_equal(second["z"].numpy(), 2 * X.T + 2)
    assert_array_equal(x.numpy(), X + 1)
    assert session.run({"x": strida.tensor([[1.0, 2.0, 3.0]])})["y"].tolist() == [[2, 4, 6]]
    with pytest.raises(strida.InvalidArgumentError, match="must be float32, but is int64"):
        session.run({"x": x.long()})


@pytest.mark.parametrize("tensors", [False, True])
def test_out_takes_tensors_and_arrays(onnx_model, tensors):
    session = strida.Session(onnx_model(TWO_OUTPUTS))
    frames, z = strida.zeros(2, 2, 3), np.empty((3, 2), np.float32)
    assert isinstance(session.run({"x": X}, out={"y": frames[1]}, tensors=tensors)["z"], strida.Tensor) == tensors
    assert_array_equal(frames.numpy(), [0 * X, 2 * X])
    y = strida.empty(0)
    results = session.run({"x": X}, out={"y": y, "z": z}, tensors=tensors)
    assert (results["y"] is y, results["z"] is z, y.shape, z.tolist()) == (True, True, (2, 3), X.T.tolist())
    with pytest.raises(strida.InvalidArgumentError):
        session.run({"x": X}, out={"y": y, "z": z.reshape(2, 3)}, tensors=tensors)


def test_sequences_of_tensors(onnx_model):
    text = "g (seq(float[n]) s) => (seq(float[n]) t) { t = SequenceErase(s) }"
    session, rows = strida.Session(onnx_model(text)), strida.tensor(X)
    for given in (list(rows), [X[0], rows[1]], strida.TensorArray.split(rows.view(-1), 3)):
        assert [row.tolist() for row in session.run({"s": given}, tensors=True)["t"]] == [[0, 1, 2]]


def test_tensors_stay_on_the_gpu(onnx_model, gpu):
    session = strida.Session(onnx_model("g (int32[n] x) => (int32[n] y) { y = Add(x, x) }"), gpu)
    x = strida.arange(1000, dtype=strida.int32).to(gpu).evaluate()
    before = strida.stats(gpu)["bytes_downloaded"]
    for _ in range(2):
        x = session.run({"x": x + 1}, tensors=True)["y"]
    assert (x.device, strida.stats(gpu)["bytes_downloaded"]) == (strida.ones(1, device=gpu).device, before)
    assert (session.stats()["bytes_uploaded"], session.stats()["bytes_downloaded"]) == (0, 0)
    assert x.tolist() == [4 * n + 6 for n in range(1000)]


def test_an_array_holds_values():
    t = strida.tensor(X)
    written, pieces = strida.TensorArray("float32").write(0, t), strida.TensorArray.split(t, 1)
    t.zero_()
    written.read(0).add_(1)
    pieces.concat().add_(1)
    assert_array_equal(written.read(0).numpy(), X)
    assert_array_equal(pieces.concat().numpy(), X)
