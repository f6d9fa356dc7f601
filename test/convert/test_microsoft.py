"""The fused operators that ONNX Runtime's tools write."""

import pytest

import strida


def model(nodes, outputs="float[] y"):
    return f"""<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[2,3,8] x, float[2,3,8] skip, float[8] gamma, float[8] beta, float[8] bias) => ({outputs}) {{ {nodes} }}"""


@pytest.mark.parametrize(
    "call",
    [
        "com.microsoft.Gelu(x)",
        "com.microsoft.BiasGelu(x, bias)",
        "com.microsoft.FastGelu(x)",
        "com.microsoft.FastGelu(x, bias)",
        "com.microsoft.QuickGelu(x)",
        "com.microsoft.QuickGelu<alpha = 1.0>(x)",
        "com.microsoft.FusedMatMul<transA = 1, transB = 1>(gamma, beta)",
        "com.microsoft.FusedMatMul<transA = 1, transB = 1>(gamma, x)",
        "com.microsoft.FusedMatMul<transB = 1>(x, gamma)",
        "SimplifiedLayerNormalization<axis = -1, epsilon = 0.5>(x, gamma)",
        "com.microsoft.SkipLayerNormalization(x, skip, gamma)",
        "com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma)",
    ],
)
def test_one_output(onnx_model, convert_and_compare, call):
    convert_and_compare(onnx_model(model(f"y = {call}")))


@pytest.mark.parametrize(
    "call",
    [
        "SkipLayerNormalization<epsilon = 0.5>(x, skip, gamma, beta, bias)",
        "SkipSimplifiedLayerNormalization<epsilon = 0.5>(x, skip, gamma, bias)",
    ],
)
def test_a_norm_gives_its_sum_too(onnx_model, convert_and_compare, call):
    convert_and_compare(onnx_model(model(f'y, "", "", sum = com.microsoft.{call}', "float[] y, float[] sum")))


def test_statistics_are_refused(onnx_model):
    with pytest.raises(strida.UnsupportedError, match="with statistics as outputs"):
        strida.Session(onnx_model(model("y, mean = com.microsoft.SkipLayerNormalization(x, skip, gamma)")))
