"""benchmark/neon_loops.py finds loops in a listing, and tells matmul tiles and their spills by structure."""

import importlib
from pathlib import Path

import pytest

LOADS = ["ldp q24, q25, [x1], #32", "ldp q26, q27, [x1], #32", "ldr q28, [x2], #16"]
OUTER_PRODUCT = [f"fmla v{n}.4s, v{24 + n % 4}.4s, v28.s[{n // 4}]" for n in range(16)]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "benchmark")
    return importlib.import_module("neon_loops")


def test_only_innermost_cycles_with_fmas_are_loops(script):
    fma = OUTER_PRODUCT[0]
    nested = ["mov x0, #0", fma, "b.ne 0x4 <f+0x4>", "cbnz x1, 0x0 <f>"]
    without_fmas = ["add x0, x0, #1", "b.ne 0x10 <f+0x10>"]
    jump_back_to_an_exit = [fma, "ret", fma, "b 0x18 <f+0x18>"]
    code = {4 * n: text for n, text in enumerate(nested + without_fmas + jump_back_to_an_exit)}
    assert script.inner_loops(code) == [[4, 8]]


def test_a_tile_that_spills_is_still_a_tile(script):
    for spills in [], ["ldr q0, [sp, #16]", "str q0, [sp, #16]"]:
        loop = script.Loop("", LOADS + OUTER_PRODUCT + spills)
        assert loop.is_full_tile
        assert loop.count(script.ON_STACK) == len(spills)


@pytest.mark.parametrize(
    "body",
    [
        OUTER_PRODUCT[:8],
        [*OUTER_PRODUCT, "fmul v0.4s, v0.4s, v1.4s"],
        [*OUTER_PRODUCT, "str q0, [x3]"],
        ["fmla v0.4s, v24.4s, v25.4s"] * 16,
        ["cbz x4, 0x8 <f+0x8>", *OUTER_PRODUCT, "b.ne 0x0 <f>"],
    ],
    ids=["small", "polynomial", "storing", "depthwise", "guarded"],
)
def test_other_loops_are_not_tiles(script, body):
    assert not script.Loop("", LOADS + body).is_full_tile
