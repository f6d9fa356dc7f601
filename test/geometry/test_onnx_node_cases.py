"""All the node cases that come with the onnx package. Each passes, or is refused when it is converted."""

import re
import warnings

import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from small_models import assert_same

import strida

# Their expected values are those of NumPy's generator.
RANDOM = r"test_(bernoulli|training_dropout(_default)?(_mask)?$)"

# What the refusal must name, for each kind of case that is refused.
REFUSALS = {
    r"test_(adagrad|adam|momentum|nesterov_momentum)": "ai.onnx.preview.training",
    r"test_training_dropout": "in training mode",
    r"test_ai_onnx_ml": "ai.onnx.ml",
    r"test_image_decoder": "ImageDecoder",
    r"test_(string_|strnormalizer|regex_|equal_string)": "string",
}

# Cases whose expected values Strida does not reproduce. Each must keep failing, so that the list cannot go stale.
DIFFERENCES = {
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "it counts taps beyond the padding, which PyTorch and ONNX Runtime do not"
    ),
    "dft_inverse": "it expects a rounding error of 2e-7 where the answer is 0; ONNX Runtime fails it too",
    "attention_4d_causal_fp16_expanded": "it rounds to float16 inside Softmax; two elements differ by two steps",
}


def lookup(table, case):
    return [value for pattern, value in table.items() if re.search(pattern, case.name)]


def marks(case):
    return [pytest.mark.xfail(reason=why, raises=AssertionError, strict=True) for why in lookup(DIFFERENCES, case)]


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Some cases overflow on purpose.
    CASES = [case for case in collect_testcases(None) if not re.match(RANDOM, case.name)]
REFUSED = [case for case in CASES if lookup(REFUSALS, case)]
RUN = [case for case in CASES if not lookup(REFUSALS, case)]


def test_most_cases_must_pass():
    assert len([case for case in RUN if not marks(case)]) >= 0.95 * len(CASES) > 2000


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case.name)
def test_refusal(onnx_model, case):
    with pytest.raises(strida.UnsupportedError, match=lookup(REFUSALS, case)[0]):
        strida.Model(onnx_model(case.model))


@pytest.mark.long_on_gpus
@pytest.mark.parametrize("case", [pytest.param(case, id=case.name, marks=marks(case)) for case in RUN])
def test_node_case(load, record_property, case):
    graph = case.model.graph
    session = load(case.model)
    for inputs, expected in case.data_sets:
        outputs = session.run({value.name: to_array(x) for value, x in zip(graph.input, inputs, strict=True)})
        for value, wanted in zip(graph.output, expected, strict=True):
            # ONNX's own runner allows bfloat16 two steps.
            rtol = max(case.rtol, 2**-6) if value.type.tensor_type.elem_type == TensorProto.BFLOAT16 else case.rtol
            assert_same(outputs[value.name], to_array(wanted), rtol, case.atol)
    record_property("falls_back", bool(session.stats()["fallback_ops"]))  # For --junitxml.
