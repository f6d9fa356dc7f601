"""`strida compare` and `convert --verify` find real faults, and name the operator."""

import sys
import venv
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

PYTHON = ("--python", sys.executable)
NETWORK = """<ir_version: 9, opset_import: ["": 18]>
g (float[N, 4, H, 6] x) => (float[N, 4, H, 6] y, float[N, 4, H, 6] side) {
    [conv0] a = Conv(x, w0)
    [norm] b = BatchNormalization(a, scale, scale, scale, scale)
    c = Relu(b)
    side = Neg(c)
    [conv1] d = Conv(c, w1)
    twin = Conv(c, w2)
    merged = Add(d, twin)
    e = Tanh(merged)
    [conv3] f = Conv(e, w3)
    y = Add(f, c)
}"""


def network(changed=()):
    model = onnx.parser.parse_model(NETWORK)
    rng = np.random.default_rng(0)
    weights = {f"w{i}": rng.standard_normal((4, 4, 1, 1), np.float32) for i in range(4)} | {"scale": np.ones(4, "f4")}
    for name, value in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(value + np.float32(0.1 * (name in changed)), name))
    return model


def test_a_conversion_is_verified_on_generated_inputs(cli, onnx_model):
    report = cli("convert", onnx_model(network()), "-o", "m.strida", "--verify", *PYTHON)
    for words in ("Wrote m.strida", "ONNX Runtime 1.", "x float32[1, 4, 64, 6]", "H = 64", "Passed: 2 of 2 outputs"):
        assert words in report


def test_python_is_found_on_the_path_and_weights_beside_the_model(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)  # With telemetry, it would leave a file there.
    monkeypatch.setenv("TMPDIR", str(tmp_path / "folder"))
    Path("folder").mkdir()
    onnx.save(network(), "folder/m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    np.save("x.npy", np.ones((2, 4, 3, 6), "f4"))
    assert "float32[2, 4, 3, 6]" in cli("convert", "folder/m.onnx", "-o", "m.strida", "--verify", "--input", "x.npy")
    assert sorted(path.name for path in Path("folder").iterdir()) == ["m.onnx", "weights"]


def test_without_onnx_runtime_nothing_is_written(cli, onnx_model):
    venv.create("bare", symlinks=True)
    for python, reason in [("bare/bin/python", "No module named"), ("missing", "cannot be started")]:
        message = cli("convert", onnx_model(network()), "-o", "m.strida", "--verify", "--python", python, status=1)
        assert "pip install onnxruntime" in message
        assert reason in message
    assert not Path("m.strida").exists()


def test_a_cut_is_verified_though_neither_side_knows_the_rest(cli, onnx_model):
    source = onnx_model("""g (float[4] x) => (float[2] y) {
        a = Frobnicate(x)
        b, c = Split<num_outputs = 2>(a)
        d = Sub(b, c)
        y = Twiddle(d)
    }""")
    assert "b, c = Split(a)\nd = Sub(b, c)" in cli("inspect", source, "--tensors")
    cut = ("--from", "a=float32", "--from", "b=float32", "--shape", "a=4", "--shape", "b=2", "--to", "d")
    assert "Passed: 1 of 1" in cli("convert", source, "-o", "m.strida", *cut, "--verify", *PYTHON)
    assert "what type 'a' has" in cli("convert", source, "-o", "m.strida", "--from", "a", status=1)


def test_a_corner_case_is_traced_to_its_operator(cli, onnx_model):
    """ONNX Runtime's ArgMax does not take NaN for the largest."""
    source = onnx_model("""g (float[4] x) => (float[1] y) {
        root = Sqrt(x)
        [best] where = ArgMax(root)
        number = Cast<to = 1>(where)
        y = Exp(number)
    }""")
    np.save("x.npy", np.float32([1, 9, -1, 4]))
    report = cli("convert", source, "-o", "m.strida", "--verify", "--input", "x.npy", *PYTHON, status=1)
    assert "The first operator that differs is ArgMax 'best', number 2 of 4" in report
    assert "got 2 but expected 1" in report
    assert "also differs when it runs by itself" in report
    assert Path("m.strida").exists()


@pytest.mark.parametrize(
    ("changed", "operator", "tensor", "against"),
    [
        (["w0", "w3"], "conv0", "b", PYTHON),
        (["w0"], "conv0", "b", ("--against", "reference")),
        (["w3"], "conv3", "f", ("--against", "reference")),
    ],
)
def test_changed_weights_are_found_in_a_converted_file(cli, onnx_model, changed, operator, tensor, against):
    cli("convert", onnx_model(network()), "-o", "m.strida")
    report = cli("compare", "m.strida", "--source", onnx_model(network(changed)), *against, status=1)
    located = report.split("The first operator that differs is ")[1].splitlines()
    assert located[0].startswith(f"Conv '{operator}'")
    assert [line.split()[:3] for line in located if "FAIL" in line] == [["FAIL", "output", tensor]]
    assert "largest error" in located[1]


@pytest.mark.parametrize("against", [PYTHON, ("--against", "reference")], ids=["onnxruntime", "reference"])
def test_a_difference_that_needs_fusion_is_found(cli, onnx_model, against):
    """Fused attention scales the product and not the queries, so that it overflows sooner."""
    source = onnx_model("""g (float[1, 4, 8] x) => (float[1, 4, 8] y) <float small = {0.002}> {
        q = Abs(x)
        scaled = Mul(q, small)
        k = Transpose<perm = [0, 2, 1]>(q)
        scores = MatMul(scaled, k)
        [shares] p = Softmax(scores)
        [mix] mixed = MatMul(p, q)
        y = Neg(mixed)
    }""")
    np.save("x.npy", np.full((1, 4, 8), 2e19, "f4"))
    report = cli("compare", source, "--input", "x.npy", *against, status=1)
    assert "The first operator that differs is MatMul 'mix'" in report
    assert "needs optimisation" in report
    assert "shares" in report.split("It is fused with:")[1]


def test_backends_are_compared_without_python(cli, onnx_model, monkeypatch, gpu):
    cli("convert", onnx_model(network()), "-o", "m.strida")
    monkeypatch.setenv("TMPDIR", "/nowhere")
    report = cli("compare", "m.strida", "--backend", gpu, "--against", "cpu", "--shape", "x=2x4x5x6")
    assert f"on {gpu}, against m.strida on cpu" in report
    assert "Passed: 2 of 2" in report


@pytest.mark.parametrize("against", [PYTHON, ("--against", "reference")], ids=["onnxruntime", "reference"])
def test_sequences_optionals_and_small_types(cli, onnx_model, against):
    source = onnx_model(
        """g (seq(float[2]) s, bfloat16[3] h, int64[1, 5] mask)
            => (seq(float[2]) t, optional(float[2]) none, float8e4m3fn[3] q, int64 sum) <int64 zero = {0}> {
        first = SequenceAt(s, zero)
        t = SequenceInsert(s, first)
        none = Optional<type = float[2]>()
        q = Cast<to = 17>(h)
        sum = ReduceSum<keepdims = 0>(mask)
    }""",
        opset=21,
    )
    np.savez("in.npz", s=np.float32([[1, 2], [3, 4]]))
    report = cli("compare", source, "--inputs", "in.npz", *against)
    for words in ("a sequence of 3 tensors", "absent", "float8_e4m3fn[3], largest error 0,", "Passed: 4 of 4"):
        assert words in report


def test_what_cannot_be_compared_is_explained(cli, onnx_model):
    source = onnx_model(network())
    cli("convert", source, "-o", "m.strida")
    assert "--source" in cli("compare", "m.strida", status=2)
    assert "strida compare" in cli("convert", "m.strida", "-o", "n.strida", "--verify", status=2)
    assert "--verify" in cli("convert", source, "-o", "n.strida", "--inputs", "in.npz", status=2)
    unknown = onnx_model("g (int16[2] x) => (int16[2] y) { y = Cos(x) }")
    message = cli(
        "compare", onnx_model("g (int16[2] x) => (int16[2] y) { y = Neg(x) }"), "--source", unknown, *PYTHON, status=1
    )
    assert f"cannot run {unknown}" in message
    assert "Traceback" not in message


def test_rounding_that_an_operator_magnifies_is_told_from_a_fault(cli, onnx_model):
    text = "g (float[4] x) => (float[4] y) <float k = {%s}> { a = Mul(x, k) [steps] y = Floor(a) }"
    np.save("x.npy", np.float32([1, 2, 3, 4]))
    arguments = ("--source", onnx_model(text % "0.99999"), "--input", "x.npy", "--against", "cpu")
    report = cli("compare", onnx_model(text % "1.0"), *arguments, status=1)
    assert "is Floor 'steps'" in report
    assert "only magnifies" in report


def test_random_numbers_are_named(cli, onnx_model):
    source = onnx_model("g (float[4] x) => (float[4] y) { [noise] a = RandomNormalLike(x) y = Add(x, a) }")
    assert "'noise' draws random" in cli("convert", source, "-o", "m.strida", "--verify", *PYTHON, status=1)


def test_nothing_but_nan_does_not_pass(cli, onnx_model):
    source = onnx_model("g (float[4] x) => (float[4] y) { a = Sub(x, x) y = Div(a, a) }")
    assert "nothing was compared" in cli("compare", source, "--against", "reference", status=1)


@pytest.mark.parametrize("cut", [(), ("--to", "x")], ids=["whole", "unread"])
def test_external_weights_are_never_replaced(cli, cut):
    onnx.save(network(), "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    before = Path("weights").read_bytes()
    assert "would be lost" in cli("convert", "m.onnx", "-o", "weights", *cut, status=1)
    assert Path("weights").read_bytes() == before
