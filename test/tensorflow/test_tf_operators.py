"""Each operator against its own framework."""

import pytest
from beside_tensorflow import LiteRT, Traced, assert_agree, named, operators_in, run
from operator_cases import CASES


def is_builtin(name):
    return name.isupper() and name not in ("LRN", "RFFT", "IRFFT")


def cases(builtin):
    wanted = [(case, {name for name in case.operators if is_builtin(name) == builtin}) for case in CASES]
    return [pytest.param(case, names, id="-".join(sorted(names))) for case, names in wanted if names]


@pytest.mark.parametrize(("case", "names"), cases(builtin=False))
def test_in_a_graph_def(tmp_path, case, names):
    traced = Traced(case.function, case.inputs, case.shapes)
    path = traced.graph_def(tmp_path)
    assert names <= operators_in(path)
    inputs = named(case.inputs)
    assert_agree(run(path, inputs), traced.expect(inputs))


@pytest.mark.parametrize(("case", "names"), cases(builtin=True))
def test_in_a_tflite_file(tmp_path, case, names):
    path = Traced(case.function, case.inputs, case.shapes).tflite(tmp_path)
    assert names <= operators_in(path)
    inputs = named(case.inputs)
    assert_agree(run(path, inputs), LiteRT(path).run(inputs))


@pytest.mark.parametrize(
    "case", [case for case in CASES if "TensorList" in case.operators[0]], ids=lambda case: case.operators[0]
)
@pytest.mark.parametrize("form", ["flex", "saved_model"])
def test_lists_in_the_other_formats(tmp_path, case, form):
    traced = Traced(case.function, case.inputs, case.shapes)
    path = traced.tflite(tmp_path, flex=True) if form == "flex" else traced.saved_model(tmp_path)
    assert any("TensorList" in name for name in operators_in(path))
    inputs = named(case.inputs)
    assert_agree(run(path, inputs), traced.expect(inputs))


# A function names a node's outputs otherwise than a graph does.
@pytest.mark.parametrize(
    "name", ["TopKV2", "Unique", "Split", "Unpack", "ShapeN", "FusedBatchNorm", "NonMaxSuppressionV5", "IdentityN"]
)
def test_several_outputs_in_a_function(tmp_path, name):
    case = next(case for case in CASES if name in case.operators)
    traced = Traced(case.function, case.inputs, case.shapes)
    inputs = named(case.inputs)
    assert_agree(run(traced.saved_model(tmp_path), inputs), traced.expect(inputs))
