"""What `strida bench --profile` counts for each step, and how it holds that against the peaks."""

import json

import pytest

PRODUCT = "g (float[512, 512] a, float[512, 512] b) => (float[512, 512] y) { y = MatMul(a, b) }"
SUM = "g (float[64, 32] a, float[32] b) => (float[64, 32] y) { y = Add(a, b) }"
LOOKUP = "g (float[1000, 32] table, int64[3] rows) => (float[3, 32] y) { y = Gather(table, rows) }"
STRIDED = "g (float[1, 1, 8, 8] x, float[1, 1, 1, 1] w) => (float[1, 1, 4, 4] y) { y = Conv<strides = [2, 2]>(x, w) }"


@pytest.fixture
def bench(cli, onnx_model):
    def run(text, *flags, times=1):
        models = [onnx_model(text)] * times
        return json.loads(cli("bench", *models, "--runs", 1, "--warmup", 0, "--json", *flags))["models"][-1]

    return run


@pytest.mark.parametrize(
    ("text", "bytes_accessed"),
    [
        (PRODUCT, 3 * 512 * 512 * 4),
        (SUM, (2 * 64 * 32 + 32) * 4),
        (LOOKUP, 2 * 3 * 32 * 4 + 3 * 8),
        (STRIDED, (16 + 1 + 16) * 4),
    ],
    ids=["product", "broadcast", "lookup", "strided"],
)
def test_a_step_is_held_against_the_peak_that_bounds_it(bench, text, bytes_accessed):
    report = bench(text, "--profile")
    (step,) = report["profile"]
    assert step["bytes_accessed"] == bytes_accessed
    least = {
        "flops": step["flops"] / report["peak_flops_per_second"],
        "bytes": bytes_accessed / report["peak_bytes_per_second"],
    }
    assert step["bound"] == max(least, key=least.get)
    assert step["share_of_peak"] == pytest.approx(max(least.values()) / step["seconds"])


def test_a_backend_that_cannot_measure_gives_nulls(bench):
    report = bench(SUM, "--profile", "--backend", "reference")
    (step,) = report["profile"]
    assert report["peak_flops_per_second"] is report["peak_bytes_per_second"] is None
    assert step["bound"] is step["share_of_peak"] is None
    assert step["bytes_accessed"] > 0


def test_measuring_adds_nothing_to_the_peak_memory_of_any_model(bench, monkeypatch):
    monkeypatch.setenv(
        "ASAN_OPTIONS", "detect_leaks=0:quarantine_size_mb=0"
    )  # Or a sanitized build keeps freed memory.
    plain = bench(SUM, times=2)
    assert "peak_flops_per_second" not in plain
    assert bench(SUM, "--profile", times=2)["peak_resident_bytes"] < plain["peak_resident_bytes"] + (32 << 20)
