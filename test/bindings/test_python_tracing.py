"""Models that are traced from functions of tensors, and joined."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import strida

IMAGE = np.random.default_rng(0).integers(256, size=(6, 5, 3), dtype=np.uint8)
X = np.arange(6, dtype=np.float32).reshape(2, 3)
MEAN = [0.485, 0.456, 0.406]
CLASSIFIER = "g (float[1, 3, 4, 5] pixels) => (float[1, 3, 1, 1] scores) { scores = GlobalAveragePool(pixels) }"


def prepare(image):
    return (image[1:5] / 255 - strida.tensor(MEAN)).permute(2, 0, 1)[None]


def names(ports):
    return [port.name for port in ports]


def test_a_saved_trace_runs_on_other_values(tmp_path):
    model = strida.trace(prepare, np.zeros_like(IMAGE))
    assert [(port.name, port.dtype, port.shape) for port in model.inputs] == [("image", np.uint8, (6, 5, 3))]
    model.save(tmp_path / "prepare.strida")
    for source in (model, tmp_path / "prepare.strida", strida.Model(tmp_path / "prepare.strida")):
        output = strida.Session(source).run({"image": IMAGE})["output"]
        assert output.dtype == np.float32
        assert_allclose(output, (IMAGE[1:5] / 255 - MEAN).transpose(2, 0, 1)[None], atol=1e-6)


def test_updates_and_indices_are_traced():
    def edit(x, row):
        y = x.clone()
        y[:, 1:] += y[:, :-1]
        return {"edited": y, "picked": y[row], "same": x}

    outputs = strida.Session(strida.trace(edit, X * 0, np.array(0))).run({"x": X, "row": np.array(1)})
    assert {name: value.tolist() for name, value in outputs.items()} == {
        "edited": [[0, 1, 3], [3, 7, 9]],
        "picked": [3, 7, 9],
        "same": X.tolist(),
    }


def test_names():
    model = strida.trace(lambda a, *rest: (a, a + rest[0]), X, strida.tensor([1.0]))
    assert (names(model.inputs), names(model.outputs)) == (["a", "rest_0"], ["output_0", "output_1"])
    assert model.inputs[1].dtype == np.float32
    assert names(strida.trace(lambda x: x.max(0), X).outputs) == ["values", "indices"]
    assert repr(strida.trace(strida.relu, X, input_names=["x"], output_names=["y"])) == "<strida.Model (x) -> (y)>"
    with pytest.raises(strida.InvalidArgumentError, match="each of the 1 outputs"):
        strida.trace(strida.relu, X, output_names=["y", "z"])
    with pytest.raises(TypeError, match="must return tensors"):
        strida.trace(lambda x: None, X)


def test_a_trace_cannot_read_values_and_leaves_its_example_alone():
    example = strida.tensor(X)
    with pytest.raises(strida.Error, match="trace"):
        strida.trace(lambda x: x if x.add_(1).sum() > 0 else -x, example)
    assert_array_equal((example + 0).numpy(), X)


def test_joined_before_and_after_a_model(onnx_model, tmp_path):
    best = strida.trace(lambda scores: scores.flatten().topk(2), np.zeros((1, 3, 1, 1), np.float32))
    strida.join(strida.trace(prepare, IMAGE), onnx_model(CLASSIFIER), best).save(tmp_path / "whole.strida")
    outputs = strida.Session(tmp_path / "whole.strida").run({"image": IMAGE})
    scores = (IMAGE[1:5] / 255 - MEAN).mean((0, 1))
    assert_array_equal(outputs["indices"], np.argsort(-scores)[:2])
    assert_allclose(outputs["values"], np.sort(scores)[:0:-1], atol=1e-6)


def test_a_model_that_was_cut_is_joined_again(onnx_model, tmp_path):
    whole = onnx_model("g (float[2, 3] x) => (float[2, 3] y) { m = Relu(x) y = Neg(m) }")
    first, second = tmp_path / "first.strida", tmp_path / "second.strida"
    strida.convert(whole, first, outputs=["m"])
    strida.convert(whole, second, inputs={"m": "float32"})
    assert_array_equal(strida.Session(strida.join(first, second)).run({"x": X - 2})["y"], -np.maximum(X - 2, 0))
    strida.convert(whole, second, inputs={"m": "int32"})
    with pytest.raises(strida.InvalidArgumentError, match="'m' is float32, but must be int32"):
        strida.Session(strida.join(first, second)).run({"x": X})


def test_links():
    first = strida.trace(lambda x: {"double": x * 2, "negative": -x}, X)
    second = strida.trace(lambda a, b: a - b, X, X)
    outputs = strida.Session(strida.join(first, second, links={"b": "double"})).run({"x": X, "a": X + 1})
    assert set(outputs) == {"negative", "output"}
    assert_array_equal(outputs["output"], 1 - X)
    with pytest.raises(strida.InvalidArgumentError, match="triple"):
        strida.join(first, second, links={"b": "triple"})
    with pytest.raises(strida.InvalidArgumentError, match="list of 2"):
        strida.join(first, second, second, links={"b": "double"})


@pytest.mark.parametrize("function", [lambda x, n: x[:n], lambda x, n: x[n:], lambda x, n: x[::n]])
def test_a_slice_cannot_depend_on_an_input(function):
    with pytest.raises(strida.InvalidArgumentError, match="no value yet"):
        strida.trace(function, np.arange(6), np.array(2))


def test_examples_may_come_as_one_tuple():
    model = strida.trace(lambda x: x + 1, (np.zeros(3),))
    assert strida.Session(model).run({"x": np.ones(3)})["output"].tolist() == [2, 2, 2]
