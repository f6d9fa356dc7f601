"""bfloat16, the floats of 8 bits and fewer, and the integers of 4 and 2, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from small_models import Model, noise, single, type_number

import strida

FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
FLOATS = ["bfloat16", *FLOAT8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]
ALL = [*FLOATS, "float8_e8m0fnu", *INTEGERS]


def bits_of(name):
    return (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(name).bits


def every_value(name):
    return np.arange(2 ** bits_of(name)).astype(f"u{np.dtype(name).itemsize}").view(name)


def assert_identical(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    with np.errstate(invalid="ignore"):
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))


def around_every_value(name):
    """Each number, each tie, what lies next to those, and what lies beyond them all."""
    with np.errstate(all="ignore"):
        values = np.unique(every_value(name).astype(np.float64))
        values = values[np.isfinite(values)]
        beyond = values[-1] + (values[-1] - values[-2]) * np.array([0.25, 0.5, 1, 100])
        x = np.concatenate([values, (values[1:] + values[:-1]) / 2, beyond, -beyond]).astype(np.float32)
        return np.concatenate(
            [x, np.nextafter(x, np.inf), np.nextafter(x, -np.inf), np.float32([np.inf, -np.inf, -0.0])]
        )


@pytest.mark.parametrize("name", ALL)
def test_every_value_is_decoded(run, name):
    x = every_value(name)
    assert_identical(run(single("Cast", x, to=TensorProto.FLOAT))[0], x.astype(np.float32))


@pytest.mark.parametrize("name", FLOATS)
def test_floats_round_to_nearest_even(run, name):
    x = np.append(around_every_value(name), np.float32(np.nan))
    with np.errstate(all="ignore"):
        assert_identical(run(single("Cast", x, to=type_number(name), saturate=0))[0], x.astype(name))


@pytest.mark.parametrize("name", FLOAT8)
def test_float8_saturates_by_default(run, name):
    x, largest = around_every_value(name), float(ml_dtypes.finfo(name).max)
    assert_identical(run(single("Cast", x, to=type_number(name)))[0], np.clip(x, -largest, largest).astype(name))


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_powers_of_two_round_as_asked(run, mode, saturate):
    x = np.abs(around_every_value("float8_e8m0fnu"))
    x = np.append(x[np.isfinite(x)], np.float32(np.nan))
    (y,) = run(single("Cast", x, to=TensorProto.FLOAT8E8M0, round_mode=mode, saturate=saturate, opset=24))
    assert_identical(y, numpy_helper.to_float8e8m0(x, bool(saturate), mode))


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_wrap_and_keep_their_spare_bits_clear(run, name):
    x = np.arange(-20, 20, dtype=np.int32)
    (y,) = run(single("Cast", x, to=type_number(name)))
    assert (y.dtype, y.view(np.uint8).tolist()) == (name, (x % 2 ** bits_of(name)).tolist())


@pytest.mark.parametrize("name", INTEGERS)
def test_floats_truncate_in_them_or_give_zero(run, name):
    info = ml_dtypes.iinfo(name)
    x = np.float32([-np.inf, info.min - 1, info.min - 0.5, info.max + 0.5, info.max + 1, np.inf, np.nan])
    (y,) = run(single("Cast", x, to=type_number(name)))
    assert y.tolist() == [0, 0, info.min, info.max, 0, 0, 0]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", ALL)
def test_constants_survive_a_file_in_which_they_are_packed(onnx_model, tmp_path, name, raw):
    values = every_value(name)
    weights = np.resize(values[np.isfinite(values.astype(np.float32))][::-1], 30001)
    model = Model()
    model.op("Gather", "w", model.input(np.arange(weights.size)))
    listed = helper.make_tensor("w", type_number(name), weights.shape, weights)
    model.constants.append(numpy_helper.from_array(weights, "w") if raw else listed)
    strida.convert(onnx_model(model.proto()), tmp_path / "model.strida")
    assert_identical(strida.Session(tmp_path / "model.strida").run(model.feeds)[model.outputs[0]], weights)
    assert 0 < (tmp_path / "model.strida").stat().st_size - weights.size * bits_of(name) / 8 < 1000


def test_bfloat16_is_summed_in_float32_and_rounded_once(run):
    a, b = np.abs(noise(np.random.default_rng(0), (2, 40, 40)) * 8).round().astype("bfloat16")
    exact = a.astype(np.float32) @ b.astype(np.float32)
    assert_identical(run(single("MatMul", a, b))[0], exact.astype("bfloat16"))
    assert_identical(run(single("ReduceSum", a))[0], a.astype(np.float32).sum(keepdims=True).astype("bfloat16"))


@pytest.mark.parametrize("name", ["bfloat16", "int4"])
def test_they_are_ordered_by_value_and_not_by_bits(run, name):
    x = np.array([3, -7, 0, 5, -1]).astype(name)
    assert run(single("TopK", x, [5], outputs=2))[1].tolist() == [3, 0, 2, 4, 1]
    assert run(single("ArgMin", x))[0].tolist() == [1]
    (y,) = run(single("ScatterElements", x, np.array([1, 3]), x[[4, 4]], reduction="max"))
    assert_identical(y, np.array([3, -1, 0, 5, -1]).astype(name))


def test_a_type_without_infinity_has_none(run):
    assert not run(single("IsInf", every_value("float4_e2m1fn")))[0].any()


def test_bit_cast_keeps_every_bit(run):
    x = np.array([0x7F800001, 0xFFC12345, 0x80000000, 1], np.uint32)
    assert run(single("BitCast", x, to=TensorProto.FLOAT, opset=26))[0].tobytes() == x.tobytes()
    assert run(single("BitCast", np.uint8([0, 2]), to=TensorProto.BOOL, opset=26))[0].tobytes() == b"\0\1"
    with pytest.raises(strida.Error, match="the bits of uint32 cannot be read as float16"):
        run(single("BitCast", x, to=TensorProto.FLOAT16, opset=26))


def test_arrays_of_them_pass_as_any_other_but_tensors_do_not(onnx_model):
    session = strida.Session(onnx_model("g (bfloat16[N] x) => (bfloat16[N] y) { y = Neg(x) }"))
    x, out = np.arange(6).astype("bfloat16"), np.empty(3, "bfloat16")
    assert session.inputs[0].dtype == ml_dtypes.bfloat16
    assert session.run({"x": x[::2]}, out={"y": out})["y"] is out
    assert out.tolist() == [0, -2, -4]
    assert session.run({"x": [0.5]})["y"].tolist() == [-0.5]
    with pytest.raises(strida.InvalidArgumentError, match="must be bfloat16, but is float32"):
        session.run({"x": np.float32([1])})
    with pytest.raises(strida.UnsupportedError, match="a tensor cannot hold bfloat16"):
        session.run({"x": x}, tensors=True)


@pytest.mark.parametrize("name", ALL)
def test_state_and_sequences_are_copied(onnx_model, name):
    """The runtime makes these copies itself, between plans."""
    values, number = every_value(name), type_number(np.dtype(name))
    nodes = [
        helper.make_node("Concat", ["past", "x"], ["present"], axis=0),
        helper.make_node("SequenceConstruct", ["x", "present"], ["both"]),
    ]
    past, x, present = (helper.make_tensor_value_info(port, number, [None]) for port in ("past", "x", "present"))
    graph = helper.make_graph(
        nodes, "g", [past, x], [present, helper.make_tensor_sequence_value_info("both", number, None)]
    )
    session = strida.Session(onnx_model(helper.make_model(graph)), state={"past": "present"})
    session.run({"past": values[:1], "x": values})
    first, second = session.run({"x": values[::-1]})["both"]
    assert_identical(first, values[::-1])
    assert_identical(second, np.concatenate([values[:1], values, values[::-1]]))
