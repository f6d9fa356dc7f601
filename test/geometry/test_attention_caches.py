"""With bound state, the past of each operator of attention grows in place, under one plan."""

import numpy as np
import onnxruntime
import pytest
from other_domains import ExtendedModel
from small_models import assert_close, noise

import strida

HEADS, SIZE, STEPS = 4, 16, 40


def decoder(op_type, batch, prompt=70, **attributes):
    """Its inputs are tokens, a mask as long as all of them so far, and the two pasts."""
    rng = np.random.default_rng(0)
    shared = HEADS if op_type == "MultiHeadAttention" else 2
    model = ExtendedModel()
    x, mask = model.input(noise(rng, (batch, prompt, 8))), model.input(np.ones((batch, prompt), np.int32))
    past = [model.input(np.zeros((batch, shared, 0, SIZE), np.float32)) for _ in range(2)]
    qkv = [model.op("MatMul", x, noise(rng, (8, count * SIZE)) / 3) for count in (HEADS, shared, shared)]
    if op_type == "Attention":
        inputs = [*qkv, None, *past]
        attributes |= {"q_num_heads": HEADS, "kv_num_heads": shared, "is_causal": 1}
    elif op_type == "MultiHeadAttention":
        inputs = [*qkv, None, mask, None, *past]
        attributes |= {"domain": "com.microsoft", "num_heads": HEADS, "unidirectional": 1}
    else:
        last = model.op("Sub", model.op("ReduceSum", mask, [1], keepdims=0), np.int32(1))
        total = model.op("Cast", model.op("Gather", model.op("Shape", mask), 1), to=6)
        angles = noise(rng, (1024, SIZE // 2))
        inputs = [*qkv, *past, last, total, np.cos(angles), np.sin(angles)]
        attributes |= {"domain": "com.microsoft", "num_heads": HEADS, "kv_num_heads": shared, "do_rotary": 1}
    model.op(op_type, *inputs, outputs=3, **attributes)
    return model


def decode(load, model, bound=(0, 1)):
    """Checks each step against ONNX Runtime, and returns the statistics of each."""
    x, mask, *pasts = feeds = dict(model.feeds)
    y, *presents = model.outputs
    session = load(model.proto(), state={pasts[i]: presents[i] for i in bound})
    peer = onnxruntime.InferenceSession(model.proto().SerializeToString(), providers=["CPUExecutionProvider"])
    rng, stats = np.random.default_rng(1), []
    for step in range(STEPS):
        expected, *caches = peer.run(None, feeds)
        kept = [pasts[i] for i in bound if step]
        assert_close(session.run({name: value for name, value in feeds.items() if name not in kept})[y], expected)
        stats.append(session.stats())
        feeds = {x: noise(rng, (len(expected), 1, 8)), mask: np.pad(feeds[mask], [(0, 0), (0, 1)], constant_values=1)}
        feeds |= zip(pasts, caches, strict=True)
    for i in bound:
        assert_close(session.state(pasts[i]), feeds[pasts[i]])
    return stats


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("Attention", {}),
        ("MultiHeadAttention", {}),
        ("GroupQueryAttention", {}),
        ("GroupQueryAttention", {"local_window_size": 20, "softcap": 5.0}),
        ("GroupQueryAttention", {"smooth_softmax": 1}),
    ],
)
def test_a_past_grows_in_place(load, op_type, attributes, batch):
    stats = decode(load, decoder(op_type, batch, **attributes))
    assert sum(step["plans_built"] for step in stats[3:]) == 0
    # Far less than either past, which has at least 70 rows.
    assert max(step["bytes_copied"] for step in stats[3:]) <= batch * 6 * HEADS * SIZE * 4


def test_one_past_may_be_bound_without_the_other(load):
    decode(load, decoder("GroupQueryAttention", 1), bound=[1])


def test_a_ragged_batch_needs_no_more_plans(load):
    model = decoder("GroupQueryAttention", 2, causal=0)
    list(model.feeds.values())[1][0, -5:] = 0
    stats = decode(load, model)
    assert sum(step["plans_built"] for step in stats[3:]) == 0


def test_a_cache_of_fixed_length_needs_no_more_plans(load):
    model = decoder("GroupQueryAttention", 1)
    for name in list(model.feeds)[2:]:
        model.feeds[name] = np.zeros((1, 2, 120, SIZE), np.float32)
    stats = decode(load, model)
    assert sum(step["plans_built"] for step in stats[3:]) == 0


@pytest.mark.parametrize("op_type", ["Attention", "MultiHeadAttention", "GroupQueryAttention"])
def test_scores_never_reach_memory(onnx_model, op_type):
    model = decoder(op_type, 1, prompt=1000)
    session = strida.Session(onnx_model(model.proto()), threads=1)
    session.run(model.feeds)
    assert session.stats()["arena_bytes"] < HEADS * 1000 * 1000 * 4 / 2
