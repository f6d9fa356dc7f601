"""Long streams with bound state agree with feeding the outputs back by hand, and cost the same at each step."""

import numpy as np
import onnx.numpy_helper
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import strida

HEADER = '<ir_version: 9, opset_import: ["": 18]>\n'

# Six query heads share two heads of keys and values.
DECODER = """g (float[1, 1, 96] x, float[1, 2, P, 16] past_k, float[1, 2, P, 16] past_v)
        => (float[1, 1, 96] y, float[1, 2, ?, 16] present_k, float[1, 2, ?, 16] present_v)
        <int64[4] heads = {1, 1, 10, 16}, int64[3] parts = {6, 2, 2}, int64[1] two = {2},
         int64[5] group = {1, 1, 3, 1, 1}, int64[4] merged = {1, 6, -1, 16}, int64[3] flat = {1, 1, 96}> {
    qkv = MatMul(x, w)
    by_head = Reshape(qkv, heads)
    turned = Transpose<perm = [0, 2, 1, 3]>(by_head)
    q, k, v = Split<axis = 1>(turned, parts)
    present_k = Concat<axis = 2>(past_k, k)
    present_v = Concat<axis = 2>(past_v, v)
    k1 = Unsqueeze(present_k, two)
    k2 = Expand(k1, group)
    k3 = Reshape(k2, merged)
    keys = Transpose<perm = [0, 1, 3, 2]>(k3)
    v1 = Unsqueeze(present_v, two)
    v2 = Expand(v1, group)
    values = Reshape(v2, merged)
    scores = MatMul(q, keys)
    shares = Softmax(scores)
    mixed = MatMul(shares, values)
    y = Reshape(mixed, flat) }"""

LSTM = """g (float[4, 1, 8] x, float[1, 1, 16] h, float[1, 1, 16] c)
        => (float[4, 1, 1, 16] y, float[1, 1, 16] next_h, float[1, 1, 16] next_c) {
    y, next_h, next_c = LSTM<hidden_size = 16>(x, w, r, "", "", h, c) }"""

WINDOW = """g (float[2, 4, 8] x, float[2, 256, 8] past) => (float[2, 1, 8] y, float[2, 256, 8] present)
        <int64[1] start = {4}, int64[1] end = {9999}, int64[1] axis = {1}> {
    %s
    y = MatMul(w, present) }"""
SLICE_OF_CONCAT = WINDOW % "all = Concat<axis = 1>(past, x)\n present = Slice(all, start, end, axis)"
CONCAT_OF_SLICE = WINDOW % "kept = Slice(past, start, end, axis)\n present = Concat<axis = 1>(kept, x)"


@pytest.fixture
def random():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape, "f4")


@pytest.fixture
def with_weights(onnx_model, random):
    def save(text, **shapes):
        model = onnx.parser.parse_model(HEADER + text)
        for name, shape in shapes.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(random(*shape) / 8, name))
        return onnx_model(model)

    return save


def stream(model, links, state, chunks):
    """Checks each step against a session without state, and returns each one's statistics."""
    bound, by_hand = strida.Session(model, threads=1, state=links), strida.Session(model, threads=1)
    got, expected, stats = [], [], []
    for step, x in enumerate(chunks):
        got.append(bound.run({"x": x} if step else {"x": x, **state})["y"].copy())
        stats.append(bound.stats())
        outputs = by_hand.run({"x": x, **state})
        expected.append(outputs["y"])
        state = {name: outputs[source] for name, source in links.items()}
    assert_allclose(got, expected, rtol=1e-4, atol=1e-5)
    for name, value in state.items():
        assert_allclose(bound.state(name), value, rtol=1e-4, atol=1e-5)
    return stats


def assert_steady(stats, warmup):
    assert_array_equal([step["plans_built"] for step in stats[warmup:]], 0)
    for field in ("arena_bytes", "pool_bytes", "scratch_bytes"):
        assert max(step[field] for step in stats[warmup:]) <= stats[warmup - 1][field], field


@pytest.mark.parametrize("length", [1000, 0])
def test_a_cache_with_grouped_heads_grows_in_place(with_weights, random, length):
    model = with_weights(DECODER, w=(96, 160))
    past = {"past_k": random(1, 2, length, 16), "past_v": random(1, 2, length, 16)}
    stats = stream(model, {"past_k": "present_k", "past_v": "present_v"}, past, random(64, 1, 1, 96))
    assert sum(step["plans_built"] for step in stats[1:]) <= 2
    # Room for a few copies of each token's own 160 floats. One copy of the past at each token would be far more.
    assert sum(step["bytes_copied"] for step in stats[1:]) <= 63 * 2 * 160 * 4


def test_an_lstm_streams(with_weights, random):
    model = with_weights(LSTM, w=(1, 64, 8), r=(1, 64, 16))
    state = {"h": random(1, 1, 16), "c": random(1, 1, 16)}
    assert_steady(stream(model, {"h": "next_h", "c": "next_c"}, state, random(10_000, 4, 1, 8)), warmup=10)


@pytest.mark.parametrize("text", [SLICE_OF_CONCAT, CONCAT_OF_SLICE], ids=["slice_of_concat", "concat_of_slice"])
def test_a_sliding_cache_streams(with_weights, random, text):
    model = with_weights(text, w=(1, 256))
    stats = stream(model, {"past": "present"}, {"past": random(2, 256, 8)}, random(10_000, 2, 4, 8))
    assert_steady(stats, warmup=10)
    assert np.mean([step["bytes_copied"] for step in stats]) <= 3 * 256  # A chunk has 256 bytes, and the window 16,384.
