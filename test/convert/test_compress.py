"""Narrow weights and calibration."""

import numpy as np
import onnx
import pytest
from quantized_networks import Network, classifier, encoder, error, noise, picture, sentence

import strida

NETWORKS = {"classifier": (classifier, picture), "encoder": (encoder, sentence)}
# The share of the bytes, and about twice the error that rounding to so many bits gives these networks.
BUDGETS = {"fp16": (0.53, 1e-3), "int8": (0.31, 0.02), "int4": (0.21, 0.25)}


@pytest.fixture
def compress(onnx_model, tmp_path):
    """Gives the source, the new file and the report."""

    def run(model, *arguments, **options):
        source = onnx_model(model)
        target = source.with_suffix(".strida")
        return source, target, strida.convert(source, target, *arguments, **options)

    return run


def run(model, inputs, backend="cpu", **options):
    return strida.Session(model, backend, **options).run(inputs)["y"]


@pytest.mark.parametrize("backend", ["cpu", "opencl", "vulkan"])
@pytest.mark.parametrize("weights", BUDGETS)
@pytest.mark.parametrize("name", NETWORKS)
def test_weights_stay_small_on_every_backend(compress, hold_device, name, weights, backend):
    hold_device(backend)
    model, inputs = (make() for make in NETWORKS[name])
    source, target, _ = compress(model, weights)
    share, allowed = BUDGETS[weights]
    assert target.stat().st_size < share * source.stat().st_size + 8192
    session = strida.Session(target, backend, strict=True)
    got = session.run(inputs)["y"]
    assert session.stats()["packed_weight_bytes"] < (share + 0.03) * source.stat().st_size
    assert 0 < error(got, run(source, inputs)) < allowed
    assert error(got, run(target, inputs, "reference", optimize=False)) < 1e-4


def one_layer(weights, rows=3):
    net = Network(x=noise(0, rows, len(weights)))
    return net.proto(net("MatMul", "x", np.asarray(weights, np.float32)))


def decoded(target, depth):
    return np.concatenate([run(target, {"x": rows}) for rows in np.eye(depth, dtype=np.float32).reshape(-1, 4, depth)])


@pytest.mark.parametrize(("weights", "block_size"), [("fp16", None), ("int8", None), ("int8", 16), ("int4", None)])
def test_the_report_gives_the_error_of_the_weights(compress, weights, block_size):
    matrix = noise(1, 64, 24) * np.logspace(-1, 1, 24, dtype=np.float32)
    _, target, report = compress(one_layer(matrix, 4), weights, block_size=block_size)
    (layer,) = report["layers"]
    assert (layer["name"], layer["operator"], layer["weights"]) == ("matmul0", "MatMul", weights)
    assert layer["weight_error"] == pytest.approx(error(decoded(target, 64), matrix), rel=1e-3)


def test_a_block_confines_an_outlier(compress):
    matrix = noise(1, 128, 8)
    matrix[0] = 300
    errors = [
        error(decoded(compress(one_layer(matrix, 4), "int4", block_size=size)[1], 128)[32:], matrix[32:])
        for size in (32, "channel")
    ]
    assert errors[0] < 0.1 < 0.9 < errors[1]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_scales_have_the_range_of_float32(compress, weights, scale):
    matrix = noise(1, 64, 8) * np.float32(scale)
    assert error(decoded(compress(one_layer(matrix, 4), weights)[1], 64), matrix) < BUDGETS[weights][1]


@pytest.mark.parametrize(("weights", "block_size"), [("int8", None), ("int8", 16), ("int4", None)])
def test_a_table_of_masks_stays_finite(compress, weights, block_size):
    net, table = Network(ids=np.arange(32)), np.triu(np.full((32, 32), np.finfo(np.float32).min), 1)
    _, target, _ = compress(net.proto(net("Gather", table, "ids")), weights, block_size=block_size)
    np.testing.assert_allclose(run(target, net.inputs), table, rtol=0.02)


@pytest.mark.parametrize(("weights", "version"), [("fp16", 1), ("int8", 1), ("int4", 2)])
def test_only_nibbles_need_the_second_format_version(compress, weights, version):
    _, target, _ = compress(one_layer(noise(1, 64, 8)), weights)
    assert int.from_bytes(target.read_bytes()[8:12], "little") == version


def test_the_report_lists_the_weights_that_stay(compress):
    net = Network(x=noise(0, 32, 32))
    y = net.dense(net("MatMul", net("MatMul", net.weights(32, 32), "x"), net.weights(2, 32, 32)), 32, 32)
    model = net.proto(y)
    for options in ({"weights": "int8"}, {"calibrate": [net.inputs]}):
        assert [layer["weights"] for layer in compress(model, **options)[2]["layers"]] == ["fp32", "fp32", "int8"]


def test_a_depth_that_has_no_blocks_gets_int8(compress):
    assert compress(one_layer(noise(0, 50, 8)), "int4")[2]["layers"][0]["weights"] == "int8"


def test_a_tied_table_is_stored_once_as_int8(compress):
    _, target, report = compress(encoder(tied=True), "int4")
    assert [layer["weights"] for layer in report["layers"]] == ["int8", "int4", "int4", "int8"]
    assert target.stat().st_size < 2 * 200 * 64 + 64 * 128


def test_weights_inside_a_loop(compress):
    net = Network(x=noise(0, 12, 1, 32))
    states = net("LSTM", "x", net.weights(1, 512, 32), net.weights(1, 512, 128), hidden_size=128)
    source, target, _ = compress(net.proto(states), "int8")
    assert target.stat().st_size < 0.35 * source.stat().st_size
    assert error(run(target, net.inputs), run(source, net.inputs)) < 0.02


def test_transposed_convolutions_and_float16_models(compress):
    net = Network(x=noise(0, 1, 32, 5, 5).astype(np.float16))
    y = net("ConvTranspose", "x", noise(1, 32, 24, 4, 4).astype(np.float16), strides=[2, 2])
    source, target, report = compress(net.proto(y, onnx.TensorProto.FLOAT16), "int8")
    assert report["layers"][0]["weights"] == "int8"
    assert error(run(target, net.inputs), run(source, net.inputs)) < 0.02


@pytest.mark.parametrize(
    ("weights", "value", "words"),
    [
        ("fp16", 7e4, "'matmul0' do not fit fp16: they reach 70000.*use int8"),
        ("fp16", 1e-6, "loses its digits"),
        ("int8", np.nan, "do not fit int8: they hold NaN; leave the model's weights"),
        ("int4", -np.inf, "they hold an infinity"),
    ],
)
def test_weights_that_do_not_fit_are_named(compress, tmp_path, weights, value, words):
    with pytest.raises(strida.InvalidArgumentError, match=words):
        compress(one_layer(np.full((32, 8), value)), weights)
    assert not list(tmp_path.glob("*.strida"))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_calibrated_network_runs_in_integers(compress, name):
    make, sample = NETWORKS[name]
    samples = [sample(seed) for seed in range(1, 9)]
    source, target, report = compress(make(), calibrate=iter(samples))
    assert all(layer["input"] == "uint8" for layer in report["layers"] if layer["operator"] != "Gather")
    assert 0 < error(run(target, sample()), run(source, sample())) < 0.05
    assert error(run(target, sample()), run(target, sample(), "reference", optimize=False)) < 1e-3

    got, expected = (np.stack([run(model, each) for each in samples]) for model in (target, source))
    assert report["outputs"] == [
        {
            "name": "y",
            "not_finite": 0,
            "error": pytest.approx(error(got, expected), rel=1e-3),
            "largest_error": pytest.approx(np.abs(got - expected).max() / np.abs(expected).max(), rel=1e-3),
        }
    ]


def test_a_calibrated_network_on_a_gpu(compress, gpu):
    source, target, _ = compress(classifier(), calibrate=[picture()])
    assert error(run(target, picture(), gpu, strict=True), run(source, picture())) < 0.05


def test_the_worst_layers_stay_in_float(compress):
    net = Network(x=noise(0, 16, 32))
    uneven = np.float32([1000, *[1] * 31])  # One scale cannot serve both, and the next layer ignores the large one.
    hidden = net("Mul", net.dense("x", 32, 32), uneven)
    model = net.proto(net.dense(net("MatMul", hidden, noise(2, 32, 32) / uneven[:, None]), 32, 32))
    _, _, everything = compress(model, calibrate=[net.inputs])
    _, _, spared = compress(model, calibrate=[net.inputs], keep_float=1)
    assert [layer["output_error"] > 0.5 for layer in everything["layers"]] == [False, True, False]
    assert [layer["weights"] for layer in spared["layers"]] == ["int8", "fp32", "int8"]
    assert spared["outputs"][0]["error"] < 0.05 < 0.5 < everything["outputs"][0]["error"]


def test_boxes_and_scores_keep_their_own_scales(compress):
    net = Network(**picture())
    features = net("Relu", net.conv("x", 3, 32))
    boxes = net("Mul", net.conv(features, 32, 4, 1), np.float32(300))
    model = net.proto(net("Concat", boxes, net("Sigmoid", net.conv(features, 32, 20, 1)), axis=1))
    source, target, _ = compress(model, calibrate=[picture(1), picture(2)])
    got, expected = run(target, picture()), run(source, picture())
    assert error(got[:, :4], expected[:, :4]) < 0.03
    assert error(got[:, 4:], expected[:, 4:]) < 0.03


def test_a_feature_map_that_is_moved_into_an_output_is_not_rounded(compress):
    net = Network(**picture())
    features = net.conv("x", 3, 32)
    y = net("Transpose", net("Concat", features, net.conv(features, 32, 8), axis=1), perm=[0, 2, 3, 1])
    _, target, _ = compress(net.proto(y), calibrate=[picture()])
    assert len(np.unique(run(target, picture())[..., :32])) > 10_000


def test_the_report_counts_what_is_no_longer_finite(compress):
    net = Network(x=np.float32([[1000, *[0.001] * 31]]))
    y = net("Log", net("MatMul", "x", np.eye(32, dtype=np.float32)))
    assert compress(net.proto(y), calibrate=[net.inputs])[2]["outputs"][0]["not_finite"] == 31


def test_samples_may_reuse_one_array(compress):
    def samples(x):
        for scale in (100, 1):
            x[:] = scale * noise(0, 3, 32)
            yield {"x": x}

    source, target, _ = compress(one_layer(noise(1, 32, 8)), calibrate=samples(noise(0, 3, 32)))
    large = {"x": 100 * noise(0, 3, 32)}
    assert error(run(target, large), run(source, large)) < 0.03


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"calibrate": []}, "at least one sample"),
        ({"calibrate": picture()}, "iterable of dicts"),
        ({"calibrate": [picture(), {"x": noise(0, 3, 24, 24)}]}, r"sample 1: .*'x'.*\[3, 24, 24\]"),
        ({"calibrate": [{}]}, "sample 0: .*'x'"),
        ({"calibrate": [{"image": 1}]}, "'image', but the inputs are: x"),
        ({"calibrate": [{"x": np.zeros((1, 3, 24, 24))}]}, "sample 0: .*must be float32"),
        ({"calibrate": [{"x": picture()["x"] * np.nan}]}, "sample 0: it brings NaN"),
        ({"calibrate": [{"x": picture()["x"] * 0}]}, "only zeros, or nothing, to .*conv0"),
        ({"calibrate": [picture()], "weights": "int4"}, "calibrated layers have int8 weights"),
        ({"weights": "int2"}, "use fp16, int8 or int4"),
        ({"weights": "int4", "block_size": 12}, "multiple of 8"),
        ({"weights": "fp16", "block_size": 32}, "no scales"),
        ({"weights": "int8", "keep_float": 1}, "only calibration"),
        ({"block_size": 32}, "needs weights="),
    ],
)
def test_bad_options_and_samples_are_explained(compress, options, words):
    with pytest.raises(strida.InvalidArgumentError, match=words):
        compress(classifier(), **options)
