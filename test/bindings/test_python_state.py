"""Bound state: setting, continuing, copying, resetting and cutting it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import strida

LINK = {"past": "present"}


def rows(*values):
    return np.array([[value, -value] for value in values], "f4").reshape(-1, 2)


@pytest.fixture(params=[{}, {"backend": "reference"}, {"optimize": False}], ids=["cpu", "reference", "unoptimized"])
def options(request):
    return request.param


@pytest.fixture
def log_model(onnx_model):
    """Appends x to the state, and picks a row of the result."""
    return onnx_model("""g (float[N, 2] x, float[P, 2] past, int64 i = {0}) => (float[?, 2] present, float[2] row) {
        present = Concat<axis = 0>(past, x)
        row = Gather(present, i) }""")


@pytest.fixture
def log(log_model, options):
    session = strida.Session(log_model, state=LINK, **options)
    session.run({"past": rows(1, 2, 3), "x": rows(4)})
    session.run({"x": rows(5)})
    return session


@pytest.fixture
def counter(onnx_model, options):
    model = onnx_model("""g (float[2] x, float[2] a, float[2] b = {5, 5}) => (float[2] a2, float[2] b2, float[2] y) {
        a2 = Add(a, x)
        b2 = Add(b, x)
        y = Mul(a2, b2) }""")
    return strida.Session(model, state={"a": "a2", "b": "b2"}, **options)


def test_passing_the_input_sets_the_state_and_leaving_it_out_continues(log):
    assert list(log.run({"x": rows(6, 7)})) == ["row"]
    assert_array_equal(log.state("past"), rows(1, 2, 3, 4, 5, 6, 7), strict=True)
    log.run({"past": rows(9), "x": rows(8)})
    assert_array_equal(log.state("past"), rows(9, 8))


def test_the_state_shares_nothing_with_the_caller(log):
    copy = log.state("past")
    copy[0] = 99
    past, x = rows(7), rows(8)
    assert_array_equal(log.run({"x": x})["row"], [1, -1])
    log.run({"past": past, "x": x})
    past[:] = x[:] = 0
    assert_array_equal(log.state("past"), rows(7, 8))
    assert_array_equal(copy[1:], rows(2, 3, 4, 5))


@pytest.mark.parametrize("declared", ["float[1, 2]", "seq(float[1, 2])"])
def test_state_that_is_an_input_passed_on_is_the_sessions_own(onnx_model, options, declared):
    model = onnx_model(f"""g ({declared} x, {declared} past) => ({declared} present, {declared} y) {{
        present = Identity(x)
        y = Identity(past) }}""")
    session = strida.Session(model, state=LINK, **options)
    wrap = (lambda array: [array]) if "seq" in declared else (lambda array: array)
    x = rows(1)
    session.run({"x": wrap(x), "past": wrap(rows(0))})
    for value in range(2, 6):
        x[:] = rows(value)
        assert_array_equal(session.run({"x": wrap(x)})["y"], wrap(rows(value - 1)))


def test_two_states_can_swap(onnx_model, options):
    model = onnx_model("g (float[2] a, float[2] b) => (float[2] c, float[2] d) { c = Neg(b)\n d = Identity(a) }")
    session = strida.Session(model, state={"a": "c", "b": "d"}, **options)
    a, b = rows(1, 2)
    session.run({"a": a, "b": b})
    for _ in range(5):
        a, b = -b, a
        assert_array_equal([session.state("a"), session.state("b")], [a, b])
        assert session.run({}) == {}


@pytest.mark.parametrize(
    ("start", "stop"), [(2, None), (None, 3), (-2, None), (None, -1), (1, 4), (4, 2), (-(10**30), 10**30), (0, 0)]
)
def test_cut_state_continues(log, start, stop):
    log.cut_state("past", 0, start, stop)
    expected = rows(1, 2, 3, 4, 5)[start:stop]
    assert_array_equal(log.state("past"), expected, strict=True)
    for value in range(6, 40):
        expected = np.concatenate([expected, rows(value)])
        assert_array_equal(log.run({"x": rows(value)})["row"], expected[0])
    assert_array_equal(log.state("past"), expected)


def test_bad_cuts_change_nothing(log):
    for arguments, words in [((2, 1), "axis"), ((0, 1.5), "start must be a whole number"), ((None,), "axis")]:
        with pytest.raises(strida.InvalidArgumentError, match=words):
            log.cut_state("past", *arguments)
    with pytest.raises(strida.InvalidArgumentError, match="past"):
        log.cut_state("past", 1, 1)  # The model declares that size.
    assert_array_equal(log.state("past"), rows(1, 2, 3, 4, 5))


def test_unset_state_is_zeros_or_the_default(counter):
    x = np.ones(2, "f4")
    assert_array_equal(counter.state("a"), np.zeros(2, "f4"), strict=True)
    assert [counter.run({"x": x})["y"][0] for _ in range(2)] == [1 * 6, 2 * 7]
    counter.reset_state("a")
    assert counter.run({"x": x})["y"][0] == 1 * 8
    counter.reset_state()
    assert counter.run({"x": x})["y"][0] == 1 * 6


def test_unset_state_of_an_open_size_is_an_error(log):
    log.reset_state("past")
    for use in (lambda: log.run({"x": rows(1)}), lambda: log.state("past")):
        with pytest.raises(strida.InvalidArgumentError, match="'past'"):
            use()
    log.run({"past": rows(), "x": rows(1)})
    assert_array_equal(log.state("past"), rows(1))


@pytest.mark.parametrize("extra", [{"i": 99}, {"i": 99, "past": rows(8)}, {"past": np.zeros((1, 3), "f4")}])
def test_a_failed_run_leaves_the_state(log, extra):
    with pytest.raises(strida.InvalidArgumentError):
        log.run({"x": rows(6), **extra})
    assert_array_equal(log.state("past"), rows(1, 2, 3, 4, 5))
    log.run({"x": rows(7)})
    assert_array_equal(log.state("past"), rows(1, 2, 3, 4, 5, 7))


def test_a_sequence_is_state_too(onnx_model, options):
    model = onnx_model("""g (float[N, 2] x, seq(float[?, 2]) past, int64 i = {0})
            => (seq(float[?, 2]) present, float[?, 2] y) {
        present = SequenceInsert(past, x)
        y = SequenceAt(present, i) }""")
    session = strida.Session(model, state=LINK, **options)
    session.run({"past": [rows(1), rows(2, 3)], "x": rows(4)})
    x = rows(5)
    session.run({"x": x})
    x[:] = 0
    with pytest.raises(strida.InvalidArgumentError):
        session.run({"x": x, "i": 99})
    session.cut_state("past", 0, 1)
    assert_array_equal(session.run({"x": rows(6)})["y"], rows(2, 3))
    session.cut_state("past", 0, None, -1)
    assert [part[:, 0].tolist() for part in session.state("past")] == [[2, 3], [4], [5]]
    with pytest.raises(strida.InvalidArgumentError, match="axis"):
        session.cut_state("past", 1, 1)
    session.run({"past": [], "x": rows(7)})
    assert len(session.state("past")) == 1


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"nothing": "y"}, "nothing"),
        ({"x": "nothing"}, "nothing"),
        ({"x": "count"}, "int64"),
        ({"x": "list"}, "sequence"),
        ({"x": "wide"}, "wide"),
        ({"x": 1}, "must map"),
        (["x", "y"], "must map"),
    ],
)
def test_bad_links_are_refused(onnx_model, state, words):
    model = onnx_model("""g (float[2] x) => (float[2] y, int64 count, seq(float[2]) list, float[4] wide) {
        y = Neg(x)
        count = Size(x)
        list = SequenceConstruct(x)
        wide = Concat<axis = 0>(x, x) }""")
    with pytest.raises(strida.InvalidArgumentError, match=words):
        strida.Session(model, state=state).run({"x": np.ones(2, "f4")})


def test_only_bound_inputs_have_state_and_bound_outputs_take_no_buffer(log):
    for use in (log.state, log.reset_state, lambda name: log.cut_state(name, 0, 1)):
        for name in ("x", "present"):
            with pytest.raises(strida.InvalidArgumentError, match=f"'{name}'"):
                use(name)
    with pytest.raises(strida.InvalidArgumentError, match="'present'"):
        log.run({"x": rows(6)}, out={"present": np.empty((6, 2), "f4")})


def test_an_empty_optional_is_none(onnx_model, options):
    model = onnx_model("""g (optional(float[?, 2]) x, optional(seq(float[?, 2])) s)
            => (optional(float[?, 2]) y, optional(seq(float[?, 2])) t, bool has) {
        y = Identity(x)
        t = Identity(s)
        has = OptionalHasElement(x) }""")
    session = strida.Session(model, **options)
    assert [port.is_optional for port in session.inputs + session.outputs] == [True, True, True, True, False]
    for inputs in ({}, {"x": None, "s": None}):
        outputs = session.run({"x": rows(1), "s": []})
        assert_array_equal(outputs["y"], rows(1), strict=True)
        assert outputs["t"] == []
        assert outputs["has"]
        assert session.run(inputs, out={"y": rows(0)}) == {"y": None, "t": None, "has": False}

    session = strida.Session(model, state={"x": "y"}, **options)
    assert session.state("x") is None
    assert [bool(session.run(inputs)["has"]) for inputs in ({}, {"x": rows(1)}, {}, {"x": None}, {})] == [0, 1, 1, 0, 0]


def test_an_input_that_grows_along_many_axes_gets_no_vast_room(onnx_model):
    text = f"""g (float[{", ".join(12 * "n")}] x, float past) => (float present) {{
        total = ReduceSum<keepdims = 0>(x)  present = Add(past, total) }}"""
    session = strida.Session(onnx_model(text), state={"past": "present"}, memory_limit=1 << 26)
    for size in (1, 2, 3):
        session.run({"x": np.ones(12 * [size], np.float32)})
    assert session.state("past") == 1 + 2**12 + 3**12
