"""Runs one session many times over changing shapes, checks its outputs, and fails unless its memory stays flat.

The model has a convolution, attention over a bound cache, a loop that collects a sequence, and a result whose size the
data decide. There are far more shapes than a session keeps plans for. Now and then a run fails, or another
session comes and goes.
"""

import argparse
import ctypes
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime

import strida

MODEL = """<ir_version: 9, opset_import: ["": 18]>
g (float[1, 3, H, W] image, int64[K] picks, int64 passes, float[P, 8] past)
        => (float[?, 8] attended, float[?, ?, 8] collected, int64[2, ?] positive, float[?, 8] present)
        <int64[2] flat = {8, -1}, float zero = {0}, int64[1] start = {-48}, int64[1] end = {9999}> {
    convolved = Conv<pads = [1, 1, 1, 1]>(image, filters)
    active = Tanh(convolved)
    pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(active)
    channels = Reshape(pooled, flat)
    tokens = Transpose(channels)
    picked = Gather(tokens, picks)
    queries = MatMul(picked, weights)
    all = Concat<axis = 0>(past, picked)
    present = Slice(all, start, end)
    keys = Transpose(present)
    scores = MatMul(queries, keys)
    shares = Softmax(scores)
    attended = MatMul(shares, present)
    empty = SequenceEmpty<dtype = 1>()
    last, list = Loop(passes, "", queries, empty) <body = body (int64 i, bool go, float[?, 8] x, seq(float[?, 8]) xs)
            => (bool again, float[?, 8] y, seq(float[?, 8]) ys) {
        again = Identity(go)
        y = Sin(x)
        ys = SequenceInsert(xs, y) }>
    collected = ConcatFromSequence<axis = 0, new_axis = 1>(list)
    corner = Flatten<axis = 3>(image)
    above = Greater(corner, zero)
    positive = NonZero(above) }"""

CHECK_EVERY = 50
# Of the heap: what the second half of the runs may peak above the first. A leak of 32 bytes a run is more in 100,000.
ALLOWED_GROWTH = 1 << 20


class Mallinfo(ctypes.Structure):
    NAMES = ("arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "fordblks", "keepcost")
    _fields_ = [(name, ctypes.c_size_t) for name in NAMES]


def heap_bytes():
    """What is allocated and not freed."""
    library = ctypes.CDLL(None)
    if hasattr(library, "__sanitizer_get_current_allocated_bytes"):
        count = library["__sanitizer_get_current_allocated_bytes"]
        count.restype = ctypes.c_size_t
        return count()
    library.mallinfo2.restype = Mallinfo
    info = library.mallinfo2()
    return info.uordblks + info.hblkhd


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def make_model(random):
    model = onnx.parser.parse_model(MODEL)
    for name, shape in (("filters", (8, 3, 3, 3)), ("weights", (8, 8))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, "f4") / 4, name))
    return model


def make_inputs(random):
    height, width = random.integers(4, 40, 2)
    return {
        "image": random.standard_normal((1, 3, height, width), "f4"),
        "picks": random.integers(0, 4, random.integers(1, 7)),
        "passes": np.array(random.integers(1, 12)),
    }


def soak(backend, runs, after_each=lambda: None):
    """Returns samples of the heap, the resident memory and the session's own memory, in bytes, and the plans built."""
    random = np.random.default_rng(0)
    model = make_model(random)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/model.onnx")
        opened = strida.Model(f"{folder}/model.onnx")
    session = strida.Session(opened, backend, threads=2, state={"past": "present"})
    session.run({**make_inputs(random), "past": np.ones((1, 8), "f4")})

    samples, plans = np.zeros((runs // CHECK_EVERY, 3), np.int64), 0
    for run in range(1, runs + 1):
        inputs = make_inputs(random)
        if run % 97 == 0:
            with np.testing.assert_raises(strida.InvalidArgumentError):
                session.run({**inputs, "picks": np.array([9999])})
        if run % 499 == 0:
            strida.Session(opened, backend, threads=2).run({**inputs, "past": session.state("past")})
        past = session.state("past") if run % CHECK_EVERY == 0 else None
        outputs, stats = session.run(inputs), session.stats()
        plans += stats["plans_built"]
        after_each()
        if past is None:
            continue
        for name, expected in zip(outputs, peer.run(list(outputs), {**inputs, "past": past}), strict=True):
            np.testing.assert_allclose(outputs[name], expected, rtol=0, atol=1e-4, err_msg=f"{name} of run {run}")
        own = sum(stats[f"{part}_bytes"] for part in ("arena", "pool", "packed_weight", "scratch"))
        samples[run // CHECK_EVERY - 1] = heap_bytes(), resident_bytes(), own
    return samples, plans


def growth(samples):
    """For each column, how far the second half peaks above the first."""
    return samples[len(samples) // 2 :].max(0) - samples[: len(samples) // 2].max(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("runs", type=int)
    arguments = parser.parse_args()
    if arguments.runs < 10 * CHECK_EVERY:
        parser.error(f"it takes at least {10 * CHECK_EVERY} runs")
    samples, plans = soak(arguments.backend, arguments.runs)
    print(f"{arguments.backend}: {arguments.runs} runs built {plans} plans. The peak in KiB of each tenth:")
    for name, column, grown in zip(("heap", "resident", "session"), samples.T, growth(samples), strict=True):
        print(f"  {name:9}", *(part.max() >> 10 for part in np.array_split(column, 10)), f"(growth {grown >> 10})")
    return int(growth(samples)[[0, 2]].max() > ALLOWED_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
