"""Past each limit of docs/limits.md comes a clear refusal, under a cap on memory and on time."""

import os
import resource
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

import strida

HEADER = '<ir_version: 9, opset_import: ["": 18]>'
MIB = 1 << 20
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")  # It reserves terabytes of addresses, and is slower.


@pytest.fixture
def capped(strida_command, onnx_model):
    """Runs a model that needs no input files, and returns the status and all that was printed."""

    def run(model, *flags, command="run", mebibytes=512, seconds=10):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (seconds * (10 if SANITIZED else 1),) * 2)
            if not SANITIZED:
                resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB,) * 2)

        path = onnx_model(model)
        more = ["-o", path.with_suffix(".strida")] if command == "convert" else ["--threads", "1"]
        done = subprocess.run(
            [strida_command, command, path, *more, *flags], preexec_fn=cap, text=True, capture_output=True
        )
        return done.returncode, done.stdout + done.stderr

    return run


def assert_refused(outcome, message):
    assert outcome[0] == 1
    assert message in outcome[1]


def graph(body, result="float y"):
    """Its input has a default, so nothing that reads it is folded."""
    return f"g (float x = {{1}}) => ({result}) {{ {body} }}"


def ints(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>()"


def ones(name, *shape):
    return f"{ints(f'{name}_shape', *shape)} {name} = Expand(x, {name}_shape)"


def endless(step, carried, start):
    return f"""yes = Constant<value = bool {{1}}>()
        last = Loop("", yes, {start}) <body = b (int64 i, bool go, {carried} old) => (bool again, {carried} new) {{
            again = Identity(go) {step} }}>"""


APPENDS = graph(
    f"none = SequenceEmpty() {endless('new = SequenceInsert(old, x)', 'seq(float)', 'none')} y = SequenceLength(last)",
    "int64 y",
)
DOUBLES = graph(f"{ones('a', 1)} {endless('new = Concat<axis = 0>(old, old)', 'float[?]', 'a')} y = Identity(last)")


def splits(count, pieces):
    """Each cuts its tensor into so many pieces, and reads one."""
    each = "".join(
        f" a{i} = Add(a, a{i - 1}) s{i} = SplitToSequence(a{i}) n{i} = SequenceAt(s{i}, k)" for i in range(1, count + 1)
    )
    names = ", ".join(f"n{i}" for i in range(1, count + 1))
    return graph(f"k = Constant<value_int = 0>() {ones('a', pieces)} a0 = Neg(a) {each} y = Sum({names})")


def nested(depth):
    """Each If has the next in its first branch."""
    model = onnx.parser.parse_model(f"{HEADER} g (float x = {{1}}, bool c = {{1}}) => (float y0) {{}}")
    inner = model.graph
    for level in range(depth):
        leaf = onnx.parser.parse_graph(f"b () => (float y{level + 1}) {{ y{level + 1} = Neg(x) }}")
        del inner.node[:]
        inner.node.append(helper.make_node("If", ["c"], [f"y{level}"], else_branch=leaf, then_branch=leaf))
        inner = inner.node[0].attribute[1].g
    return model


def test_rank(capped):
    assert capped(graph(ones("y", *[1] * 16)))[0] == 0
    assert_refused(capped(graph(ones("y", *[1] * 17))), "at most 16")


def test_nesting(capped):
    assert capped(nested(32))[0] == 0
    assert_refused(capped(nested(33)), "nested more than 32 deep")


def test_elements(capped):
    assert_refused(capped(graph(ones("y", 2**32, 2**32))), "more than 2^48 elements")


def test_nodes(capped):
    """Functions that call the one below twice stand for 2^30 nodes."""
    header = '<domain: "f", opset_import: ["": 18, "f": 1]>'
    functions = [f"{header} F0 (a) => (b) {{ b = Neg(a) }}"]
    functions += [f"{header} F{i} (a) => (b) {{ c = f.F{i - 1}(a) b = f.F{i - 1}(c) }}" for i in range(1, 31)]
    text = f'<ir_version: 9, opset_import: ["": 18, "f": 1]> {graph("y = f.F30(x)")} {" ".join(functions)}'
    assert_refused(capped(text, mebibytes=2048), "its functions expand to more than")
    assert_refused(capped(text, "--memory-limit", "16M"), "the memory limit is 16777216")


def test_the_work_of_one_step(capped):
    pool = "MaxPool<kernel_shape = [1048576]>"
    assert_refused(capped(graph(f"{ones('a', 1, 1, 2**21)} y = {pool}(a)")), "limit for one step")
    assert_refused(capped(graph(f"{ones('a', 1, 2**46)} {ones('b', 2**46, 1)} y = MatMul(a, b)")), "limit for one step")


@pytest.mark.large
def test_regions(capped):
    assert_refused(capped(splits(2, 2**22), mebibytes=8192, seconds=30), "more than 5000000")


@pytest.mark.large
def test_array_length(capped):
    assert_refused(capped(APPENDS, mebibytes=6144, seconds=60), "the limit is 8388608")


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(graph(ones("y", 2**28)), id="output"),
        pytest.param(graph(f"{ones('a', 2**14, 2**14)} b = Softmax(a) y = ReduceSum(b)"), id="arena"),
        pytest.param(DOUBLES, id="carried"),
        pytest.param(APPENDS, id="array"),
        pytest.param(splits(4, 2**20), id="plan"),
        pytest.param(graph(f"{ones('a', 2**28)} y = NonZero(a)", "int64[1, ?] y"), id="host"),
        pytest.param(
            graph(
                f"{ones('a', 2**25 + 2**24)} b = Cast<to = 9>(x) c = Expand(b, a_shape) y = NonZero(c)", "int64[1, ?] y"
            ),
            id="scratch on the host",
        ),
    ],
)
def test_the_memory_limit(capped, model):
    assert_refused(capped(model, "--memory-limit", "64M"), "the memory limit is 67108864")


def test_the_machines_memory_is_the_default_limit(capped):
    assert_refused(capped(graph(ones("y", 2**37))), "the machine has")


def test_an_endless_loop_stops_at_the_timeout(capped):
    model = graph(f"{endless('new = Neg(old)', 'float', 'x')} y = Identity(last)")
    assert_refused(capped(model, "--timeout", "0.1"), "timeout")


def test_constants_that_are_too_costly_are_left_unfolded(capped):
    """Each gives one number, after 2^36 multiplications."""
    each = "".join(f" m{i} = MatMul(a, m{i - 1}) n{i} = ReduceSum(m{i})" for i in range(1, 41))
    names = ", ".join(f"n{i}" for i in range(1, 41))
    body = f"{ints('s', 4096, 4096)} a = ConstantOfShape(s) m0 = Neg(a) {each} y = Sum(x, {names})"
    assert capped(graph(body), command="convert")[0] == 0


def windows(count, size):
    each = "".join(f" s{i} = Constant<value_int = {size - i}>() w{i} = HannWindow(s{i})" for i in range(count))
    each += "".join(f" n{i} = ReduceSum(w{i})" for i in range(count))
    return graph(f"{each} y = Sum(x, {', '.join(f'n{i}' for i in range(count))})")


def test_tables_that_are_too_costly_are_left_unfolded(capped):
    assert capped(windows(40, 2**28), command="convert", mebibytes=2048)[0] == 0


def test_a_table_stops_at_the_timeout(capped):
    assert_refused(capped(windows(1, 2**28), "--timeout", "0.1", mebibytes=2048, seconds=2), "timeout")


def test_the_memory_limit_of_an_import(onnx_model):
    model = onnx.parser.parse_model(HEADER + "g (float x) => (float[?] y) { y = Add(x, w) }")
    values, indices = onnx.numpy_helper.from_array(np.float32([1]), "w"), onnx.numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [MIB]))
    with pytest.raises(strida.OutOfMemoryError, match="the memory limit is 2097152"):
        strida.Model(onnx_model(model), memory_limit=2 * MIB)
    assert strida.Session(onnx_model(model), memory_limit=16 * MIB).run({"x": 1})["y"].sum() == MIB + 1


SQUARE = "g (int64[2] s) => (float[?, ?] y) { a = ConstantOfShape(s) b = Softmax(a) y = MatMul(b, b) }"


@pytest.mark.parametrize("backend", ["cpu", "opencl", "vulkan"])
def test_a_session_goes_on_after_a_refusal(onnx_model, backend):
    session = strida.Session(onnx_model(SQUARE), backend, threads=1, memory_limit=48 * MIB)
    for _ in range(2):
        with pytest.raises(strida.OutOfMemoryError, match="raise the limit"):
            session.run({"s": [4096, 4096]})
        np.testing.assert_allclose(session.run({"s": [64, 64]})["y"], np.full((64, 64), 1 / 64), rtol=1e-5)


@pytest.mark.parametrize("width", [1, 40_000])
def test_a_refused_sequence_leaves_its_memory_free(onnx_model, width):
    text = """g (int64 n, float[?] x, int64[1] s) => (int64 y, float[?] z) {
        none = SequenceEmpty()  z = ConstantOfShape(s)
        all = Loop(n, "", none) <body = b (int64 i, bool go, seq(float) old) => (bool again, seq(float) new) {
            again = Identity(go)  item = Neg(x)  new = SequenceInsert(old, item) }>
        y = SequenceLength(all) }"""
    session = strida.Session(onnx_model(text), threads=1, memory_limit=32 * MIB)
    x = np.ones(width, np.float32)
    for _ in range(2):
        with pytest.raises(strida.OutOfMemoryError, match="raise the limit"):
            session.run({"n": 10**7, "x": x, "s": [1]})
        outputs = session.run({"n": 3, "x": x, "s": [7 * MIB]})
        assert (outputs["y"], outputs["z"].size) == (3, 7 * MIB)


def test_state_outlives_a_refusal(onnx_model):
    text = """g (int64[1] s, float[?] past) => (float[?] y, float[?] present) {
        y = ConstantOfShape(s)  present = Concat<axis = 0>(past, past) }"""
    session = strida.Session(onnx_model(text), state={"past": "present"}, memory_limit=8 * MIB)
    session.run({"s": [1], "past": [1, 2]})
    with pytest.raises(strida.OutOfMemoryError):
        session.run({"s": [4 * MIB]})
    session.run({"s": [1]})
    assert session.state("past").tolist() == [1, 2] * 4


def test_a_long_chain_behind_a_list_of_sizes_is_left_to_the_plan(capped):
    each = "".join(f" n{i} = Mul(n{i - 1}, one)" for i in range(1, 151))
    body = f"{ones('a', 200_000)} {ints('one', 1)} n0 = Expand(one, a_shape) {each} s = SplitToSequence(a, n150)"
    model = graph(f"{body} y = SequenceLength(s)", "int64 y")
    assert_refused(capped(model, "--memory-limit", "32M", mebibytes=256), "the memory limit is 33554432")


def test_what_earlier_runs_left_does_not_count(onnx_model):
    """The first needs a large arena, and the second a large output."""
    text = """g (int64[1] s, int64[1] t) => (float r, float y, float[?] z) {
        r = RandomUniform<seed = 1.0, shape = [1]>()
        a = ConstantOfShape(s) b = Softmax(a) y = ReduceSum<keepdims = 0>(b) z = Expand(y, t) }"""
    session, free = (strida.Session(onnx_model(text), threads=1, memory_limit=limit) for limit in (40 * MIB, None))
    for sizes in 2 * [(4 * MIB, 1), (1, 8 * MIB)]:
        outputs, expected = (each.run({"s": sizes[:1], "t": sizes[1:]}) for each in (session, free))
        assert (outputs["z"].shape, outputs["r"]) == (sizes[1:], expected["r"])


@pytest.mark.parametrize("tensors", [False, True])
def test_outputs_that_the_caller_keeps_do_not_count(onnx_model, tensors):
    session = strida.Session(onnx_model(graph(ones("y", MIB))), threads=1, memory_limit=10 * MIB)
    kept = [session.run({}, tensors=tensors)["y"] for _ in range(8)]
    assert [float(output.sum()) for output in kept] == [MIB] * 8


@pytest.mark.parametrize("limit", [0, -1, 1.5, "1G", True])
def test_a_limit_must_be_a_number_of_bytes(onnx_model, limit):
    with pytest.raises(strida.InvalidArgumentError, match="memory_limit must be a whole number"):
        strida.Session(onnx_model(SQUARE), memory_limit=limit)
