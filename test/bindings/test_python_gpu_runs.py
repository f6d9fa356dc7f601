"""What a run asks of a GPU, and what it leaves to the CPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import numpy_helper

import strida


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def with_weights(text, **shapes):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(noise(*shape) / 4, name) for name, shape in shapes.items())
    return model


CONV_NET = with_weights(
    """g (float[n, 3, h, w] x) => (float[n, 10] y) {
        a = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, dense)
        b = Relu(a)
        c = Conv<pads = [1, 1, 1, 1], group = 8>(b, depthwise)
        d = Conv(c, pointwise)
        e = Add(b, d)
        f = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(e)
        pooled = GlobalAveragePool(f)
        flat = Flatten(pooled)
        scores = MatMul(flat, head)
        y = Softmax(scores) }""",
    dense=(8, 3, 3, 3),
    depthwise=(8, 1, 3, 3),
    pointwise=(8, 8, 1, 1),
    head=(8, 10),
)
TRANSFORMER = with_weights(
    """g (float[n, t, 32] x) => (float[n, t, 32] y) <int64[4] heads = {0, 0, 2, 48}, int64[3] whole = {0, 0, 32}> {
        normed = LayerNormalization(x, gain)
        projected = MatMul(normed, qkv)
        cut = Reshape(projected, heads)
        turned = Transpose<perm = [0, 2, 1, 3]>(cut)
        q, k, v = Split<axis = 3, num_outputs = 3>(turned)
        keys = Transpose<perm = [0, 1, 3, 2]>(k)
        scores = MatMul(q, keys)
        weights = Softmax(scores)
        mixed = MatMul(weights, v)
        back = Transpose<perm = [0, 2, 1, 3]>(mixed)
        joined = Reshape(back, whole)
        out = MatMul(joined, project)
        bent = Erf(out)
        y = Add(x, bent) }""",
    gain=(32,),
    qkv=(32, 96),
    project=(32, 32),
)
RECURRENCE = """g (int64 n, float[256] x) => (float[256] y) {
    empty = SequenceEmpty()
    last, all = Loop(n, "", x, empty) <body = b (int64 i, bool c, float[256] h, seq(float[256]) s)
        => (bool c2, float[256] h2, seq(float[256]) s2) {
      c2 = Identity(c)  h2 = Add(h, x)  s2 = SequenceInsert(s, h2) }>
    stacked = ConcatFromSequence<axis = 0, new_axis = 1>(all)
    axes = Constant<value = int64[1] {0}>()
    y = ReduceSum<keepdims = 0>(stacked, axes) }"""
MIXED = """g (float[3] x, double[3] d) => (float[3] y, double[3] e) {
    [narrow] y = Neg(x)
    [wide] e = Exp(d) }"""


@pytest.fixture
def load(gpu, onnx_model):
    return lambda model, **options: strida.Session(onnx_model(model), gpu, **{"strict": True} | options)


def test_float64_falls_back_and_is_named(load):
    session, d = load(MIXED, strict=False), np.array([1e-9, 1, 500])
    outputs = session.run({"x": noise(3), "d": d})
    assert_array_equal(outputs["y"], -noise(3))
    assert_allclose(outputs["e"], np.exp(d), rtol=1e-15)
    assert session.stats()["fallback_ops"] == ["wide"]


def with_table(table):
    kind = "double" if table.itemsize == 8 else "float"
    model = with_weights(f"g (int64[1] i) => ({kind}[1, ?] y) {{ row = Gather(table, i)  [use] y = Relu(row) }}")
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    return model


def test_float64_on_a_row_of_weights_is_named_however_small(load):
    session = load(with_table(np.float64([[1, -2], [-3, 4]])), strict=False)
    for row, expected in enumerate([[1, 0], [0, 4]]):
        assert session.run({"i": np.int64([row])})["y"].tolist() == [expected]
        assert session.stats()["fallback_ops"] == ["use"]


def test_one_row_of_a_table_larger_than_a_buffer_stays_on_the_device(load, monkeypatch):
    monkeypatch.setenv("STRIDA_GPU_LIMITS", "minimum")
    table = np.repeat(np.arange(33000, dtype=np.float32)[:, None], 1024, axis=1)
    session = load(with_table(table))
    for row in (5, 32999, 16384, 0):
        assert_array_equal(session.run({"i": np.int64([row])})["y"], table[row : row + 1])


def test_strict_names_what_would_fall_back(load):
    with pytest.raises(strida.UnsupportedError, match=r"wide.*strict"):
        load(MIXED).run({"x": noise(3), "d": np.zeros(3)})


def test_float64_is_moved_on_the_device(load):
    x = np.random.default_rng(0).standard_normal((3, 5))
    assert_array_equal(load("g (double[3, 5] x) => (double[5, 3] y) { y = Transpose(x) }").run({"x": x})["y"], x.T)


@pytest.mark.parametrize(
    "nodes",
    [
        "[pick] y = Gather(x, at)",
        "[pick] y = GatherElements(x, at)",
        "[put] y = ScatterElements(x, at, x)",
        """n = Constant<value = int64 {3}>()
           y = Loop(n, "", x) <body = b (int64 i, bool c, float[3] v) => (bool c2, float[3] v2) {
             c2 = Identity(c)  scaled = Mul(at, i)  [pick] v2 = Gather(v, scaled) }>""",
    ],
    ids=["gather", "gather_elements", "scatter", "in_a_loop"],
)
def test_an_index_out_of_range_is_the_same_error_as_on_the_cpu(load, onnx_model, nodes):
    text = f"g (float[3] x, int64[3] at) => (float[3] y) {{ {nodes} }}"
    session, cpu = load(text), strida.Session(onnx_model(text))
    for wrong in (3, -4, 2**32 + 1, -(2**40)):
        errors = []
        for engine in (session, cpu):
            with pytest.raises(strida.InvalidArgumentError, match=str(wrong)) as caught:
                engine.run({"x": noise(3), "at": [0, wrong, 1]})
            errors.append(str(caught.value))
        assert errors[0] == errors[1]
    inputs = {"x": noise(3), "at": [0, -1, 1]}
    assert_array_equal(session.run(inputs)["y"], cpu.run(inputs)["y"])


def test_int64_is_exact_beyond_32_bits(load):
    session = load("""g (int64[4] a, int64[4] b) => (int64[4] sum, int64[4] product, int64[4] quotient, int64[4] rest,
                                                     bool[4] less, int64 total, int64 largest_at) {
        sum = Add(a, b)  product = Mul(a, b)  quotient = Div(a, b)  rest = Mod(a, b)  less = Less(a, b)
        total = ReduceSum<keepdims = 0>(a)  largest_at = ArgMax<keepdims = 0>(a) }""")
    a, b = np.int64([2**32 - 1, 2**53 + 1, -(2**40) - 3, 7]), np.int64([1, 1021, 2**20 + 1, 2**32 + 5])
    expected = [a + b, a * b, np.sign(a) * (abs(a) // b), a % b, a < b, a.sum(), a.argmax()]
    for actual, wanted in zip(session.run({"a": a, "b": b}).values(), expected, strict=True):
        assert_array_equal(actual, wanted, strict=True)


def test_a_concat_of_1000_elements_that_share_a_buffer_takes_two_dispatches_at_most(load):
    session = load("""g (float[3, n] x, int64[1000] lengths, int64 at) => (float[3, ?] y) {
        pieces = SplitToSequence<axis = 1>(x, lengths)
        piece = SequenceAt(pieces, at)
        fewer = SequenceErase(pieces, at)
        moved = SequenceInsert(fewer, piece)
        y = ConcatFromSequence<axis = 1>(moved) }""")
    lengths = 1 + np.arange(1000) % 7
    x = noise(3, lengths.sum())
    pieces = np.split(x, lengths.cumsum()[:-1], 1)
    pieces.append(pieces.pop(500))
    assert_array_equal(session.run({"x": x, "lengths": lengths, "at": 500})["y"], np.concatenate(pieces, 1))
    assert 1 <= session.stats()["dispatches"] <= 2


@pytest.mark.parametrize(
    ("model", "shapes"),
    [
        (CONV_NET, [(1, 3, 16, 16), (1, 3, 23, 9), (3, 3, 40, 64), (1, 3, 4, 4)]),
        (TRANSFORMER, [(1, 12, 32), (1, 13, 32), (2, 70, 32), (1, 3, 32)]),
    ],
    ids=["conv_net", "transformer"],
)
def test_a_new_shape_compiles_nothing_and_a_steady_run_records_nothing(load, onnx_model, model, shapes):
    session, cpu = load(model), strida.Session(onnx_model(model))
    for shape in shapes:
        inputs = {"x": noise(*shape)}
        session.run(inputs)
        assert shape == shapes[0] or session.stats()["programs_compiled"] == 0, shape
        assert session.stats()["recordings"] > 0
        session.run(inputs)
        inputs = {"x": -inputs["x"]}
        y = session.run(inputs)["y"]
        assert_allclose(y, cpu.run(inputs)["y"], rtol=1e-3, atol=1e-4)
        stats = session.stats()
        assert (stats["recordings"], stats["plans_built"], stats["programs_compiled"]) == (0, 0, 0)
        assert (stats["bytes_uploaded"], stats["bytes_downloaded"]) == (inputs["x"].nbytes, y.nbytes)
        assert stats["submissions"] > 0


def test_bound_state_stays_on_the_device(load):
    session = load(
        """g (float[n, 64] past, float[4096] h, float[1, 64] x) => (float[?, 64] present, float[4096] h2, float y) {
            present = Concat<axis = 0>(past, x)  h2 = Neg(h)  y = ReduceMax<keepdims = 0>(present) }""",
        state={"past": "present", "h": "h2"},
    )
    rows = noise(140, 64)
    session.run({"past": rows[:99], "h": noise(4096), "x": rows[99:100]})
    for i in range(100, 140):
        assert session.run({"x": rows[i : i + 1]})["y"] == rows[: i + 1].max()
        assert (session.stats()["bytes_uploaded"], session.stats()["bytes_downloaded"]) == (rows[0].nbytes, 4)
    assert_array_equal(session.state("past"), rows)
    assert_array_equal(session.state("h"), -noise(4096))


def test_carried_values_and_sequences_stay_on_the_device(load):
    session, x = load(RECURRENCE), np.arange(256, dtype=np.float32)
    for n in (3, 100):
        assert_array_equal(session.run({"n": n, "x": x})["y"], x * sum(range(2, n + 2)))
        assert session.stats()["bytes_uploaded"] < 2 * x.nbytes
        assert session.stats()["bytes_downloaded"] == x.nbytes


def test_a_loop_of_work_on_the_device_can_time_out(load):
    session, x = load(RECURRENCE), np.ones(256, np.float32)
    session.run({"n": 2, "x": x})
    with pytest.raises(strida.TimedOutError):
        session.run({"n": 2**62, "x": x}, timeout=0.05)
    assert_array_equal(session.run({"n": 2, "x": x})["y"], 5 * x)


def test_two_sessions_run_on_two_threads(gpu, onnx_model):
    def check(path, shape):
        session, cpu = strida.Session(path, gpu, strict=True), strida.Session(path, threads=1)
        for scale in range(20):
            inputs = {"x": noise(*shape) * np.float32(scale / 10)}
            assert_allclose(session.run(inputs)["y"], cpu.run(inputs)["y"], rtol=1e-3, atol=1e-4)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, [onnx_model(CONV_NET), onnx_model(TRANSFORMER)], [(2, 3, 16, 16), (2, 9, 32)]))
