"""strida.tensor and strida.TensorArray, against NumPy and Python's lists."""

import numpy as np
import pytest

import strida
from strida import TensorArray

TYPES = ["bool", "float16", "float32", "float64"] + [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def check(tensor, expected):
    assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_tensor_is_a_copy(dtype):
    for array in (X.astype(dtype), X.astype(dtype).T, np.ones((), dtype), np.ones((2, 0), dtype)):
        expected = array.copy()
        tensor = strida.tensor(array)
        array[...] = 0
        tensor.numpy()[...] = 0
        check(tensor, expected)


def test_foreign_layouts_and_types():
    check(strida.tensor(X.astype(">f4")), X)
    check(strida.tensor(np.broadcast_to(X, (2, 2, 3))), np.stack([X, X]))
    check(strida.tensor(np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1)), X.ravel())
    assert strida.tensor(np.array([0, 255], np.uint8).view(bool)).numpy().view(np.uint8).tolist() == [0, 1]
    for bad in ("text", None, [[1], [1, 2]], np.ones(1, complex)):
        with pytest.raises(strida.InvalidArgumentError):
            strida.tensor(bad)


class Edits:
    """Random operators on any version of an array. A version's list has None for an unset slot."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.dtype = TYPES[seed % len(TYPES)]
        self.shape = tuple(self.rng.choice([0, 1, 2, 2, 3, 3], self.rng.integers(4)).tolist())
        self.ragged = len(self.shape) > 0 and seed % 5 < 2
        self.axis = int(self.rng.integers(len(self.shape))) if self.shape else 0
        size = int(self.rng.integers(4))
        declared = self.sized(-1) if self.ragged else self.shape
        self.versions = [(TensorArray(self.dtype, size, declared), [None] * size)]

    def sized(self, size):
        return (*self.shape[: self.axis], int(size), *self.shape[self.axis + 1 :])

    def values(self, shape):
        return np.asarray(self.rng.integers(2 if self.dtype == "bool" else 100, size=shape)).astype(self.dtype)

    def element(self, *leading):
        return self.values(leading + (self.sized(self.rng.integers(4)) if self.ragged else self.shape))

    def expect(self, call, elements, join):
        """An unset slot of a ragged array has no shape, and unequal shapes cannot always be joined."""
        if self.ragged and any(element is None for element in elements):
            with pytest.raises(strida.InvalidArgumentError, match=r"unset|cannot be joined"):
                call()
            return
        try:
            expected = join([np.zeros(self.shape, self.dtype) if e is None else e for e in elements])
        except ValueError:
            with pytest.raises(strida.InvalidArgumentError, match="cannot be joined"):
                call()
        else:
            check(call(), expected)

    def look(self, array, items):
        assert array.size() == len(array) == len(items)
        if not items:
            return
        picks = self.rng.integers(-len(items), len(items), self.rng.integers(1, 4))
        self.expect(lambda: array.read(picks[0]), [items[picks[0]]], lambda elements: elements[0])
        self.expect(lambda: array.gather(picks), [items[i] for i in picks], np.stack)
        axis = int(self.rng.integers(-len(self.shape) - 1, len(self.shape) + 1))
        self.expect(lambda: array.concat(axis, new_axis=True), items, lambda elements: np.stack(elements, axis))
        if self.shape:
            self.expect(lambda: array.concat(self.axis), items, lambda elements: np.concatenate(elements, self.axis))

    def edit(self, array, items):
        n, items, kind = len(items), list(items), self.rng.integers(9)
        if kind < 2:
            index, element = int(self.rng.integers(-n, n + 1)), self.element()
            items.insert(index, element)
            return array.insert(index, strida.tensor(element)), items
        if kind < 5 and n > 0:
            index = int(self.rng.integers(-n, n))
            del items[index]
            return array.erase(index), items
        indices = self.rng.integers(-n, n + 2, 1 if kind < 7 else self.rng.integers(5))
        rows = self.element(len(indices))
        for row, index in enumerate(indices):
            position = index + n if index < 0 else index
            items += [None] * (position + 1 - len(items))
            items[position] = rows[row, ...]
        return array.write(indices[0], rows[0]) if kind < 7 else array.scatter(indices, rows), items

    def split(self):
        lengths = self.rng.integers(4, size=self.rng.integers(1, 6))
        whole = self.values(self.sized(lengths.sum()))
        if self.rng.integers(2):
            return TensorArray.split(whole, lengths, self.axis), np.split(whole, lengths.cumsum()[:-1], self.axis)
        pieces = [whole.take(range(at, min(at + 3, lengths.sum())), self.axis) for at in range(0, lengths.sum(), 3)]
        return TensorArray.split(whole, 3, self.axis - len(self.shape)), pieces

    def any_version(self):
        return int(self.rng.integers(len(self.versions)))

    def step(self):
        source = self.versions[self.any_version() if self.rng.random() < 0.2 else -1]
        self.versions.append(self.split() if self.ragged and self.rng.random() < 0.1 else self.edit(*source))
        self.look(*self.versions[-1])
        if self.rng.random() < 0.2:
            self.look(*self.versions[self.any_version()])
        if self.rng.random() < 0.6:
            del self.versions[self.any_version()]


@pytest.mark.parametrize("seed", range(60))
def test_random_edits_agree_with_a_list(seed):
    edits = Edits(seed)
    for _ in range(80):
        edits.step()
    for version in edits.versions:
        edits.look(*version)


def test_the_first_element_fixes_identical_shapes():
    start = TensorArray("float32", 2, identical_shapes=True)
    for array in (start.write(1, X), start.scatter([1], X[None]), start.insert(2, X)):
        check(array.read(0), np.zeros_like(X))
        check(array.gather([]), np.zeros((0, 2, 3), np.float32))
        with pytest.raises(strida.InvalidArgumentError, match=r"float32\[3, 2\].* shape \[2, 3\]"):
            array.write(0, X.T)
    check(start.write(0, X.T).read(1), np.zeros_like(X.T))


def test_a_list_of_one_length_is_a_list():
    assert [len(TensorArray.split(X, lengths, 1)) for lengths in (1, np.array(2), [3], strida.tensor([3]))] == [
        3, 2, 1, 1,
    ]  # fmt: skip
    with pytest.raises(strida.InvalidArgumentError, match=r"TensorArraySplit: split \[1\] does not add up"):
        TensorArray.split(X, [1], 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.read(2), "Read: position 2 .* 2 elements"),
        (lambda a: a.read(-(2**63)), "Read: position -9223372036854775808"),
        (lambda a: a.read(2**63), "Read: the index must be a 64-bit integer"),
        (lambda a: a.read(1.0), "Read: the index .* not 1.0"),
        (lambda a: a.read(1), "Read: slot 1 is unset"),
        (lambda a: a.concat(), "Concat: slot 1 is unset"),
        (lambda a: a.concat(2), "Concat: axis 2"),
        (lambda a: a.erase(-3), "Erase: position -3"),
        (lambda a: a.insert(3, X), "Insert: position 3"),
        (lambda a: a.insert(0, X.T), r"Insert: .*float32\[3, 2\].*\[-1, 3\]"),
        (lambda a: a.write(2, X), "Write: position 2"),
        (lambda a: a.write(0, X.astype(int)), r"Write: .*int64\[2, 3\].* of float32"),
        (lambda a: a.gather([0, 2]), "Gather: position 2"),
        (lambda a: a.gather(0), "Gather: the indices must be a list"),
        (lambda a: a.scatter([0, 2], np.stack([X, X])), "Scatter: position 2"),
        (lambda a: a.scatter([0], X), r"Scatter: there are 1 indices, so float32\[2, 3\]"),
        (lambda a: a.scatter([0, 1], X), r"Scatter: .*float32\[3\].*\[-1, 3\]"),
        (lambda a: TensorArray.split(X, 0), "Split: the chunk size must be positive, not 0"),
        (lambda a: TensorArray.split(X, [3, -1]), "Split: .* negative length"),
        (lambda a: TensorArray("float32").gather([]), "Gather: .* no shape"),
        (lambda a: TensorArray("float32").write(2**40, X), "Write: position 1099511627776"),
        (lambda a: TensorArray("float32", -1), "Create: the size is -1"),
        (lambda a: TensorArray("float32", 0, [-2]), r"Create: element_shape \[-2\]"),
        (lambda a: TensorArray("real"), "Create: 'real' is not an element type"),
    ],
)
def test_errors_name_the_operator_and_the_values(call, message):
    array = TensorArray("float32", 2, (-1, 3), dynamic_size=False).write(0, X)
    with pytest.raises(strida.InvalidArgumentError, match=f"^TensorArray{message}"):
        call(array)
    check(array.read(0), X)


def test_a_long_chain_of_versions():
    """Copying the list for each version would take a terabyte."""
    element = strida.tensor(np.int8(1))
    versions = [TensorArray("int8")]
    for size in range(100_000):
        versions.append(versions[-1].insert(size if size % 2 else 0, element))
    for size in (1, 50_000, 100_000):
        check(versions[size].concat(new_axis=True), np.ones(size, np.int8))
