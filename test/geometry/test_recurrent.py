"""RNN, GRU and LSTM against ONNX Runtime, which has them only for float32 and with the batch second."""

import numpy as np
import pytest
from small_models import Model, assert_same, by_onnxruntime, ints, noise, pick, replaying, sweep

import strida

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATION_COUNTS = {"RNN": 1, "GRU": 2, "LSTM": 3}
# How many of alpha and beta each takes.
ACTIVATIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0, "LeakyRelu": 1, "Elu": 1}
ACTIVATIONS |= {"ThresholdedRelu": 1, "HardSigmoid": 2, "Affine": 2, "ScaledTanh": 2}
WEIGHTS = ("W", "R", "B", "P")


def operands(rng, op, steps=5, batch=2, size=3, hidden=4, directions=1):
    """Every input of the operator, in order."""
    rows = GATES[op] * hidden
    arrays = {
        "X": noise(rng, (steps, batch, size)),
        "W": noise(rng, (directions, rows, size)) / 4,
        "R": noise(rng, (directions, rows, hidden)) / 8,
        "B": noise(rng, (directions, 2 * rows)) / 4,
        "sequence_lens": np.int32(ints(rng, 0, steps, batch)),
        "initial_h": noise(rng, (directions, batch, hidden)),
    }
    if op == "LSTM":
        arrays |= {"initial_c": noise(rng, (directions, batch, hidden)), "P": noise(rng, (directions, 3 * hidden)) / 4}
    return arrays


def layer(op, arrays, constants=WEIGHTS, opset=14, **attributes):
    model = Model(opset)
    inputs = [x if x is None or name in constants else model.input(x) for name, x in arrays.items()]
    model.op(op, *inputs, outputs=3 if op == "LSTM" else 2, **attributes)
    return model


def random_activations(rng, op, directions):
    names = [pick(rng, *ACTIVATIONS) for _ in range(ACTIVATION_COUNTS[op] * directions)]
    counts = [sum(ACTIVATIONS[name] > i for name in names) for i in (0, 1)]
    if op == "RNN":  # ONNX Runtime reads RNN's parameters by direction, which is the same if both use them alike.
        names, counts = names[:1] * directions, [directions] * 2
    lists = zip(("activation_alpha", "activation_beta"), counts, strict=True)
    return {"activations": names} | {name: rng.uniform(0.2, 0.9, count).tolist() for name, count in lists if count}


def random_problem(rng, op):
    direction = pick(rng, "forward", "reverse", "bidirectional")
    directions = 2 if direction == "bidirectional" else 1
    steps, batch, size, hidden = ints(rng, 1, [6, 3, 9, 19], 4)
    arrays = operands(rng, op, steps, batch, size, hidden, directions)
    arrays |= {name: None for name in list(arrays)[3:] if rng.random() < 0.4}
    attributes = {"direction": direction, "hidden_size": hidden}
    if rng.random() < 0.3:
        attributes["clip"] = 0.7
    if rng.random() < 0.4:
        attributes |= random_activations(rng, op, directions)
    if op != "RNN":
        attributes["input_forget" if op == "LSTM" else "linear_before_reset"] = pick(rng, 0, 1)
    return arrays, attributes


def assert_agrees(actual, expected):
    assert_same(actual, expected, rtol=2e-4, atol=1e-4)


@pytest.mark.long_on_gpus
@pytest.mark.parametrize("op", GATES)
def test_attributes_and_optional_operands(run, op):
    for seed, rng in sweep(100):
        arrays, attributes = random_problem(rng, op)
        model = layer(op, arrays, pick(rng, WEIGHTS, (), list(arrays)[1:]), pick(rng, 7, 14, 22), **attributes)
        model.outputs = pick(rng, model.outputs, model.outputs[:1], model.outputs[-1:])
        with replaying(seed, model):
            assert_agrees(run(model, optimize=seed % 4 != 0), by_onnxruntime(model))


@pytest.mark.long_on_gpus
@pytest.mark.parametrize("op", GATES)
def test_batch_first_without_hidden_size(run, op):
    for seed, rng in sweep(20):
        arrays, attributes = random_problem(rng, op)
        y, *states = by_onnxruntime(layer(op, arrays, **attributes))
        arrays |= {name: x.swapaxes(0, 1) for name, x in arrays.items() if np.ndim(x) == 3 and name not in WEIGHTS}
        model = layer(op, arrays, **attributes | {"layout": 1, "hidden_size": None})
        with replaying(seed, model):
            assert_agrees(run(model), [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)])


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("op", GATES)
def test_other_floats(run, op, dtype):
    def cast(arrays, to):
        return {name: x.astype(to) if x.dtype.kind == "f" else x for name, x in arrays.items()}

    arrays = cast(operands(np.random.default_rng(0), op, steps=30, directions=2), dtype)
    attributes = {"direction": "bidirectional", "hidden_size": 4, "clip": 2.0}
    expected = by_onnxruntime(layer(op, cast(arrays, np.float32), **attributes))
    rtol = max(1e-4, np.finfo(dtype).eps)
    assert_same(run(layer(op, arrays, **attributes)), [y.astype(dtype) for y in expected], rtol, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("steps", "batch"), [(0, 2), (3, 0)])
@pytest.mark.parametrize("op", GATES)
def test_no_steps_or_no_items(run, op, steps, batch, dtype):
    arrays = {name: x.astype(dtype) for name, x in operands(np.random.default_rng(0), op, steps, batch).items()}
    states = [x for name, x in arrays.items() if name.startswith("initial")]
    y = np.zeros((steps, 1, batch, 4), dtype)
    assert_same(run(layer(op, arrays | {"sequence_lens": None})), [y, *states])
    assert_same(run(layer(op, arrays | {"sequence_lens": np.zeros(batch, np.int32)})), [y, *map(np.zeros_like, states)])


def test_parameters_go_to_the_activations_that_take_them(run):
    x, one = np.float32([[[-2]]]), np.ones((2, 1, 1), np.float32)
    attributes = {"direction": "bidirectional", "activations": ["Relu", "LeakyRelu"], "activation_alpha": [0.25]}
    assert_same(run(layer("RNN", {"X": x, "W": one, "R": one}, **attributes))[1], np.float32([[[0]], [[-0.5]]]))


@pytest.mark.parametrize(
    ("name", "wrong", "message"),
    [
        ("X", np.zeros((5, 3), np.float32), "the rank of X is 2, but must be 3"),
        ("W", np.zeros((1, 16, 7), np.float32), r"the shape of W is \[1, 16, 7\], but must be \[1, 16, 3\]"),
        ("R", np.zeros((2, 16, 4), np.float32), r"the shape of R is \[2, 16, 4\], but must be \[1, 16, 4\]"),
        ("B", np.zeros((1, 2), np.float32), r"the shape of B is \[1, 2\], but must be \[1, 32\]"),
        ("P", np.zeros((1, 3), np.float32), r"the shape of P is \[1, 3\], but must be \[1, 12\]"),
        ("initial_c", np.zeros((1, 1, 4), np.float32), r"the shape of initial_c is \[1, 1, 4\]"),
        ("sequence_lens", np.int32([5]), r"the shape of sequence_lens is \[1\], but must be \[2\]"),
        ("sequence_lens", np.int32([6, 1]), "a length in sequence_lens is 6, but must be at most 5"),
        ("sequence_lens", np.int32([2, -1]), "a length in sequence_lens is -1, but must be at least 0"),
    ],
)
def test_operands_that_do_not_fit(run, name, wrong, message):
    with pytest.raises(strida.Error, match=message):
        run(layer("LSTM", operands(np.random.default_rng(0), "LSTM") | {name: wrong}))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"direction": "sideways"}, "direction is 'sideways'"),
        ({"layout": 2}, "layout is 2"),
        ({"clip": -1.0}, "clip is -1"),
        ({"activations": ["Tanh"]}, "1 activations but needs 2"),
        ({"activations": ["Tanh", "Swish"]}, "with activation 'Swish'"),
        ({"input_forget": 1}, "with attribute 'input_forget'"),
    ],
)
def test_attributes_that_do_not_fit(run, attributes, message):
    with pytest.raises(strida.Error, match=message):
        run(layer("GRU", operands(np.random.default_rng(0), "GRU"), **attributes))


@pytest.mark.parametrize(
    ("op", "attributes", "launches"),
    [("RNN", {}, 1), ("GRU", {"linear_before_reset": 1}, 2), ("GRU", {}, 4), ("LSTM", {}, 3)],
)
@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_step_takes_few_launches_and_no_copy_or_plan(load, op, attributes, launches, direction):
    def stats(steps):
        arrays = operands(np.random.default_rng(0), op, steps, hidden=16) | {"sequence_lens": None}
        model = layer(op, arrays, direction=direction, **attributes)
        model.outputs = model.outputs[1:]
        session = load(model.proto())
        session.run(model.feeds)
        return session.stats()

    short, long = stats(20), stats(120)
    assert long["dispatches"] - short["dispatches"] <= 100 * launches
    assert (long["bytes_copied"], long["plans_built"]) == (short["bytes_copied"], short["plans_built"])
