"""Seeded graphs that mix all families of operators, against ONNX Runtime, with optimisation on and off."""

import numpy as np
import pytest
from random_graphs import draw_graph
from small_models import assert_same, by_onnxruntime, replaying

import strida


def assert_agree(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert np.isfinite(other).all()
        assert_same(one, other, atol=2e-5 * max(1, np.abs(other).max()))


def check_seed(load, seed):
    model, shapes = draw_graph(np.random.default_rng(seed))
    with replaying(seed, model):
        optimized, plain = (load(model.proto(), optimize=optimize) for optimize in (True, False))
        for model.feeds in shapes:
            expected = by_onnxruntime(model)
            results = [list(session.run(model.feeds).values()) for session in (optimized, plain)]
            assert_agree(results[0], expected)
            assert_agree(results[1], expected)
            assert_agree(*results)


@pytest.mark.long_on_gpus
@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_graphs(load, first):
    for seed in range(first, first + 20):
        check_seed(load, seed)


@pytest.mark.parametrize(
    "first", [pytest.param(first, marks=[pytest.mark.long] * (first > 600)) for first in range(100, 5100, 100)]
)
def test_more_random_graphs_on_the_cpu(onnx_model, first):
    for seed in range(first, first + 100):
        threads = 1 + seed % 2
        check_seed(lambda model, n=threads, **options: strida.Session(onnx_model(model), threads=n, **options), seed)
