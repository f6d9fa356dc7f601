"""How Python's arguments reach the operators, and what the work costs. test/torch has the whole promotion table."""

import operator
import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import strida

X = np.random.default_rng(0).permutation(12).reshape(3, 4).astype(np.float32) - 4.5
Y = np.arange(1, 5, dtype=np.float32)

CALLS = {
    "alpha": (lambda x, y: strida.sub(x, other=y, alpha=2), X - 2 * Y),
    "rounding_mode": (lambda x, y: x.div(y, rounding_mode="trunc"), np.trunc(X / Y)),
    "clamp": (lambda x, y: x.clamp(max=y).clamp_(min=-1), np.minimum(X, Y).clip(-1)),
    "where": (lambda x, y: strida.where(x > 0, y, 0), np.where(X > 0, Y, 0)),
    "where method": (lambda x, y: x.where(x > 0, y), np.where(X > 0, X, Y)),
    "masked_fill": (lambda x, y: x.masked_fill(y > 2, 7), np.where(Y > 2, 7, X)),
    "sum": (lambda x, y: x.sum(dim=(0, 1), keepdim=True), X.sum(keepdims=True)),
    "sum dtype": (lambda x, y: y.sum(dtype=strida.int32), np.int32(10)),
    "mean": (lambda x, y: strida.mean(input=x, dim=0), X.mean(0)),
    "std": (lambda x, y: x.std(1), X.std(1, ddof=1)),
    "var": (lambda x, y: x.var(correction=0), X.var()),
    "norm": (lambda x, y: x.norm(p=1, dim=1), np.abs(X).sum(1)),
    "max": (lambda x, y: x.max(1).values + x.min() + strida.max(x, y)[:, 0], X.max(1) + X.min() + X[:, 0].clip(1)),
    "min indices": (lambda x, y: x.min(dim=0, keepdim=True).indices, X.argmin(0)[None]),
    "matmul": (lambda x, y: x.t().mm(x) @ y, X.T @ X @ Y),
    "softmax": (lambda x, y: x.softmax(dim=0), np.exp(X) / np.exp(X).sum(0)),
    "cat": (lambda x, y: strida.cat([x, y[None], X]), np.vstack([X, Y, X])),
    "stack": (lambda x, y: strida.stack((y, y), dim=1), np.stack([Y, Y], 1)),
    "gather": (lambda x, y: x.gather(1, x.argsort(descending=True)), -np.sort(-X)),
    "sort": (lambda x, y: x.sort(dim=0, stable=True)[0], np.sort(X, 0)),
    "topk": (lambda x, y: x.topk(k=2, largest=False).indices, X.argsort()[:, :2]),
    "index_select": (lambda x, y: x.index_select(1, strida.tensor([3, 0])), X[:, [3, 0]]),
    "repeat": (lambda x, y: y.repeat(2, 3), np.tile(Y, (2, 3))),
    "nonzero": (lambda x, y: strida.stack(strida.where(x > 0)), np.stack(np.nonzero(X > 0))),
    "isfinite": (lambda x, y: (1 / (y - 2)).isfinite(), Y != 2),
    "eye": (lambda x, y: strida.eye(3, 4) + x.new_ones(4) + strida.zeros_like(x), np.eye(3, 4, dtype="f4") + 1),
    "full": (lambda x, y: strida.full((2,), 3, dtype="uint8"), np.full(2, 3, np.uint8)),
    "arange": (lambda x, y: strida.arange(1, 3, 0.5), np.arange(1, 3, 0.5, dtype="f4")),
}


def check(tensor, expected):
    assert isinstance(tensor, strida.Tensor)
    assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype)
    assert_allclose(tensor.numpy(), expected, rtol=1e-5)


def growth(counter, work):
    before = strida.stats()[counter]
    work()
    return strida.stats()[counter] - before


@pytest.mark.parametrize("name", CALLS)
def test_names_and_keywords(name):
    call, expected = CALLS[name]
    check(call(strida.tensor(X), strida.tensor(Y)), expected)


@pytest.mark.parametrize("name", "add sub mul truediv floordiv mod pow and_ or_ xor eq ne lt le gt ge".split())  # noqa: SIM905
def test_symbols_on_either_side(name):
    symbol = getattr(operator, name)
    a = Y.astype(np.int32) if name in ("and_", "or_", "xor") else Y
    b = a[::-1].copy()
    for other, value in ((strida.tensor(b), b), (b, b), (3, 3), (a.dtype.type(3), 3)):
        check(symbol(strida.tensor(a), other), symbol(a, value))
        reflected = symbol(other, strida.tensor(a))
        assert isinstance(reflected, np.ndarray) == isinstance(other, np.ndarray | np.generic)
        check(strida.tensor(reflected), symbol(value, a))
        if in_place := getattr(operator, f"i{name.rstrip('_')}", None):
            target = strida.tensor(a)
            assert in_place(target, other) is target
            check(target, symbol(a, value))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_integers_are_divided_towards_minus_infinity(dtype):
    limits = np.iinfo(dtype)
    values = np.array([v for v in (limits.min, -8, -7, -1, 0, 1, 7, 8, limits.max) if v >= limits.min], dtype)
    divisors = values[values != 0]
    with np.errstate(over="ignore"):
        expected = values[:, None] // divisors
    x = strida.tensor(values)
    np.testing.assert_array_equal(x[:, None] // strida.tensor(divisors), expected)
    for column, divisor in enumerate(divisors.tolist()):
        np.testing.assert_array_equal(x // divisor, expected[:, column])


def test_numpy_still_takes_a_tensor_as_an_array():
    t, total = strida.tensor(X), np.zeros_like(X)
    view = total[:]
    total += t
    assert_array_equal(view, X)
    assert_array_equal(np.exp(t), np.exp(X), strict=True)
    assert_array_equal(np.concatenate([t, t]), np.concatenate([X, X]), strict=True)
    assert (np.sum(t), np.transpose(t).shape) == (X.sum(), (4, 3))


@pytest.mark.parametrize(
    "update",
    [
        lambda t: np.copyto(t, 0),
        lambda t: np.copyto(dst=t, src=0),
        lambda t: np.place(arr=t, mask=X > 0, vals=0),
        lambda t: np.add(X, 1, out=t),
        lambda t: np.clip(X, 0, 1, t),
        lambda t: np.cumsum(X, 0, None, t),
        lambda t: np.concatenate([X], 0, t),
    ],
)
def test_numpy_cannot_write_to_a_tensor(update):
    with pytest.raises(TypeError):
        update(strida.tensor(X))


def test_an_array_serves_as_a_list_or_an_operand():
    t = strida.tensor(X)
    assert [piece.shape for piece in t.split(np.array([1, 2]))] == [(1, 4), (2, 4)]
    assert t.repeat(np.array([2, 1])).shape == (6, 4)
    assert_array_equal(t.movedim(np.array([0]), [1]).numpy(), X.T)
    assert_array_equal(strida.max(t, -X).numpy(), abs(X))
    assert_array_equal(strida.min(t, -X).numpy(), -abs(X))


def test_out_is_resized_unless_it_is_an_input():
    x, y, out = strida.tensor(X), strida.tensor(Y), strida.empty(0)
    assert strida.add(x, y, out=out) is out
    check(out, X + Y)
    check(strida.sum(x, 0, out=out), X.sum(0))
    values, indices = strida.sort(x, out=(out, strida.empty(0, dtype=strida.int64)))
    assert values is out
    check(indices, X.argsort())
    for call in (lambda: strida.add(x, y, out=y), lambda: strida.sum(x, 0, out=x), lambda: strida.cat([y, y], out=y)):
        with pytest.raises(strida.InvalidArgumentError):
            call()
    with pytest.raises(TypeError, match=r"strida\.Tensor"):
        strida.add(x, y, out=X)


def test_python_floats_are_held_as_float64_and_compute_as_float32():
    plain = strida.tensor([0.1, 0.2, 0.3, 0.4])
    assert (plain.dtype, plain.tolist()[0], plain.clone()[1:].dtype) == (np.float64, 0.1, np.float64)
    results = [strida.tensor(X) - plain.view(1, 4), plain.sum(), strida.cat([plain]), plain.to("reference")]
    assert {result.dtype for result in [*results, strida.as_tensor([0.5]), strida.ones_like(plain)]} == {strida.float32}
    for typed in (plain.double(), strida.tensor([0.1], dtype=float), strida.tensor(np.array([0.1]))):
        assert (typed * 1).tolist()[0] == 0.1
    plain[:1] += 1
    assert plain.tolist()[0] == 1.1


def test_types_and_devices():
    t = strida.ones(2, dtype="int16", backend="reference")
    assert (t.dtype, t.device, t.to("cpu", "?").dtype) == (strida.int16, "reference", strida.bool)
    assert (strida.result_type(t, 0.5), strida.promote_types("uint8", strida.int8)) == (strida.float32, strida.int16)
    assert (t + strida.tensor(2)).device == "reference"
    for call in (lambda: t + strida.ones(2), lambda: t.to("tpu"), lambda: t.to(complex), lambda: t + 2**64):
        with pytest.raises(strida.Error):
            call()


def test_a_gpu_takes_only_scalars_from_the_host(gpu):
    t = strida.arange(4, dtype=strida.int32, device=gpu)
    t[:2].copy_(np.array([0, 9]))
    assert (t + strida.tensor(2))[[3, 1]].tolist() == [5, 11]
    with pytest.raises(strida.InvalidArgumentError, match="cpu"):
        t + strida.arange(4)


def test_a_chain_fuses_and_keeps_its_plan():
    def chain():
        x = strida.tensor(np.random.default_rng().random((7, 33), np.float32))
        return ((x * 2 + 1).relu() - x).tanh().numpy()

    assert growth("dispatches", chain) == 1
    assert growth("plans_built", chain) == 0


@pytest.mark.parametrize("rows", [300, 4200], ids=["prefetched", "streamed"])
@pytest.mark.parametrize("gap", [0, 7])
def test_a_chain_beyond_the_caches(rows, gap):
    a, b = np.random.default_rng(0).standard_normal((2, rows, 1003 + gap), np.float32)
    x, y = strida.tensor(a)[:, gap:], strida.tensor(b)[:, gap:]
    expected = ((a * b + a) * np.float32(0.5) - b)[:, gap:]
    assert_array_equal(((x * y + x) * 0.5 - y).numpy(), expected)
    assert_array_equal(x.copy_((x * y + x) * 0.5 - y).numpy(), expected)


def test_a_result_is_computed_once():
    y = strida.tensor(X) * 2
    assert [growth("dispatches", y.evaluate) for _ in range(2)] == [1, 0]


def test_a_long_chain_of_updates_stays_bounded():
    t, pending = strida.zeros(8, 8), []
    for step in range(5000):
        t[step % 8].add_(1)
        if step % 50 == 0:
            pending.append(strida.stats()["pending_operators"])
    assert max(pending) - min(pending) < 1000
    check(t, np.full((8, 8), 625, np.float32))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_fork():
    strida.set_num_threads(2)
    try:
        assert strida.get_num_threads() == 2
        x = strida.ones(1 << 20)
        assert (x + 1).sum().item() == 2 << 20
        if (child := os.fork()) == 0:
            try:
                os._exit(0 if (x + 2).sum().item() == 3 << 20 else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
    finally:
        strida.set_num_threads(0)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_is_refused_the_gpu(gpu):
    x = strida.arange(4, device=gpu).evaluate()
    if (child := os.fork()) == 0:
        signal.alarm(20)
        try:
            (x + 1).tolist()
        except strida.DeviceError as error:
            os._exit(0 if "forked" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert (x + 1).tolist() == [1, 2, 3, 4]


def test_numpy_takes_a_tensor_as_an_array():
    rows = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert rows[strida.tensor([1])].tolist() == [[3, 4, 5]]
    assert rows[:1][strida.tensor([False])].shape == (0, 3)
    assert rows[strida.tensor(1)].tolist() == [3, 4, 5]
    quotient = rows / strida.tensor(rows + 1)
    assert type(quotient) is np.ndarray
    np.testing.assert_array_equal(quotient, rows / (rows + 1), strict=True)


@pytest.mark.parametrize(
    "bounds", [(-(2**63), 2**63 - 1, 2**62), (-(2**62) - 5, 3 * 2**61, 2**61), (2**63 - 1, -(2**63), -(2**63))]
)
def test_a_range_wider_than_int64(bounds):
    assert strida.arange(*bounds).tolist() == list(range(*bounds))


def test_fallbacks_are_named_by_their_operators():
    x = strida.ones(5, 7, dtype="float64")
    assert (x @ x.T).numpy()[0, 0] == 7
    assert "MatMul" in strida.stats()["fallback_ops"]
    assert "" not in strida.stats()["fallback_ops"]


def test_overlap_is_found_among_few_elements_far_apart():
    x = strida.zeros(2**14)
    x.as_strided((2, 3), (3 * 2**10, 2 * 2**10)).add_(1)
    assert x.sum().item() == 6
    with pytest.raises(strida.InvalidArgumentError, match="overlaps itself"):
        x.as_strided((3, 4), (3 * 2**10, 2 * 2**10)).add_(1)
