"""The ways in which exporters write a growing cache. None may copy its past or take a plan for each step."""

import numpy as np
import pytest

import strida

HEAD = "g (float[2, n] p, float[2, 1] x, float[2, s] mask) => (float[2, 1] y, float[2, m] q)"
CONSTANTS = "<int64[1] one = {1}, int64 zero = {0}, float[2, 0] none = {}>"
SUM = "masked = Mul(q, mask)  y = ReduceSum(masked, one)"
FORMS = {
    "plain": "q = Concat<axis = 1>(p, x)",
    "concat_of_one": "a = Concat<axis = 1>(p)  q = Concat<axis = 1>(a, x)",
    "after_an_empty_constant": "a = Concat<axis = 1>(none, p)  q = Concat<axis = 1>(none, a, x)",
    "in_a_branch": """size = Size(p)  has = Greater(size, zero)
        q = If(has) <then_branch = t () => (float[2, ?] a) { a = Concat<axis = 1>(p, x) },
                     else_branch = e () => (float[2, ?] b) { b = Identity(x) }>""",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_cache_with_a_growing_mask(onnx_model, form):
    session = strida.Session(onnx_model(f"{HEAD} {CONSTANTS} {{ {FORMS[form]} {SUM} }}"), state={"p": "q"})
    random = np.random.default_rng(0)
    tokens, masks = random.integers(0, 9, (2, 2, 100)).astype(np.float32)
    plans = 0
    for step in range(100):
        inputs = {"x": tokens[:, step : step + 1], "mask": masks[:, : step + 1]}
        y = session.run(inputs | ({} if step else {"p": tokens[:, :0]}))["y"]
        np.testing.assert_array_equal(y[:, 0], (tokens * masks)[:, : step + 1].sum(1))
        plans += session.stats()["plans_built"] if step > 3 else 0
    assert plans == 0
    assert session.stats()["bytes_copied"] <= masks.nbytes + 16


def test_a_run_that_refuses_its_output_buffer_leaves_the_state(onnx_model):
    model = "g (float[2] h, float[n] x) => (float[2] h2, float[n] y) <float one = {1}> { h2 = Add(h, one) y = Abs(x) }"
    session = strida.Session(onnx_model(model), state={"h": "h2"})
    with pytest.raises(strida.InvalidArgumentError, match=r"'y' is float32\[3\].*float32\[5\]"):
        session.run({"x": np.ones(3, np.float32)}, out={"y": np.empty(5, np.float32)})
    assert session.state("h").tolist() == [0, 0]


def test_a_loop_that_appends_and_takes_back_copies_no_past(onnx_model):
    model = """g (float[2, 2] x) => (float[2, ?] y)
        <int64 n = {500}, int64[1] z = {0}, int64[1] e = {-1}, int64[1] a = {1}> {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[2, ?] p) => (bool c2, float[2, ?] q) {
          c2 = Identity(c)  longer = Concat<axis = 1>(p, x)  q = Slice(longer, z, e, a) }> }"""
    session = strida.Session(onnx_model(model))
    y = session.run({"x": np.float32([[1, 2], [3, 4]])})["y"]
    assert y.tolist() == [[1, 2] + [1] * 500, [3, 4] + [3] * 500]
    assert session.stats()["bytes_copied"] < 8 * y.nbytes


def test_a_loop_over_a_sliding_view_is_not_planned_for_each_offset(onnx_model):
    model = """g (float[40, 2] x, int64 at) => (float[2] y) <int64 n = {2}> {
        row = Gather(x, at)
        y = Loop(n, "", row) <body = b (int64 i, bool c, float[2] p) => (bool c2, float[2] q) {
          c2 = Identity(c)  q = Add(p, row) }> }"""
    session, x, plans = strida.Session(onnx_model(model)), np.arange(80, dtype=np.float32).reshape(40, 2), 0
    for at in range(40):
        np.testing.assert_array_equal(session.run({"x": x, "at": at})["y"], 3 * x[at])
        plans += session.stats()["plans_built"]
    assert plans <= 8
