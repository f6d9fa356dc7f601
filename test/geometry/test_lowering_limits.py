"""What one node costs to lower is bounded, whatever numbers a model holds."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from small_models import Model, assert_same, i64, ramp, single

import strida

LONGEST = 2**31 - 1
DEEPEST = (1, 3, *[1] * 14)


def expanded(op_type, *shapes, dtype=np.float32, **attributes):
    """One node whose inputs have these shapes, and take no memory."""
    model = Model()
    model.op(op_type, *(model.op("Expand", np.ones((), dtype), shape) for shape in shapes), **attributes)
    return model


CASES = [
    (single("LRN", ramp(*DEEPEST), size=2), "rank 17 exceeds the limit"),
    (single("Pack", ramp(*DEEPEST, dtype=np.uint8), bits=2, opset=29), "rank 17 exceeds the limit"),
    (single("MaxPool", ramp(1, 1, 2, 2, 2), kernel_shape=[LONGEST] * 3, auto_pad="SAME_UPPER"), r"window.*2\^48"),
    (single("Unique", np.empty((2**40, 0), np.float32), axis=0), f"{2**40} indices for slices that are empty"),
    (single("DFT", ramp(0, 1), 2**25, 0), f"{2**25} points in one transform"),
    (single("MelWeightMatrix", 2**27, 1, 8000, np.float32(0), np.float32(4000)), f"{2**27} mel bins"),
    (expanded("SplitToSequence", [2**23]), rf"{2**23} pieces, and the limit is 2\^22"),
    (expanded("SplitToSequence", [2**40], [2**40], dtype=np.int64), f"{2**40} numbers from one input"),
    (
        expanded("ConvTranspose", [1, 1, 1], [1, 1, LONGEST - 1], strides=[LONGEST], output_shape=[1]),
        f"{LONGEST - 1} taps within one stride",
    ),
]


@pytest.mark.parametrize(("model", "message"), CASES, ids=[model.nodes[-1].op_type for model, _ in CASES])
def test_refusal(run, model, message):
    with pytest.raises(strida.Error, match=message):
        run(model)


def test_antialiasing_over_too_many_elements_is_refused(run):
    model = Model()
    long = model.op("Expand", model.input(np.float32(1)), [2**27])
    model.op("Resize", long, None, None, [1], mode="linear", antialias=1)
    with pytest.raises(strida.Error, match=f"{2**28} taps for each result"):
        run(model)


def test_gather_from_a_table_that_was_decoded_many_times(run):
    """Each level squares the one below, which gives it both its codes and its scales."""
    model = Model()
    table = np.array([1, 0, -1], helper.tensor_dtype_to_np_dtype(TensorProto.FLOAT8E4M3FN))
    for _ in range(40):
        table = model.op("DequantizeLinear", table, table, axis=0, output_dtype=TensorProto.FLOAT8E4M3FN)
    model.op("Cast", model.op("Gather", table, model.input(i64([2, 1]))), to=TensorProto.FLOAT)
    assert_same(run(model), [np.float32([1, 0])])


def test_einsum_of_many_factors(run):
    """The label j is needed until the last factor."""
    count = 300
    model = Model()
    ones = model.input(np.ones(2, np.float32))
    factors = model.input(ramp(2, 3)), *[ones] * count, model.input(ramp(3))
    model.op("Einsum", *factors, equation=f"ij,{'i,' * count}j->i")
    assert_same(run(model), [ramp(2, 3) @ ramp(3)])
