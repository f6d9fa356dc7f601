"""The TFLite operators, options and kinds of tensor that TensorFlow's converter does not write today."""

import copy
import struct

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from beside_tensorflow import LiteRT, assert_agree, integers, noise, run
from flatbuffers import flexbuffers
from handmade import Given, Handmade, State, fill, options, single

import strida

X, IMAGE = noise(2, 3, 4), noise(1, 7, 6, 3)
TANH, RELU6 = schema.ActivationFunctionType.TANH, schema.ActivationFunctionType.RELU6
BATCH, STEPS, WIDTH, UNITS = 2, 5, 3, 4


def rnn_weights():
    return [noise(UNITS, WIDTH), noise(UNITS, UNITS) / 2, noise(UNITS), State((BATCH, UNITS))]


def lstm_weights(coupled=False, peepholes=False, projection=0):
    def gates(*shape, count=4):
        return [None if coupled and gate == 0 else noise(*shape) / 2 for gate in range(count)]

    weights = (
        gates(UNITS, WIDTH) + gates(UNITS, projection or UNITS) + (gates(UNITS, count=3) if peepholes else [None] * 3)
    )
    return weights + gates(UNITS) + ([noise(projection, UNITS), noise(projection)] if projection else [None] * 2)


def lstm_states(projection=0):
    return [State((BATCH, projection or UNITS)), State((BATCH, UNITS))]


def lstm(name, x, settings, normalized=False, **kind):
    gains = [noise(UNITS) if normalized else None for _ in range(4)]
    return single(name, [Given(x), *lstm_weights(**kind), *lstm_states(kind.get("projection", 0)), *gains], settings)


def sequence(time_major):
    return noise(STEPS, BATCH, WIDTH) if time_major else noise(BATCH, STEPS, WIDTH)


def detections(regular, classes_per_box=1, threshold=0.3):
    anchors = np.hstack([noise(60, 2, low=0, high=1), noise(60, 2, low=0.2, high=0.5)])
    settings = {"max_detections": 8, "max_classes_per_detection": classes_per_box, "detections_per_class": 4}
    settings |= {
        "use_regular_nms": regular,
        "nms_score_threshold": threshold,
        "nms_iou_threshold": 0.4,
        "num_classes": 3,
    }
    settings |= {"y_scale": 10.0, "x_scale": 9, "h_scale": 5.0, "w_scale": 4.0, "_output_quantized": False}
    inputs = [Given(noise(1, 60, 4)), Given(noise(1, 60, 4, low=0, high=1)), anchors]
    return single("TFLite_Detection_PostProcess", inputs, flexbuffers.Dumps(settings), ["float32"] * 4)


def composite():
    made, inner = Handmade(), single("SUB", [Given(X), Given(X)], options("SubOptions"))
    made.model.operatorCodes += inner.model.operatorCodes
    made.model.subgraphs.append(inner.graph)
    settings = options(
        "StableHLOCompositeOptions", name="test.difference", decompositionSubgraphIndex=1, compositeAttributes=[0]
    )
    return made.add("STABLEHLO_COMPOSITE", [Given(X), Given(X * X)], [made.output()], settings)


def sparse(block):
    """Rows of blocks, with a list of the blocks of each that are not zero."""
    dense = noise(4, 6) * np.repeat(np.repeat(noise(4 // block[0], 6 // block[1]) > 0, block[0], 0), block[1], 1)
    blocks = dense.reshape(4 // block[0], block[0], 6 // block[1], block[1]).transpose(0, 2, 1, 3)
    kept = blocks.any(axis=(2, 3))
    levels = [fill(schema.DimensionMetadataT(), denseSize=size) for size in (len(blocks), 0, *block)]
    ranges = fill(schema.Int32VectorT(), values=[0, *np.cumsum(kept.sum(1))])
    indices = fill(schema.Uint8VectorT(), values=list(np.nonzero(kept)[1]))
    fill(levels[1], format=1, arraySegmentsType=1, arraySegments=ranges, arrayIndicesType=3, arrayIndices=indices)
    sparsity = fill(schema.SparsityParametersT(), traversalOrder=[0, 1, 2, 3], blockMap=[0, 1], dimMetadata=levels)
    made = Handmade()
    stored = made.tensor("float32", dense.shape, data=blocks[kept].tobytes(), sparsity=sparsity)
    weights = made.tensor("float32", dense.shape)
    made.add("DENSIFY", [stored], [weights])
    return made.add("MUL", [Given(noise(4, 6)), weights], [made.output()], options("MulOptions"))


def four_bits():
    made = Handmade()
    steps = fill(schema.QuantizationParametersT(), scale=[0.5, 0.25, 2.0], zeroPoint=[0, 0, 0])
    weights = made.tensor("int8", [3, 4], data=bytes(integers(6, low=0, high=256).astype(np.uint8)), quantization=steps)
    made.graph.tensors[weights].type = schema.TensorType.INT4
    return made.add("EMBEDDING_LOOKUP", [Given(np.int32([2, 0, 1])), weights], [made.output()])


def old_hybrid():
    """Its weights are int8, though it calls them uint8."""
    made = Handmade()
    steps = fill(schema.QuantizationParametersT(), scale=[0.1], zeroPoint=[0])
    weights = made.tensor("uint8", [3, 4], data=integers(12).astype(np.int8).tobytes(), quantization=steps)
    return made.add("EMBEDDING_LOOKUP", [Given(np.int32([2, 0, 1])), weights], [made.output()])


def pool(padding):
    return options(
        "Pool2DOptions",
        padding=padding,
        strideW=2,
        strideH=1,
        filterWidth=3,
        filterHeight=2,
        fusedActivationFunction=RELU6,
    )


CASES = [
    *[single("GELU", [Given(X)], options("GeluOptions", approximate=flag)) for flag in (False, True)],
    single("RELU_N1_TO_1", [Given(X)]),
    single("RELU_0_TO_1", [Given(X)]),
    single("PRELU", [Given(IMAGE), noise(1, 1, 3)]),
    single("RANK", [Given(X)], outputs=["int32"]),
    *[single("ADD", [Given(X * 4), X], options("AddOptions", fusedActivationFunction=kind)) for kind in range(4)],
    single("SOFTMAX", [Given(X)], options("SoftmaxOptions", beta=0.3)),
    single("L2_NORMALIZATION", [Given(X * np.float32([[0], [1], [1]]))], options("L2NormOptions")),
    *[single("L2_POOL_2D", [Given(IMAGE * 5)], pool(padding)) for padding in (0, 1)],
    single("RESHAPE", [Given(X)], options("ReshapeOptions", newShape=[4, -1])),
    single("MEAN", [Given(X), np.int32([2, -1, 0])], options("ReducerOptions", keepDims=True)),
    single(
        "STRIDED_SLICE",
        [Given(X), np.int32([1, 0, 1]), np.int32([1, 2, 2]), np.int32([1, 1, 1])],
        options("StridedSliceOptions", offset=True),
    ),
    single(
        "STRIDED_SLICE",
        [Given(X), *np.int32([[0, 0, 1], [0, 0, 3], [1, 1, 1]])],
        options("StridedSliceOptions", newAxisMask=1, ellipsisMask=2),
    ),
    single("GATHER", [Given(X), Given(np.int32([[2], [0]]))], options("GatherOptions", axis=-1, batchDims=-1)),
    single("EMBEDDING_LOOKUP", [Given(np.int32([1, 1, 0])), X]),
    single("FULLY_CONNECTED", [Given(X), noise(5, 6), None], options("FullyConnectedOptions")),
    *[
        single("DYNAMIC_UPDATE_SLICE", [Given(X), Given(noise(1, 2, 2)), Given(np.int32(at))])
        for at in ([1, 0, 1], [-1, 7, 3])
    ],
    single("FAKE_QUANT", [Given(X)], options("FakeQuantOptions", min=-1.3, max=0.9, numBits=5)),
    single(
        "STRIDED_SLICE",
        [Given(X), *np.int32([[1, 0, 0], [2, 3, 4], [1, 1, 1]])],
        options("StridedSliceOptions", beginMask=1, shrinkAxisMask=1),
    ),
    old_hybrid(),
    sparse((1, 1)),
    sparse((2, 3)),
    four_bits(),
    composite(),
    single(
        "SVDF",
        [Given(noise(BATCH, WIDTH)), noise(8, WIDTH), noise(8, 3), noise(UNITS), State((BATCH, 24))],
        options("SVDFOptions", rank=2, fusedActivationFunction=1),
    ),
    single("RNN", [Given(noise(BATCH, WIDTH)), *rnn_weights()], options("RNNOptions", fusedActivationFunction=TANH)),
    lstm("LSTM", noise(BATCH, WIDTH), options("LSTMOptions", fusedActivationFunction=TANH)),
    lstm(
        "LSTM",
        noise(BATCH, WIDTH),
        options("LSTMOptions", fusedActivationFunction=RELU6, cellClip=0.4),
        normalized=True,
        peepholes=True,
    ),
    *[detections(regular) for regular in (False, True)],
    detections(regular=False, classes_per_box=2),
    detections(regular=True, threshold=0.97),
]
for time_major in (False, True):
    both = {"fusedActivationFunction": TANH, "timeMajor": time_major}
    ways = {"mergeOutputs": time_major} | both
    outputs = ["float32"] * (1 if time_major else 2)
    CASES += [
        single(
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            [Given(sequence(time_major)), *rnn_weights()],
            options("SequenceRNNOptions", **both),
        ),
        single(
            "BIDIRECTIONAL_SEQUENCE_RNN",
            [Given(sequence(time_major)), *rnn_weights(), *rnn_weights(), None, None, None],
            options("BidirectionalSequenceRNNOptions", **ways),
            outputs,
        ),
        lstm(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            sequence(time_major),
            options("UnidirectionalSequenceLSTMOptions", projClip=0.9, **both),
            coupled=time_major,
            peepholes=True,
            projection=2,
        ),
        single(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            [
                Given(sequence(time_major)),
                *lstm_weights(),
                *lstm_weights(peepholes=True),
                *lstm_states(),
                *lstm_states(),
                *[None] * 9,
            ],
            options("BidirectionalSequenceLSTMOptions", **ways),
            outputs,
        ),
    ]


def last_operator(made):
    code = made.model.operatorCodes[-1]
    return code.customCode or next(
        name for name, value in vars(schema.BuiltinOperator).items() if value == code.builtinCode
    )


@pytest.mark.parametrize("made", CASES, ids=last_operator)
def test_three_runs(tmp_path, made):
    path = made.save(tmp_path)
    session, peer = strida.Session(path, threads=1), LiteRT(path)
    for _ in range(3):  # State lasts.
        assert_agree(session.run(made.inputs), peer.run(made.inputs))


def test_rows_beyond_the_detections_are_zeros(tmp_path):
    made = detections(regular=False, threshold=0.98)
    path = made.save(tmp_path)
    expected = LiteRT(path).run(made.inputs)
    count = int(expected["y3"][0])
    assert 0 < count < 8
    for name in ("y0", "y1", "y2"):
        expected[name][:, count:] = 0  # LiteRT leaves them as they were.
    assert_agree(run(path, made.inputs), expected)


def test_a_fused_tanh(tmp_path):
    """LiteRT's kernels skip it, although the schema has it."""
    made = single("ADD", [Given(X), X], options("AddOptions", fusedActivationFunction=TANH))
    assert_agree(run(made.save(tmp_path), made.inputs), {"y0": np.tanh(X + X)})


# With SAME, a convolution would pad the 7 rows by one, and the operator takes that off.
@pytest.mark.parametrize(("padding", "size"), [("SAME", [13, 12]), ("VALID", [14, 12])])
def test_mediapipe_transposed_convolution(tmp_path, padding, size):
    weights, bias = noise(5, 2, 2, 3), noise(5)
    made = single(
        "Convolution2DTransposeBias", [Given(IMAGE), weights, bias], struct.pack("3i", 1 + (padding == "VALID"), 2, 2)
    )
    expected = tf.nn.conv2d_transpose(IMAGE, weights.transpose(1, 2, 0, 3), [1, *size, 5], 2, padding) + bias
    assert_agree(run(made.save(tmp_path), made.inputs), {"y0": expected.numpy()})


def test_buffers_after_the_flatbuffer(tmp_path):
    made = single("ADD", [Given(X), X * 3], options("AddOptions"))
    expected = LiteRT(made.save(tmp_path)).run(made.inputs)
    outer = copy.deepcopy(made)
    fill(outer.model.buffers[1], data=None, offset=4001, size=X.nbytes)
    path = outer.save(tmp_path)
    path.write_bytes(path.read_bytes().ljust(4001, b"\0") + (X * 3).tobytes())
    assert_agree(run(path, made.inputs), expected)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(strida.InvalidModelError, match="cut short"):
        strida.Session(path)
