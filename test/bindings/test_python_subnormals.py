"""Subnormal numbers count as zero on x86 in products with weights, and nowhere else."""

import platform

import numpy as np
import pytest

import strida

MODEL = """
g (float[N, 64] x) => (float[N, 64] product, float[N, 64] sum) <int64[2] size = {64, 64}> {
  weights = ConstantOfShape<value = float[1] {1}>(size)
  product = MatMul(x, weights)
  sum = Add(x, x)
}"""


@pytest.mark.parametrize("threads", [1, 2])
def test_every_thread_flushes_alike_and_only_there(onnx_model, threads):
    x = np.full((20000, 64), 1e-42, np.float32)
    session = strida.Session(onnx_model(MODEL), threads=threads)
    for _ in range(2):
        outputs = session.run({"x": x})
        assert (x[0, 0] + x[0, 0]).view(np.uint32) > 0  # The caller's mode is as it was.
        np.testing.assert_array_equal(outputs["sum"], 2 * x)
        np.testing.assert_array_equal(outputs["product"], 0 * x if platform.machine() == "x86_64" else 64 * x)


def test_they_are_kept_for_a_logarithm(onnx_model):
    graph = """
    g (float[1, 1] x) => (float[1, 1] y) <float[1, 1] w = {-90}> { a = MatMul(x, w) \n b = Exp(a) \n y = Log(b) }"""
    y = strida.Session(onnx_model(graph)).run({"x": np.ones((1, 1), np.float32)})["y"]
    assert y.item() == pytest.approx(-90, abs=1e-3)
