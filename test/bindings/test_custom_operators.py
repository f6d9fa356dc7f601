"""Operators that the application defines, as compositions and as host functions."""

import gc
import weakref

import numpy as np
import onnx
import pytest

import strida
import strida.backend

HEADER = '<ir_version: 9, opset_import: ["": 18, "my": 1]>\n'
SQUASH = (
    HEADER
    + """g (float[N, M] x) => (float[N, M] y) {
  a = Relu(x)
  b = my.Squash<gain = 2.0, axes = [1]>(a)
  y = Neg(b)
}"""
)


def squash(x, *, gain, axes):
    return x * gain / (1 + (x * x).sum(tuple(axes))[:, None])


@pytest.mark.parametrize("backend", ["cpu", "opencl", "vulkan"])
@pytest.mark.parametrize("kind", ["compositions", "host_functions"])
def test_both_kinds_follow_the_shapes(onnx_model, hold_device, backend, kind):
    hold_device(backend)
    calls = []

    def counted(x, **attributes):
        calls.append(tuple(x.shape))
        return squash(x, **attributes)

    session = strida.Session(onnx_model(SQUASH), backend, **{kind: {"my.Squash": counted}})
    shapes = [(2, 3), (2, 3), (5, 4), (0, 4)]
    for shape in shapes:
        x = np.random.default_rng(len(calls)).standard_normal(shape, np.float32)
        np.testing.assert_allclose(session.run({"x": x})["y"], -squash(x.clip(0), gain=2, axes=[1]), rtol=1e-5)
        assert session.stats()["fallback_ops"] == (["b"] if kind == "host_functions" and backend != "cpu" else [])
    assert calls == (shapes if kind == "host_functions" else shapes[1:])


def test_a_composition_fuses_with_its_neighbours(onnx_model):
    session = strida.Session(onnx_model(SQUASH), compositions={"my.Squash": lambda x, gain, axes: x * gain + 1})
    assert session.run({"x": np.float32([[-1, 2]])})["y"].tolist() == [[-1, -5]]
    assert session.stats()["dispatches"] == 1


@pytest.mark.parametrize("kind", ["compositions", "host_functions"])
def test_attributes_gaps_and_several_outputs(onnx_model, kind):
    text = """g (float[2] x) => (float[2] y, bool[2] z) <float[2] w = {10, 20}> {
      y, z = my.Mix<n = 3, f = [0.5], mode = "sum", t = int32[1, 2] {4, 5}>(x, "", w)
    }"""

    def mix(x, nothing, w, *, t, **attributes):
        assert (nothing, attributes) == (None, {"n": 3, "f": [0.5], "mode": "sum"})
        assert (t.dtype, t.tolist()) == (np.int32, [[4, 5]])
        return x + w, x > 1

    outputs = strida.Session(onnx_model(HEADER + text), **{kind: {"my.Mix": mix}}).run({"x": np.float32([1, 2])})
    assert {name: y.tolist() for name, y in outputs.items()} == {"y": [11, 22], "z": [False, True]}


def test_a_host_function_may_decide_sizes_and_is_never_folded_or_shared(onnx_model):
    text = """g () => (int64[N] y) <int64 c = {1}> { a = my.Next(c) \n b = my.Next(c) \n y = Concat<axis = 0>(a, b) }"""
    lengths = iter(range(100))
    session = strida.Session(onnx_model(HEADER + text), host_functions={"my.Next": lambda c: np.full(next(lengths), c)})
    assert [session.run({})["y"].tolist() for _ in range(20)] == [[1] * (4 * i + 1) for i in range(20)]
    assert session.stats()["plans_built"] == 0


def test_a_file_names_what_it_needs(onnx_model, tmp_path):
    source, target, feeds = onnx_model(SQUASH), tmp_path / "model.strida", {"x": np.float32([[1]])}
    with pytest.raises(strida.UnsupportedError, match=r"Squash \(my\)"):
        strida.convert(source, target)
    strida.convert(source, target, custom=["my.Squash"])
    with pytest.raises(strida.UnsupportedError, match=r"the custom operator 'my\.Squash' has no definition"):
        strida.Session(target).run(feeds)
    assert strida.Session(target, host_functions={"my.Squash": squash}).run(feeds)["y"].tolist() == [[-1]]


def test_one_may_replace_an_operator_of_onnx(onnx_model):
    session = strida.Session(
        onnx_model("g (float x) => (float y) { y = Neg(x) }"), compositions={"Neg": lambda x: x + 1}
    )
    assert session.run({"x": np.float32(2)})["y"] == 3


@pytest.mark.parametrize("kind", ["compositions", "host_functions"])
def test_an_exception_fails_the_run_and_leaves_the_session_usable(onnx_model, kind):
    failures = [KeyboardInterrupt(), KeyError("gain")]

    def flaky(x, **_):
        if failures:
            raise failures.pop()
        return x

    session, feeds = strida.Session(onnx_model(SQUASH), **{kind: {"my.Squash": flaky}}), {"x": np.float32([[1]])}
    with pytest.raises(strida.InvalidArgumentError, match=r"Custom 'b': my\.Squash: KeyError: 'gain'") as caught:
        session.run(feeds)
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(KeyboardInterrupt):
        session.run(feeds)
    assert session.run(feeds)["y"].tolist() == [[-1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host_functions": {"my.Squash": lambda x, **_: None}}, "must return arrays, not NoneType"),
        ({"host_functions": {"my.Squash": lambda x, **_: ()}}, "gave no output 0"),
        ({"host_functions": {"my.Squash": lambda x, **_: x.astype(str)}}, "not an element type"),
        ({"compositions": {"my.Squash": lambda x, **_: x.numpy()}}, "trace"),
        ({"compositions": {"my.Squash": 3}}, "must map names to functions"),
        ({"compositions": {"my.Squash": squash}, "host_functions": {"my.Squash": squash}}, "already has a definition"),
    ],
)
def test_bad_definitions(onnx_model, options, message):
    with pytest.raises(strida.InvalidArgumentError, match=message):
        strida.Session(onnx_model(SQUASH), **options).run({"x": np.float32([[1]])})


def test_a_function_cannot_run_its_own_session(onnx_model):
    feeds = {"x": np.float32([[1]])}
    session = strida.Session(onnx_model(SQUASH), host_functions={"my.Squash": lambda x, **_: session.run(feeds)})
    with pytest.raises(strida.InvalidArgumentError, match="cannot use the session that calls it"):
        session.run(feeds)


def test_a_session_lets_go_of_its_functions(onnx_model):
    def function(x):
        return x

    alive, session = weakref.ref(function), strida.Session(onnx_model(SQUASH), host_functions={"my.Squash": function})
    del function
    assert alive() is not None
    del session
    gc.collect()
    assert alive() is None


def test_a_function_may_refer_to_its_session(onnx_model):
    class Owner:
        def __init__(self):
            self.session = strida.Session(onnx_model(SQUASH), host_functions={"my.Squash": self.function})

        def function(self, x, **_):
            return x

    alive = weakref.ref(Owner())
    gc.collect()
    assert alive() is None


def test_attributes_have_any_name_and_any_bytes(onnx_model):
    model, seen = onnx.parser.parse_model(HEADER + "g (float x) => (float y) { y = my.F(x) }"), {}
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("operator", b"ab\0cd"))
    function = {"my.F": lambda x, **attributes: seen.update(attributes) or x}
    strida.backend.prepare(model, host_functions=function).run([np.float32(1)])
    assert seen == {"operator": "ab\0cd"}


def test_a_definition_is_never_ignored(onnx_model):
    local = '<domain: "my", opset_import: ["": 18]> F (x) => (y) { y = Neg(x) }'
    path, functions = (
        onnx_model(HEADER + "g (float x) => (float y) { y = my.F(x) }" + local),
        {"my.F": lambda x: x * 10},
    )
    assert strida.Session(path, host_functions=functions).run({"x": np.float32(1)})["y"] == 10
    with pytest.raises(strida.InvalidArgumentError, match=r"no custom operator 'my\.F'; name it"):
        strida.Session(strida.Model(path), host_functions=functions)


def test_a_count_of_large_items_gets_little_spare_room(onnx_model):
    text = "g (float[N, M] x) => (float[] y) { a = my.F(x) \n b = Softmax(a) \n y = ReduceMax(b) }"
    session = strida.Session(onnx_model(HEADER + text), host_functions={"my.F": lambda x: x})
    for count in (1, 2, 3):
        assert session.run({"x": np.zeros((count, 2**17), np.float32)})["y"].item() == 2**-17
    assert session.stats()["arena_bytes"] <= 64 * 2**19


def test_a_failure_in_planning_ahead_is_not_the_cause_of_a_later_one(onnx_model):
    text = "g (float[N] x, bool[M] keep) => (float[] y) { a = Compress<axis = 0>(x, keep) \n y = my.F(a) }"
    session = strida.Session(onnx_model(HEADER + text), compositions={"my.F": lambda x: x + 1 / x.shape[0]})
    for count in (3, 4):
        session.run({"x": np.ones(9, np.float32), "keep": np.arange(9) < count})
    with pytest.raises(strida.InvalidArgumentError) as caught:
        session.run({"x": np.ones(2, np.float32), "keep": np.arange(9) < 5})
    assert caught.value.__cause__ is None


def test_an_output_must_have_its_declared_type(onnx_model):
    path = onnx_model(HEADER + "g (float[3] x) => (float[3] y) { y = my.F(x) }")
    with pytest.raises(strida.InvalidArgumentError, match=r"gives float64\[3\], but the model declares 'y' as float32"):
        strida.Session(path, host_functions={"my.F": lambda x: np.ones(3)}).run({"x": np.ones(3, np.float32)})


def test_a_name_that_matches_nothing_is_an_error(onnx_model):
    with pytest.raises(strida.InvalidArgumentError, match=r"no operator 'my\.Typo'"):
        strida.Model(onnx_model(SQUASH), custom=["my.Squash", "my.Typo"])
