"""precision="fp16"."""

import numpy as np
import pytest
from quantized_networks import Network, classifier, error, noise, picture

import strida


@pytest.mark.parametrize("backend", ["cpu", "reference", "opencl", "vulkan"])
def test_the_statistics_say_what_ran(onnx_model, hold_device, backend):
    hold_device(backend)
    path = onnx_model(classifier())
    full, half = strida.Session(path, backend), strida.Session(path, backend, precision="fp16")
    difference = error(half.run(picture())["y"], full.run(picture())["y"])
    assert (full.stats()["precision"], full.stats()["fp16_steps"]) == ("fp32", 0)
    assert (half.stats()["precision"] == "fp16") == (half.stats()["fp16_steps"] > 0) == (difference > 0)
    assert difference < 5e-3


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_masks_and_large_numbers_stay_finite(onnx_model, hold_device, backend):
    hold_device(backend)
    net = Network(x=1e5 * noise(0, 8, 128))
    mask = np.triu(np.full((8, 8), np.finfo(np.float32).min), 1)
    queries = net("MatMul", "x", 1e6 * noise(1, 128, 128))
    scores = net("Mul", net("MatMul", queries, net("Transpose", queries)), np.float32(1e-26))
    attended = net("MatMul", net("Softmax", net("Add", scores, mask)), queries)
    path = onnx_model(net.proto(net.dense(net("LayerNormalization", attended, np.ones(128, np.float32)), 128, 32)))
    got, expected = (strida.Session(path, backend, precision=each).run(net.inputs)["y"] for each in ("fp16", "fp32"))
    assert error(got, expected) < 5e-3


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
@pytest.mark.parametrize("uneven", ["rows", "features", "mask"])
def test_numbers_of_very_different_sizes_keep_their_digits(onnx_model, hold_device, backend, uneven):
    hold_device(backend)
    x, weights = noise(0, 8, 256), noise(1, 256, 32)
    if uneven == "rows":
        x[::2] *= 1e-7
    elif uneven == "features":
        scales = np.float32([3000, 1 / 3000] * 128)
        x, weights = x * scales / 30, weights / scales[:, None]
    else:
        x[:, 5], weights[5] = 0, -1e9
    net = Network(x=x)
    got = strida.Session(onnx_model(net.proto(net("MatMul", "x", weights))), backend, precision="fp16").run(net.inputs)
    assert max(map(error, got["y"], x @ weights)) < 5e-3
