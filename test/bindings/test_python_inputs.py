"""What Session.run takes as an input, and what it refuses."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import strida

TYPES = {"float32": "float", "float64": "double"} | {
    name: name for name in ("float16", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
}
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def echo(onnx_model):
    """Passes a value through a model whose input has the given type and any shape."""

    def run(value, dtype="float32"):
        path = onnx_model(f"g ({TYPES[dtype]}[] x) => ({TYPES[dtype]}[] y) {{ y = Identity(x) }}")
        return strida.Session(path).run({"x": value})["y"]

    return run


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_keeps_its_type(echo, dtype):
    assert_array_equal(echo(X.astype(dtype), dtype), X.astype(dtype), strict=True)


@pytest.mark.parametrize(
    "value",
    [
        pytest.param(X.T, id="transposed"),
        pytest.param(X[::-1, ::2], id="reversed and stepped"),
        pytest.param(np.broadcast_to(X[0], (4, 3)), id="broadcast"),
        pytest.param(read_only(X), id="read-only"),
        pytest.param(X.astype(">f4"), id="byte-swapped"),
        pytest.param(X.astype(">f4").T, id="byte-swapped and transposed"),
        pytest.param(np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1), id="misaligned"),
        pytest.param(np.frombuffer(bytes(5), np.float32, offset=1)[:0], id="misaligned and empty"),
        pytest.param(np.zeros((2, 0, 3), np.float32), id="empty"),
        pytest.param(np.zeros((1,) * 16, np.float32), id="rank 16"),
        pytest.param(X.view(np.recarray), id="subclass"),
        pytest.param(memoryview(X), id="memoryview"),
        pytest.param(list(X), id="list of rows"),
        pytest.param(np.float32(2.5), id="NumPy scalar"),
        pytest.param(np.array(2.5, ">f4"), id="byte-swapped scalar"),
    ],
)
def test_any_layout_is_read(echo, value):
    result = echo(value)
    assert type(result) is np.ndarray
    assert_array_equal(result, np.asarray(value, np.float32), strict=True)


def test_any_true_byte_is_one(echo):
    assert echo(np.array([0, 255, 2], np.uint8).view(bool), "bool").tobytes() == b"\0\1\1"
    assert_array_equal(echo(np.True_, "bool"), np.array(True), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (3, "float32"),
        ([[0.5, float("nan")], [float("-inf"), 2**30]], "float32"),
        ([], "int32"),
        ((1, 2.0), "uint8"),
        (2**63 - 1, "int64"),
        ([2**64 - 1, 0], "uint64"),
        ([True, 0], "bool"),
    ],
)
def test_plain_numbers_take_the_declared_type(echo, value, dtype):
    assert_array_equal(echo(value, dtype), np.array(value, dtype), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (0.1, "float32"),
        (2**24 + 1, "float32"),
        ([0.5, 2**53 + 1], "float64"),
        (1e6, "float16"),
        (1.5, "int64"),
        (2**63, "int64"),
        (float("nan"), "int32"),
        (-1, "uint8"),
        (2, "bool"),
        (float("nan"), "bool"),
        ([[1, 2], [3]], "float32"),
        ([[1, 2], [3]], "bool"),
        (None, "float32"),
        ("1", "float32"),
        (np.zeros((1,) * 17, np.float32), "float32"),
    ],
)
def test_what_does_not_fit_is_refused(echo, value, dtype):
    with pytest.raises(strida.InvalidArgumentError, match="'x'"):
        echo(value, dtype)


@pytest.mark.parametrize(
    "value", [X.astype(np.float64), X.astype(">i4"), X.astype(object), np.float64(1), [np.float64(1)], np.array(["a"])]
)
def test_a_wrong_type_says_how_to_cast(echo, value):
    with pytest.raises(strida.InvalidArgumentError, match=r"'x' must be float32, but is .*astype\('float32'\)"):
        echo(value)


def test_sequences_are_lists(onnx_model):
    session = strida.Session(
        onnx_model("g (seq(float[?, ?]) s, float[?, ?] x) => (seq(float[?, ?]) t) { t = SequenceInsert(s, x) }")
    )
    for parts in ([], [X.T, X[:0]], (X,)):
        result = session.run({"s": parts, "x": X})["t"]
        assert type(result) is list
        for got, expected in zip(result, [*parts, X], strict=True):
            assert_array_equal(got, expected, strict=True)
    with pytest.raises(strida.InvalidArgumentError, match="'s' is a sequence; pass a list"):
        session.run({"s": X, "x": X})
    with pytest.raises(strida.InvalidArgumentError, match="'s' must be float32"):
        session.run({"s": [X, X.astype(np.int8)], "x": X})


def test_a_bad_call_names_its_cause_and_leaves_the_session_usable(onnx_model):
    session = strida.Session(onnx_model("g (float[N, 3] x, int64 i) => (float[3] y) { y = Gather(x, i) }"))
    assert_array_equal(session.run({"x": X, "i": 0})["y"], X[0])
    for inputs, words in [
        ({"x": X, "j": 0}, "no input 'j'; it has 'x', 'i'"),
        ({"x": X}, "'i'"),  # The earlier run's input must not linger.
        ({"x": X.T, "i": 0}, r"'x'.*\[3, 2\]"),
        ({"x": X, "i": 7}, "7"),
        ([X, 0], "must be a dict"),
    ]:
        with pytest.raises(strida.InvalidArgumentError, match=words):
            session.run(inputs)
        assert_array_equal(session.run({"x": X, "i": 1})["y"], X[1])
