"""Every operator, on special values, empty tensors and every order of axes in memory."""

import itertools

import numpy as np
import pytest
import torch
from beside_torch import BACKENDS, Comparison

import strida

TYPES = ["float32", "float64", "float16", "int64", "int32", "int8", "uint8", "bool"]
UNARY = """neg abs sign floor ceil round trunc sqrt rsqrt reciprocal exp log sin cos tan tanh erf sigmoid relu isnan
    isinf isfinite logical_not bitwise_not square"""
BINARY = """add sub mul div floor_divide remainder fmod pow minimum maximum clamp_min clamp_max eq ne lt le gt ge
    logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor isclose"""
REDUCTIONS = "sum mean prod amax amin argmax argmin any all logsumexp var std norm max min count_nonzero"
# Expressions of a tensor x with three axes. m is the library.
OTHERS = """
    x.softmax(1); x.log_softmax(-1); x.sort(stable=True); x.sort(dim=0, descending=True, stable=True); x.topk(2).values
    x.topk(1, 1, largest=False).values; x.topk(9); x.argsort(dim=1, stable=True); x.flip(0, 2); x.nonzero()
    m.cat([x, x], 1); m.cat([x, x[:1]], -1); m.stack([x, x], -1); m.where(x > 1, x, 0); m.where(x > 1); x[x > 1]
    x.gather(1, m.zeros_like(x).long()[:, :, :2]); x.index_select(2, m.tensor([1, 1, 0])); x[:, [0, 1], [1, 0]]
    x.clamp(0, 2); x.clamp(min=0.5); x.clamp(3, 1); x.masked_fill(x > 1, 1); x.div(2, rounding_mode='floor')
    x.repeat(2, 1, 2, 1); x.tile((2,)); x.split(2, 2); x.split([1, 2], 1); x.chunk(3, -1); x.unbind(1); x.flatten(1)
    x.movedim((0, 1), (2, 0)); x.unflatten(2, (2, -1)); x.mT; x.squeeze(()); m.ones_like(x); x.new_full((2,), 1)
    x @ x.mT; x[0] @ x[0, 0]; x[0, :, 0] @ x; x[0, 0] @ x[0, 0]; x.bmm(x.mT); x.sum(dtype=m.float64); x.bool(); x.half()
    x.clone(); x.contiguous(); x.double(); 2 ** x; x ** 2; x ** 0.5; x ** -1; 1 / x; 1 - x; x.sum((0, 2)); x.sum((0, 0))
"""
EXPRESSIONS = [part.strip() for line in OTHERS.strip().splitlines() for part in line.split(";")]

KNOWN = {
    # PyTorch does not look at the type of an empty tensor.
    **dict.fromkeys(["x.softmax(1)", "x.log_softmax(-1)"], r"(u?int\d+|bool) empty: raised"),
    **dict.fromkeys(["x @ x.mT", "x[0, :, 0] @ x", "x.bmm(x.mT)"], "bool empty: raised"),
    # It gives NaN for float32, as we do for both.
    "x ** 0.5": "float16 -inf",
    # Four axes that happen to be in its channels_last format stay so.
    "m.stack([a, b])": r"\(\(1, 2, 0\), \(1, 2, 0\)\): the strides",
}


def special(dtype):
    if dtype.startswith("float"):
        return np.array([np.nan, np.inf, -np.inf, 0, -0.0, 0.5, 1, -1, 1.5, 2.5, -2.5, 3, -7, 40], dtype)
    return np.array([0, 1, -1, 2, 3, -3, 7, -7, 20]).astype(dtype)


def samples(dtype):
    plain = np.random.default_rng(0).integers(-3, 6, (2, 3, 4)).astype(dtype)
    yield "plain", plain
    yield "empty", plain[:, :0]
    if dtype.startswith("float"):
        for value in (np.nan, np.inf, -np.inf):
            marked = plain.copy()
            marked[0, 1, 2] = marked[0, 1, 3] = marked[1, :, 0] = value
            yield str(value), marked


def types(device):
    return TYPES if device == "cpu" else ["float32", "int32"]


@pytest.mark.parametrize("device", BACKENDS)
@pytest.mark.parametrize("name", UNARY.split())
def test_unary(name, device):
    comparison = Comparison(device)
    for dtype in types(device):
        for x in (special(dtype), np.ones((2, 0), dtype), np.ones((), dtype)):
            comparison.run(f"{dtype}{x.shape}", lambda m, x: getattr(m, name)(x), x)
        if hasattr(torch.Tensor, f"{name}_") and hasattr(strida.Tensor, f"{name}_"):
            comparison.run(f"{dtype} in place", lambda m, x: getattr(x, f"{name}_")(), special(dtype))
    comparison.finish()


@pytest.mark.parametrize("device", BACKENDS)
@pytest.mark.parametrize("name", BINARY.split())
def test_binary(name, device):
    comparison = Comparison(device)
    for dtype in types(device):
        a = b = special(dtype)
        if name in ("floor_divide", "remainder", "fmod") and a.dtype.kind != "f":
            b = b[1:]  # PyTorch's CPU raises for a zero divisor, and its GPUs do not.
        for x, y in ((a[:, None], b), (a[:0, None], b), (a[:2], b[:3])):
            comparison.run(f"{dtype}{x.shape}", lambda m, x, y: getattr(m, name)(x, y), x, y)
    comparison.finish()


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("device", BACKENDS)
@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_reductions(name, device):
    comparison = Comparison(device)
    for dtype in types(device):
        for (kind, x), keywords in itertools.product(
            [*samples(dtype), ("scalar", np.ones((), dtype))], [{}, {"dim": 1}, {"dim": -1, "keepdim": True}]
        ):
            if (name, keywords) != ("logsumexp", {}) and not (name == "count_nonzero" and "keepdim" in keywords):
                comparison.run(f"{dtype} {kind} {keywords}", lambda m, x, k=keywords: getattr(x, name)(**k), x)
    comparison.finish()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_others(expression):
    comparison = Comparison("cpu")
    for dtype in TYPES:
        for kind, x in samples(dtype):
            comparison.run(f"{dtype} {kind}", eval(f"lambda m, x: {expression}"), x, strides=False)
    comparison.finish(KNOWN.get(expression))


@pytest.mark.parametrize(
    "expression",
    ["a + b", "a * b[0]", "a[:, :1] - b", "a[..., ::2].exp()", "a < 1", "m.where(a > 0, b, 1)", "a.long()", "a.clone()",
     "a[:, :1].expand(2, 3, 4) + 1", "a[:, ::2].clone()", "m.zeros_like(a)", "m.add(a, b, out=m.empty(0))", "a.add_(b)",
     "a.sum(1)", "a.softmax(1)", "m.stack([a, b])"],
)  # fmt: skip
def test_the_order_of_an_output_in_memory(expression):
    def laid_out(x, order):
        return x.permute(order).contiguous().permute(np.argsort(order).tolist())

    comparison, call = Comparison("cpu"), eval(f"lambda m, a, b: {expression}")
    _, x = next(samples("float32"))
    for orders in itertools.product(itertools.permutations(range(3)), repeat=2):
        comparison.run(orders, lambda m, x, y, o=orders: call(m, laid_out(x, o[0]), laid_out(y, o[1])), x, x + 1)
    comparison.finish(KNOWN.get(expression))


def test_exchange():
    theirs = torch.arange(6.0).view(2, 3)
    ours = strida.from_dlpack(theirs.T)
    ours.add_(1)
    back = torch.from_dlpack(ours)
    assert (back.data_ptr(), back.stride(), theirs[0].tolist()) == (theirs.data_ptr(), (1, 3), [1, 2, 3])
    assert ours[torch.tensor([1])].tolist() == [[2, 5]]
    assert ours.to(torch.device("cpu"), torch.int16).dtype == strida.int16
    assert strida.as_tensor(theirs).zero_().sum().item() == theirs.sum().item() == 0
    with pytest.raises(strida.InvalidArgumentError, match="cannot hold"):
        strida.from_dlpack(theirs.bfloat16())


@pytest.mark.large
def test_more_than_two_to_the_31_elements():
    rows, columns = 65539, 32771
    t = strida.empty(rows, columns, dtype=strida.uint8).fill_(1)
    t[-1].fill_(3)
    t[:, 5].add_(1)
    total = rows * columns + 2 * columns + rows
    assert t.numel() > 2**31
    assert t.t().sum().item() == total
    turned = t.t().contiguous().evaluate()
    del t
    assert turned[[0, 5, 5, -1], [0, 0, -1, -1]].tolist() == [1, 2, 4, 3]
    assert turned.sum().item() == total
    assert turned.sum(1)[4:7].tolist() == [rows + 2, 2 * rows + 2, rows + 2]
