"""Operators that are built from formulas and passes, over their whole range, against NumPy."""

import numpy as np
import pytest
from small_models import assert_same, ints, noise, pick, replaying, single, sweep

FUNCTIONS = {
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-6), (np.float64, 4e-15)])
def test_function(run, name, dtype, rtol):
    near_one = np.geomspace(1e-7, 1, 50)
    x = np.concatenate([np.geomspace(1e-15, 1e30, 300), 1 - near_one, 1 + near_one, [1, 89, 710, np.inf, np.nan]])
    x = np.concatenate([x, -x]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name](x.astype(np.float64)).astype(dtype)
    assert_same(run(single(name, x)), [expected], rtol)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_shifts(run, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min + 5, 0, 1, 77, limits.max], dtype)[:, None]
    by = np.arange(-2, limits.bits + 2).astype(dtype)
    assert_same(run(single("BitShift", x, by, direction="LEFT", opset=28)), [x << by])
    assert_same(run(single("BitShift", x, by, direction="RIGHT", opset=28)), [x >> by])


def test_running_sums(run):
    for seed, rng in sweep(12):
        x = noise(rng, ints(rng, 1, (3, 70, 5), 3), pick(rng, np.int32, np.int64))
        axis, reverse, exclusive = ints(rng, (-3, 0, 0), (2, 1, 1), 3)
        model = single("CumSum", x, axis, reverse=reverse, exclusive=exclusive)
        turned = np.flip(x, axis) if reverse else x
        sums = np.cumsum(turned, axis, x.dtype) - (turned if exclusive else 0)
        with replaying(seed, model):
            assert_same(run(model), [np.flip(sums, axis) if reverse else sums])


def random_equation(rng):
    sizes = dict(zip("abcDE", ints(rng, 1, 4, 5), strict=True))
    terms = ["".join(rng.choice(list(sizes), rng.integers(0, 4))) for _ in range(rng.integers(1, 4))]
    kept = "".join(letter for letter in rng.permutation(sorted(set("".join(terms)))) if rng.random() < 0.5)
    dots = pick(rng, "", "...")
    batches = [pick(rng, [], [2], [1], [3, 2]) if dots else [] for _ in terms]
    shapes = [[sizes[letter] for letter in term] + batch for term, batch in zip(terms, batches, strict=True)]
    return ", ".join(term + dots for term in terms) + pick(rng, "", f" -> {dots}{kept}"), shapes


@pytest.mark.long_on_gpus
def test_einsum(run):
    for seed, rng in sweep(300):
        equation, shapes = random_equation(rng)
        operands = [noise(rng, shape, np.int32).astype(np.float32) for shape in shapes]
        model = single("Einsum", *operands, equation=equation or " ")
        with replaying(seed, model):
            assert_same(run(model), [np.einsum(equation, *(x.astype(np.float64) for x in operands)).astype("f")], 1e-6)


def test_fourier(run):
    for seed, rng in sweep(16):
        inverse, onesided, axis, length = ints(rng, (0, 0, 0, 1), (1, 1, 1, 20), 4)
        x = noise(rng, [*ints(rng, 2, 12, 2), 1 + inverse if onesided else pick(rng, 1, 2)])
        model = single("DFT", x, length, axis, inverse=inverse, onesided=onesided)
        transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
        y = transform(x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0], length, axis)
        expected = np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1).astype(np.float32)
        with replaying(seed, model):
            assert_same(run(model), [expected], 1e-5, 1e-5)


def test_short_time_fourier(run):
    for seed, rng in sweep(12):
        length, step, extra = ints(rng, (2, 1, 0), (16, 20, 40), 3)
        x, window = noise(rng, [2, length + extra]), noise(rng, [length])
        model = single("STFT", pick(rng, x, x[..., None]), step, window, pick(rng, length, None))
        y = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(x, length, 1)[:, ::step] * window)
        with replaying(seed, model):
            assert_same(run(model), [np.stack([y.real, y.imag], -1).astype(np.float32)], 1e-5, 1e-5)
