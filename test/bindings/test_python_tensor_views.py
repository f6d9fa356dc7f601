"""Views, indexing and updates, against NumPy."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import strida

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

VIEWS = {
    "alias": (lambda t: t.alias(), lambda a: a),
    "view": (lambda t: t.view(-1, 6), lambda a: a.reshape(4, 6)),
    "reshape": (lambda t: strida.reshape(t, shape=(6, 4)), lambda a: a.reshape(6, 4)),
    "narrow": (lambda t: t.narrow(dim=-1, start=1, length=2), lambda a: a[..., 1:3]),
    "select": (lambda t: t.select(1, -1), lambda a: a[:, -1]),
    "slice": (lambda t: t[1:, None, ..., ::3], lambda a: a[1:, None, ..., ::3]),
    "permute": (lambda t: t.permute(dims=(2, 0, 1)), lambda a: a.transpose(2, 0, 1)),
    "transpose": (lambda t: t.transpose(0, -1), lambda a: a.swapaxes(0, -1)),
    "squeeze": (lambda t: t[:1, :1].squeeze(1), lambda a: a[:1, 0]),
    "unsqueeze": (lambda t: t.unsqueeze(-2), lambda a: a[:, :, None]),
    "expand": (lambda t: t[:, :1].expand(2, -1, 5, 4), lambda a: np.broadcast_to(a[:, :1], (2, 2, 5, 4))),
    "diagonal": (lambda t: t.diagonal(1, dim1=1, dim2=2), lambda a: a.diagonal(1, 1, 2)),
    "as_strided": (lambda t: t.as_strided((2, 2), (5, 2), storage_offset=3), lambda a: a.ravel()[[[3, 5], [8, 10]]]),
    "flatten": (lambda t: t.flatten(1), lambda a: a.reshape(2, 12)),
    "unflatten": (lambda t: t.unflatten(2, (-1, 2)), lambda a: a.reshape(2, 3, 2, 2)),
    "movedim": (lambda t: t.movedim(0, -1), lambda a: np.moveaxis(a, 0, -1)),
    "T": (lambda t: t.T, lambda a: a.T),
    "split": (lambda t: t.split(3, -1)[1], lambda a: a[..., 3:]),
    "chunk": (lambda t: t.chunk(2, 1)[0], lambda a: a[:, :2]),
    "unbind": (lambda t: t.unbind(2)[3], lambda a: a[..., 3]),
    "tensor position": (lambda t: t[strida.tensor(1)], lambda a: a[1]),
}

KEYS = [
    [1, 0, 1],
    ([], 1),
    (slice(None), np.array([[0], [2]]), [3, -1]),
    ([0, 1], slice(None), [1, 2]),
    (None, ..., [0, 3]),
    X > 20,
    (X[..., 0] > 4, slice(1, 3)),
    (X[..., 0] > 15, [1]),
    (slice(None), [True, False, True]),
    (np.int64(1), np.array(2)),
    True,
    False,
]


def check(tensor, expected):
    assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_copies_nothing_and_follows_its_base(name):
    take, take_from_array = VIEWS[name]
    base = strida.tensor(X)
    before = strida.stats()["bytes_copied"]
    view = take(base).evaluate()
    assert strida.stats()["bytes_copied"] == before
    check(view, take_from_array(X))
    base.mul_(2)
    del base
    check(view, take_from_array(X * 2))


def test_a_view_of_pending_work_copies_nothing():
    before = strida.stats()["bytes_copied"]
    view = strida.ones(2048).view(4, 512)
    assert (view.shape, view.stride(), strida.stats()["bytes_copied"]) == ((4, 512), (512, 1), before)


def test_copies_are_made_only_when_they_must_be():
    t = strida.tensor(X)
    assert t.contiguous() is t.to("cpu") is t.to(strida.float32) is t.float() is t.to(t) is t
    for make in (lambda: t.mT.reshape(-1), t.mT.contiguous, t.clone, lambda: strida.tensor(t), lambda: t.flip(0)):
        make().zero_()
    check(t, X)
    assert (t.mT.clone().stride(), t.mT.contiguous().stride()) == ((12, 1, 4), (12, 3, 1))
    assert (t[1, 1:].storage_offset(), t.size(-1), t.stride(0), t.mT.is_contiguous()) == (16, 4, 12, False)


def test_a_result_follows_its_inputs_order_in_memory():
    t = strida.tensor(X)
    assert (t.permute(2, 0, 1) + 1).stride() == (1, 12, 4)
    assert (t.as_strided((2, 3), (1, 1)) + 1).stride() == (1, 2)  # Of equal strides, the longer axis goes outside.


def test_each_bad_shape_has_its_own_message():
    t = strida.tensor(X)
    calls = [
        (lambda: t.view(-1, -1), "only one|more than one|two"),
        (lambda: t.view(-2, 12), "-2"),
        (lambda: t[:0].view(0, -1), "0|zero"),
        (lambda: t.view(5, 5), "24"),
        (lambda: t.view(*[1] * 16, 24), "16"),
        (lambda: t.mT.view(24), "strides"),
        (lambda: t.as_strided((5, 5), (5, 1)), "storage"),
    ]
    messages = set()
    for call, words in calls:
        with pytest.raises(strida.InvalidArgumentError, match=words) as caught:
            call()
        messages.add("".join(filter(str.isalpha, str(caught.value))))
    assert len(messages) == len(calls)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_advanced_indexing(key):
    t, expected = strida.tensor(X), X.copy()
    check(t[key], X[key])
    t[key] = -1
    t[key] += t[key] * 2
    expected[key] = -3
    check(t, expected)


def test_bad_keys():
    t = strida.tensor(X)
    for key in (2, (0, -4), (0, 0, 0, 0), (..., ...), 0.5, "a", 2**70, [0.5], [True]):
        with pytest.raises(IndexError) as caught:
            t[key].evaluate()
        assert isinstance(caught.value, strida.InvalidArgumentError)
    for step in (0, -1):
        with pytest.raises(strida.InvalidArgumentError, match="flip"):
            t[::step]


def test_updates_happen_in_order_and_spare_earlier_results():
    t = strida.tensor(X)
    earlier, row = t + 0, t[1]
    assert row.add_(1) is row
    t[:, 0] *= 2
    t[0, 1] = [9, 8, 7, 6]
    t[0, 2] = np.ones((1, 1, 4))
    expected = X.copy()
    expected[1] += 1
    expected[:, 0] *= 2
    expected[0, 1:] = [[9, 8, 7, 6], [1] * 4]
    check(row, expected[1])
    check(t, expected)
    check(earlier, X)


def test_overlap():
    t = strida.arange(6)
    t[1:] += t[:-1]
    assert t.tolist() == [0, 1, 3, 5, 7, 9]
    for target in (t[:1].expand(3), t.as_strided((2, 2), (1, 1))):
        with pytest.raises(strida.InvalidArgumentError, match="overlap"):
            target.add_(1)


def test_resize():
    t = strida.arange(6)
    view = t[:2]
    assert t.resize_(2, 4) is t
    t[0, 0] = 7
    assert (t.view(-1)[:6].tolist(), view.tolist()) == ([7, 1, 2, 3, 4, 5], [7, 1])
    t[...].resize_(0)
    assert t.shape == (2, 4)


def test_python_protocols():
    t = strida.tensor(X)
    assert (len(t), [row.shape for row in t], 23 in t, 24 in t) == (2, [(3, 4)] * 2, True, False)
    one = t[0, 0, 3]
    assert (bool(one), int(one), float(one), f"{one:.1f}", "abcd"[one.long()]) == (True, 3, 3.0, "3.0", "d")
    assert len({t, t, t.alias()}) == 2
    assert (t == None) is False  # noqa: E711
    assert repr(t[0, 0]) == "tensor([0., 1., 2., 3.], dtype=float32)"
    assert repr(strida.arange(5000)) == "tensor([   0,    1,    2, ..., 4997, 4998, 4999], shape=(5000,), dtype=int64)"
    for call in (lambda: len(one), lambda: list(one), lambda: "abcd"[one], lambda: t + "a", lambda: t.view(1.5)):
        with pytest.raises(TypeError):
            call()
    for call in (lambda: bool(t), t.item, strida.Tensor):
        with pytest.raises(strida.InvalidArgumentError):
            call()


def test_pickling_and_copying():
    t = strida.tensor(X).mT
    shallow, deep, pickled = copy.copy(t), copy.deepcopy(t), pickle.loads(pickle.dumps(t))
    t.zero_()
    check(shallow, np.zeros((2, 4, 3), np.float32))
    check(deep, X.swapaxes(1, 2))
    check(pickled, X.swapaxes(1, 2))
