"""The node cases that come with the onnx package, for the operators and element types that Strida has."""

import re
import warnings
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from small_models import assert_same

SCHEMA = (Path(__file__).resolve().parents[2] / "schema/op.fbs").read_text()
SHARED_WITH_ONNX = {name for name in re.findall(r"\w+", re.sub(r"//.*", "", SCHEMA)) if onnx.defs.has(name)}
REWRITTEN = {"Constant", "Scan", "SequenceMap", "RNN", "GRU", "LSTM", "SplitToSequence", "ConcatFromSequence"} | {
    f"Sequence{name}" for name in ("Empty", "Construct", "Length", "At", "Insert", "Erase")
}
TYPES = {TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE} | {
    getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)
}

# Cases whose expected values Strida does not reproduce. Each must keep failing, so that the list cannot go stale.
DIFFERENCES = {
    "logsoftmax_small_log_probability_.*_expanded(?!_ver29)": (
        "log(1 + tiny) rounds to 0; ONNX's own evaluator fails it too"
    ),
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "it counts taps beyond the padding, which PyTorch and ONNX Runtime do not"
    ),
    "dft_inverse": "it expects a rounding error of 2e-7 where the answer is 0",
    "attention_4d_causal_fp16_expanded": "it rounds to float16 inside Softmax; two elements differ by two steps",
}


def has_type(declared):
    if declared.HasField("optional_type"):
        declared = declared.optional_type.elem_type
    if declared.HasField("sequence_type"):
        declared = declared.sequence_type.elem_type
    return declared.tensor_type.elem_type in TYPES


def has_attribute(attribute):
    if attribute.HasField("g"):
        return all(map(has_node, attribute.g.node))
    if attribute.HasField("t"):
        return attribute.t.data_type in TYPES
    return attribute.name != "to" or attribute.i in TYPES


def has_node(node):
    known = node.domain == "" and node.op_type in SHARED_WITH_ONNX | REWRITTEN
    return known and all(map(has_attribute, node.attribute))


def is_supported(model):
    graph = model.graph
    return all(map(has_node, graph.node)) and all(has_type(value.type) for value in [*graph.input, *graph.output])


def operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


def marks(case):
    reasons = [reason for pattern, reason in DIFFERENCES.items() if re.search(pattern, case.name)]
    return [pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True) for reason in reasons]


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Some cases overflow on purpose.
    CASES = [case for case in collect_testcases(None) if is_supported(case.model)]


def test_the_rule_selects_most_operators():
    assert len(CASES) >= 1800
    tested = {name for case in CASES for name in operators(case.model.graph)}
    assert SHARED_WITH_ONNX - tested == set()


@pytest.mark.long_on_gpus
@pytest.mark.parametrize("case", [pytest.param(case, id=case.name, marks=marks(case)) for case in CASES])
def test_node_case(load, case):
    graph = case.model.graph
    session = load(case.model)
    for inputs, expected in case.data_sets:
        outputs = session.run({value.name: to_array(x) for value, x in zip(graph.input, inputs, strict=True)})
        assert_same(
            [outputs[value.name] for value in graph.output], list(map(to_array, expected)), case.rtol, case.atol
        )
