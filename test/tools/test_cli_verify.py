"""`strida verify` passes what agrees, and nothing else."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

NAN, INF = np.nan, np.inf


def floats(*values):
    return np.array(values, "f4")


def write_case(inputs, expected):
    np.savez("inputs.npz", **inputs)
    np.savez("expected.npz", **expected)


def write_data_set(number, **protos):
    folder = Path(f"test_data_set_{number}")
    folder.mkdir()
    for name, proto in protos.items():
        (folder / f"{name}.pb").write_bytes(proto.SerializeToString())


@pytest.mark.parametrize(
    ("got", "expected", "status", "message"),
    [
        (floats(1000, 0.9), floats(1000, 0), 0, "largest error 0.9, allowed 1"),
        (floats(1000, 1.1), floats(1000, 0), 1, "at [1], got 1.1 but expected 0"),
        (floats(NAN, INF, 1), floats(NAN, INF, 1), 0, "Passed"),
        (floats(NAN, 1), floats(1, 1), 1, "got nan"),
        (floats(1, 1), floats(1, NAN), 1, "expected nan"),
        (floats(INF), floats(-INF), 1, "expected -inf"),
        (floats(INF, 2), floats(INF, 1), 1, "largest error 1,"),
        (floats(1e-9), floats(0), 1, "allowed 0"),
        (floats(1), np.ones(1), 1, "expected float64[1]"),
        (floats(1), np.ones((1, 1), "f4"), 1, "expected float32[1, 1]"),
        (np.array([2**62]), np.array([2**62]), 0, "equal"),
        (np.array([2**62]), np.array([2**62 + 1]), 1, "1 of 1 values differ"),
    ],
)
def test_agreement(cli, identity, got, expected, status, message):
    write_case({"x": got}, {"y": expected})
    assert message in cli("verify", identity("float[n]" if got.dtype == "f4" else "int64[n]"), ".", status=status)


@pytest.mark.parametrize(
    ("names", "message"), [("", "nothing to verify"), ("y", "no expected value"), ("yzw", "no such output")]
)
def test_outputs_must_pair_up(cli, onnx_model, names, message):
    model = onnx_model("g (float[1] x) => (float[1] y, float[1] z) { y = Abs(x) z = Relu(x) }")
    write_case({"x": floats(1)}, dict.fromkeys(names, floats(1)))
    assert message in cli("verify", model, ".", status=1)


def test_folders_without_cases(cli, identity):
    model = identity("float[n]")
    assert "no such folder" in cli("verify", model, "nowhere", status=1)
    assert "holds neither" in cli("verify", model, ".", status=1)
    write_data_set(0, input_0=numpy_helper.from_array(floats(1)))
    assert "nothing to verify" in cli("verify", model, ".", status=1)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("float", "f4"), ("double", "f8"), ("float16", "f2"), ("int8", "i1"), ("int64", "i8"), ("uint32", "u4")],
)
def test_data_sets_with_raw_and_typed_fields(cli, identity, name, dtype):
    x = np.array([[1, -2, 3]]).astype(dtype)
    typed = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape, x.ravel())
    model = identity(f"{name}[1, 3]")
    write_data_set(0, input_0=typed, output_0=numpy_helper.from_array(x))
    assert "1 of 1 output agreed" in cli("verify", model, "test_data_set_0")
    write_data_set(10, input_0=typed, output_0=numpy_helper.from_array(x * 2))
    assert "1 of 2 outputs did not agree" in cli("verify", model, ".", status=1)
    Path("test_data_set_0/input_0.pb").write_bytes(typed.SerializeToString()[:-1])
    assert "input_0.pb: it is damaged or cut short" in cli("verify", model, ".", status=1)


def test_names_in_data_sets_come_before_numbers(cli, onnx_model):
    model = onnx_model("g (float[1] a, float[1] b) => (float[1] y) { y = Sub(a, b) }")
    b, a, y = (numpy_helper.from_array(floats(value), name) for name, value in zip("bay", (1, 5, 4), strict=True))
    write_data_set(0, input_0=b, input_1=a, output_0=y)
    assert "Passed" in cli("verify", model, ".")


@pytest.mark.parametrize(
    ("expected", "status", "message"),
    [
        ([floats(1), floats(2, 3)], 0, "a sequence of 2 tensors"),
        ([floats(1), floats(2, 4)], 1, "element 1"),
        ([floats(1)], 1, "got 2 tensors but expected 1"),
    ],
)
def test_sequences(cli, identity, expected, status, message):
    given = numpy_helper.from_list([floats(1), floats(2, 3)], "x")
    write_data_set(0, input_0=given, output_0=numpy_helper.from_list(expected))
    assert message in cli("verify", identity("seq(float[?])"), ".", status=status)


@pytest.mark.parametrize(
    "number", range(TensorProto.BFLOAT16, TensorProto.FLOAT6E3M2 + 1), ids=TensorProto.DataType.Name
)
def test_small_types_are_read_as_ml_dtypes_reads_them(cli, onnx_model, number):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    bits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    codes = [*range(1 << bits), 1] if bits <= 8 else [0, 1, 0x3F81, 0xC2F7, 0x7F80, 0xFF80, 0x7FC0]
    values = np.array(codes, f"u{dtype.itemsize}").view(dtype)
    ports = [[helper.make_tensor_value_info(name, number, [None])] for name in "xy"]
    model = onnx_model(helper.make_model(helper.make_graph([helper.make_node("Identity", "x", "y")], "g", *ports)))
    write_data_set(0, input_0=numpy_helper.from_array(values), output_0=numpy_helper.from_array(values))
    assert "Passed" in cli("verify", model, "test_data_set_0")

    # A failure prints both values, so a case for each code shows how it is read.
    one = numpy_helper.from_array(np.ones(1, dtype))
    for index, value in enumerate(values, 1):
        write_data_set(index, input_0=numpy_helper.from_array(value[None]), output_0=one)
    lines = [line for line in cli("verify", model, ".", status=1).splitlines() if " y " in line][1:]
    got = [float(line.split("got ")[1].split()[0]) if "FAIL" in line else 1 for line in lines]
    np.testing.assert_allclose(got, values.astype("f8"), rtol=1e-5)
