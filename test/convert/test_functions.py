"""A model's own functions are inlined."""

import numpy as np
import pytest

import strida

HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1]>\n'
LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def test_calls_nest_and_pass_attributes_on(onnx_model, convert_and_compare):
    model = f"""
    g (float[2,3] x) => (float[] a, float[] b, float[] c) {{
      a = local.Twice<slope = 0.25>(x)
      b = local.Twice(a)
      c = local.Leak(x)
    }}
    {LOCAL} Twice <slope: float = 0.5> (x) => (y) {{
      a = local.Leak<slope: float = @slope>(x)
      y = local.Leak<slope: float = @slope>(a)
    }}
    {LOCAL} Leak <slope> (x) => (y) {{ y = LeakyRelu<alpha: float = @slope>(x) }}"""
    convert_and_compare(onnx_model(HEADER + model))


def test_nested_graphs_and_inputs_that_are_left_out(onnx_model, convert_and_compare):
    model = f"""
    g (float[3] x, float high, bool flag) => (float[] y, float[] z) {{
      y = local.Pick(flag, x, high)
      z = local.Pick(flag, y)
    }}
    {LOCAL} Pick (go, v, limit) => (y) {{
      x = Neg(v)
      y = If<then_branch = t () => (float[] p) {{ p = Clip(x, "", limit) }},
             else_branch = e () => (float[] q) {{ q = Abs(v) }}>(go)
    }}"""
    for flag in (False, True):
        convert_and_compare(onnx_model(HEADER + model), flag=np.array(flag))


def test_a_function_is_read_by_its_own_opset(onnx_model):
    model = """
    g (float[1,2,2] x) => (float[] y) { y = local.Old(x) }
    <domain: "local", opset_import: ["": 11]> Old (x) => (y) { y = Softmax(x) }"""
    y = strida.Session(onnx_model(HEADER + model)).run({"x": np.zeros((1, 2, 2), np.float32)})["y"]
    assert y.ravel().tolist() == [0.25] * 4


DOUBLING = "".join(f"{LOCAL} F{i} (x) => (y) {{ a = local.F{i + 1}(x) y = local.F{i + 1}(a) }}" for i in range(40))
LONG_NAME = f"{LOCAL} F14 (x) => (y) {{ [{'n' * 100_000}] y = Neg(x) }}"


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (f"{LOCAL} F0 (x) => (y) {{ y = local.F0(x) }}", "call themselves"),
        (f"{LOCAL} F0 () => (y) {{ y = Constant<value_int = 1>() }}", "function 'F0': it has 0 inputs"),
        (DOUBLING, "expand to more than"),
        (DOUBLING[: DOUBLING.index(f"{LOCAL} F14 ")] + LONG_NAME, "expand to more than"),
    ],
    ids=["recursion", "arity", "size", "names"],
)
def test_bad_functions(onnx_model, functions, message):
    with pytest.raises(strida.Error, match=message):
        strida.Session(onnx_model(HEADER + "g (float[2] x) => (float[] y) { y = local.F0(x) }" + functions))
