"""Models as ONNX Runtime's tools quantise them, beside ONNX Runtime."""

import json
import subprocess
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto
from onnxruntime import quantization
from quantized_networks import Network, classifier, encoder, error, noise, picture, sentence

import strida

MICROSOFT = {"domain": "com.microsoft"}


def by_onnxruntime(path, inputs):
    """Unoptimised, so that a QDQ model is computed as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


def ours(path, inputs, backend="cpu", **options):
    return strida.Session(path, backend, **options).run(inputs)["y"]


@pytest.fixture
def steps(strida_command):
    def of(path):
        done = subprocess.run([strida_command, "inspect", path, "--regions", "--json"], capture_output=True, check=True)
        return [step for plan in json.loads(done.stdout)["plans"] for step in plan["steps"]]

    return of


def products_of(steps):
    return [step["kernel"] for step in steps if step["primitive"] in ("matmul", "convolution")]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("types", [("QUInt8", "QInt8"), ("QInt8", "QInt8"), ("QUInt8", "QUInt8")])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_static_quantisation_runs_in_integers(onnx_model, tmp_path, steps, form, types, per_channel):
    source, path, samples = onnx_model(classifier()), tmp_path / "int8.onnx", iter([picture(1), picture(2)])
    quantization.quantize_static(
        source,
        path,
        SimpleNamespace(get_next=lambda: next(samples, None)),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[types[0]],
        weight_type=quantization.QuantType[types[1]],
        per_channel=per_channel,
        reduce_range=True,  # Without VNNI, its own kernels would saturate.
    )
    got, expected = ours(path, picture(), strict=True), by_onnxruntime(path, picture())
    assert np.abs(got - expected).max() <= 2.5 * np.ptp(expected) / 255  # A tie may round either way.
    np.testing.assert_array_equal(got, ours(path, picture(), "reference", optimize=False))
    kernels = products_of(steps(path))
    assert len(kernels) == 10
    assert all("integer" in kernel for kernel in kernels)


@pytest.mark.parametrize("make", [(classifier, picture), (encoder, sentence)])
@pytest.mark.parametrize("weight_type", ["QInt8", "QUInt8"])
def test_dynamic_quantisation_runs_in_integers(onnx_model, tmp_path, steps, make, weight_type):
    path, inputs = tmp_path / "int8.onnx", make[1]()
    options = {"weight_type": quantization.QuantType[weight_type], "reduce_range": True}
    quantization.quantize_dynamic(onnx_model(make[0]()), path, **options)
    assert error(ours(path, inputs, strict=True), by_onnxruntime(path, inputs)) < 3e-3
    assert all("integer" in kernel for kernel in products_of(steps(path)))


def test_a_dynamically_quantised_lstm(onnx_model, tmp_path):
    net, path = Network(x=noise(0, 6, 2, 16)), tmp_path / "int8.onnx"
    layer = net("LSTM", "x", net.weights(2, 32, 16), net.weights(2, 32, 8), hidden_size=8, direction="bidirectional")
    quantization.quantize_dynamic(onnx_model(net.proto(layer)), path, per_channel=True, reduce_range=True)
    assert "DynamicQuantizeLSTM" in {node.op_type for node in onnx.load(path).graph.node}
    assert error(ours(path, net.inputs), by_onnxruntime(path, net.inputs)) < 0.02  # It rounds the activations too.


def test_a_shortcut_is_stored_as_bytes(onnx_model, steps, tmp_path):
    net = Network(x=noise(0, 1, 32, 6, 6))
    branch = net.conv(net("Relu", net.conv("x", 32, 32)), 32, 32, 1)
    y = net.conv(net("Relu", net("Add", branch, net.conv("x", 32, 32, 1))), 32, 32)
    strida.convert(onnx_model(net.proto(y)), path := tmp_path / "int8.strida", calibrate=[net.inputs])
    outputs = [step["output"].split("[")[0] for step in steps(path) if step["primitive"] == "convolution"]
    assert outputs == ["uint8"] * 3 + ["float32"]


def codes(seed, dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def grid(scale, zero, dtype=np.uint8):
    return np.float32(scale), np.array(zero, dtype)


def moved(net, x):
    pads = net("Pad", net("Transpose", x, perm=[0, 1, 3, 2]), np.int64([0, 0, 1, 2, 0, 0, 2, 1]))
    return net("MaxPool", net("Slice", pads, [0], [8], [2]), kernel_shape=[2, 2])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_regions_move_codes_and_pad_with_the_zero_point(onnx_model, steps, dtype):
    net, own = Network(x=codes(0, dtype, 1, 4, 6, 6)), grid(0.1, 7, dtype)
    y = net("QuantizeLinear", moved(net, net("DequantizeLinear", "x", *own)), *own)
    path = onnx_model(net.proto(y, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))))
    np.testing.assert_array_equal(ours(path, net.inputs), by_onnxruntime(path, net.inputs))
    assert not any(step["output"].startswith("float") for step in steps(path))


def test_a_concat_requantises_only_what_differs(onnx_model, steps):
    net = Network(a=codes(0, np.uint8, 2, 40), b=codes(1, np.uint8, 2, 24))
    parts = net("DequantizeLinear", "a", *grid(0.25, 9)), net("DequantizeLinear", "b", *grid(0.125, 100))
    path = onnx_model(
        net.proto(net("QuantizeLinear", net("Concat", *parts, axis=1), *grid(0.25, 9)), TensorProto.UINT8)
    )
    np.testing.assert_array_equal(ours(path, net.inputs), by_onnxruntime(path, net.inputs))
    assert [step["output"] for step in steps(path) if step["primitive"] == "map"] == ["uint8[2, 24]"]


IMAGE, OTHER = (codes(seed, np.uint8, 2, 5, 4, 6) for seed in (0, 1))
IN, SECOND, OUT = grid(0.05, 120), grid(0.03, 20), grid(0.07, 90)
MATRIX, SCALES = codes(2, np.int8, 6, 12) // 2, np.linspace(0.01, 0.02, 12, dtype=np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("QLinearAdd", ["x", *IN, OTHER[0], *SECOND, *OUT], {}),
        ("QLinearMul", ["x", *IN, OTHER, *SECOND, *OUT], {}),
        ("QLinearSigmoid", ["x", *IN, *grid(1 / 256, 0)], {}),
        ("QLinearLeakyRelu", ["x", *IN, *OUT], {"alpha": 0.3}),
        ("QLinearSoftmax", ["x", *IN, *grid(1 / 256, 0)], {"axis": 1, "opset": 13}),
        ("QLinearSoftmax", ["x", *IN, *grid(1 / 256, 0)], {"axis": 2, "opset": 12}),
        ("QLinearGlobalAveragePool", ["x", *IN, *OUT], {"channels_last": 1}),
        ("QLinearAveragePool", ["x", *IN, *OUT], {"kernel_shape": [2, 3], "pads": [0, 1, 1, 1]}),
        ("QLinearConcat", [*OUT, "x", *IN, OTHER, *OUT], {"axis": -1}),
        ("QLinearWhere", [OTHER > 99, "x", *IN, OTHER, *SECOND, *OUT], {}),
    ],
)
def test_microsoft_operators_are_within_a_step(onnx_model, op, inputs, attributes):
    net = Network(x=IMAGE)
    path = onnx_model(net.proto(net(op, *inputs, **MICROSOFT, **attributes), TensorProto.UINT8))
    np.testing.assert_allclose(
        ours(path, net.inputs).astype(int), by_onnxruntime(path, net.inputs), atol=1, strict=False
    )


@pytest.mark.parametrize(
    ("op", "x", "inputs", "attributes"),
    [
        (
            "QGemm",
            IMAGE[0, 0],
            [*IN, MATRIX.T, SCALES, 0 * MATRIX[0], np.int32(MATRIX[1]) * 50],
            {"transB": 1, "alpha": 2.0},
        ),
        ("MatMulIntegerToFloat", IMAGE, [MATRIX, IN[0], SCALES, IN[1], MATRIX[0] // 8, SCALES], {}),
        ("DynamicQuantizeMatMul", noise(0, 3, 4, 6), [MATRIX, SCALES, 0 * MATRIX[0], SCALES], {}),
        ("QAttention", IMAGE[0], [MATRIX, SCALES, IN[0], SCALES[0], "", IN[1], np.int8(3)], {"num_heads": 2}),
    ],
)
def test_microsoft_products(onnx_model, op, x, inputs, attributes):
    net = Network(x=x)
    path = onnx_model(net.proto(net(op, "x", *inputs, **MICROSOFT, **attributes)))
    assert error(ours(path, net.inputs), by_onnxruntime(path, net.inputs)) < 1e-5


@pytest.mark.parametrize("backend", ["cpu", "opencl", "vulkan"])
@pytest.mark.parametrize(("bits", "zeros"), [(4, False), (4, True), (8, True)])
def test_matmul_nbits_stays_packed(onnx_model, hold_device, backend, bits, zeros):
    hold_device(backend)
    net, depth, columns = Network(x=noise(0, 1, 256)), 256, 128
    inputs = [codes(1, np.uint8, columns, 8, 4 * bits), noise(2, columns * 8)]
    inputs += [codes(3, np.uint8, columns, bits)] * zeros
    y = net("MatMulNBits", "x", *inputs, K=depth, N=columns, block_size=32, bits=bits, **MICROSOFT)
    path = onnx_model(net.proto(y))
    session = strida.Session(path, backend, strict=True)
    assert error(session.run(net.inputs)["y"], by_onnxruntime(path, net.inputs)) < 1e-4
    assert session.stats()["packed_weight_bytes"] < depth * columns * (bits + 1.5) / 8


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_blocks_of_int4_stay_packed(onnx_model, steps, dtype):
    net = Network(x=noise(0, 5, 64))
    weights = net(
        "DequantizeLinear", codes(1, dtype, 64, 40), noise(2, 2, 40), codes(3, dtype, 2, 40), axis=0, block_size=32
    )
    path = onnx_model(net.proto(net("MatMul", "x", weights)))
    assert error(ours(path, net.inputs), by_onnxruntime(path, net.inputs)) < 1e-5
    assert "int4" in products_of(steps(path))[0]


@pytest.mark.parametrize("is_quantised", [False, True])
@pytest.mark.parametrize(
    ("op", "weights", "scales", "axis"), [("MatMul", "1, 8", "1, 4", 1), ("Conv", "8, 1, 1, 1", "4, 1, 1, 1", 0)]
)
def test_blocks_along_the_columns(onnx_model, op, weights, scales, axis, is_quantised):
    x = np.ones((1,) * (weights.count(",") + 1), np.uint8)
    text = f"""g (uint8{list(x.shape)} x) => (float[?] y)
            <int8[{weights}] w = {{1, 1, 1, 1, 1, 1, 1, 1}}, float[{scales}] s = {{1, 2, 3, 4}}, float one = {{1}},
             int64[1] flat = {{-1}}> {{
        a = {"DequantizeLinear(x, one)" if is_quantised else "Cast<to = 1>(x)"}
        b = DequantizeLinear<axis = {axis}, block_size = 2>(w, s)
        c = {op}(a, b)
        y = Reshape(c, flat) }}"""
    assert ours(onnx_model(text, opset=21), {"x": x}).tolist() == [1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("scale", [0.1, 1000])
def test_a_table_that_is_decoded_to_float16_is_rounded(onnx_model, scale):
    net, scale = Network(i=np.array([1, 0])), np.array(scale, np.float16)
    table = net("Cast", net("DequantizeLinear", np.int8([3, 127] * 64), scale), to=TensorProto.FLOAT)
    with np.errstate(over="ignore"):
        expected = (np.float16([127, 3]) * scale).tolist()
    assert ours(onnx_model(net.proto(net("Gather", table, "i"))), net.inputs).tolist() == expected


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, ml_dtypes.int4, ml_dtypes.uint4])
def test_gather_block_quantized(onnx_model, dtype, zeros):
    net, pair = Network(ids=np.int64([[3, 49], [0, -2]])), 2 if dtype is np.uint8 else 1
    inputs = [codes(1, dtype, 50, 64 // pair), "ids", noise(2, 50, 4), *[codes(3, dtype, 50, 4 // pair)] * zeros]
    path = onnx_model(net.proto(net("GatherBlockQuantized", *inputs, block_size=16, **MICROSOFT)))
    assert error(ours(path, net.inputs), by_onnxruntime(path, net.inputs)) < 1e-6


def test_weights_are_decoded_in_the_plan_that_reads_them(onnx_model, steps):
    net = Network(x=noise(0, 4, 64))
    weights = net("DequantizeLinear", codes(1, np.int8, 64, 32), np.float32(0.01))
    rows = net("Compress", "x", net("Less", net("ReduceSum", "x", [1], keepdims=0), np.float32(1e9)), axis=0)
    assert "int8" in products_of(steps(onnx_model(net.proto(net("MatMul", rows, weights)))))[0]
