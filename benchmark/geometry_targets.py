"""Measure loops, copies, new shapes and bound state against their targets, with every output checked. Linux only."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cases
import numpy as np
from cases import spread
from engines import OnnxRuntime
from numpy.typing import NDArray
from worker import memory_bytes

import strida

Rows = Iterator[list[str]]  # What, the figure and the target.

MIB = 1 << 20
TOKENS = 64


class DisagreementError(Exception):
    pass


def check(got: cases.Arrays, expected: cases.Arrays) -> None:
    if problems := cases.disagreements(got, expected):
        raise DisagreementError("; ".join(problems))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(first: Callable[[], object], second: Callable[[], object], rounds: int, runs: int) -> str:
    """The first's time over the second's. A turn is one run to warm the caches, and then the median of `runs`."""

    def turn(work: Callable[[], object]) -> float:
        work()
        return statistics.median(seconds(work) for _ in range(runs))

    times = [(turn(first), turn(second)) for _ in range(rounds)]
    medians = " ÷ ".join(f"{statistics.median(side) * 1e3:.2f}" for side in zip(*times, strict=True))
    return f"{spread([a / b for a, b in times])}; {medians} ms"


def open_session(case: Path, threads: int, state: dict[str, str] | None = None) -> strida.Session:
    return strida.Session(case / "model.onnx", threads=threads, state=state)


def append_input(steps: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((steps, 256), dtype=np.float32)


def append_states(x: NDArray[np.float32]) -> NDArray[np.float32]:
    states, state = np.empty_like(x), x[0]
    for step, row in enumerate(x):
        state = states[step] = np.tanh(state + row)
    return states


def append_memory(case: Path, threads: int, steps: int) -> tuple[int, int]:
    """The pool's bytes and the growth of the peak, for a process that has done nothing else."""
    session, x = open_session(case, threads), append_input(steps)
    before = memory_bytes("VmRSS")
    session.run({"x": x})
    return session.stats()["pool_bytes"], memory_bytes("VmHWM") - before


def appends(case: Path, threads: int, steps: int) -> Rows:
    x = append_input(steps)
    tenths = np.split(x, 10)
    long, short = open_session(case, threads), open_session(case, threads)
    for session, part in [(long, x), *((short, tenth) for tenth in tenths)]:
        check(session.run({"x": part}), {"states": append_states(part)})
    # Both sides keep all their outputs, so that both write as much fresh memory.
    ratio = in_turns(lambda: long.run({"x": x}), lambda: [short.run({"x": tenth}) for tenth in tenths], 7, 1)
    yield [f"{steps:,} appends ÷ ten runs of {steps // 10:,}", ratio, "≤ 1.3"]


def appends_memory(case: Path, threads: int) -> Rows:
    for steps in (1_000, 10_000, 100_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            pool, peak = process.submit(append_memory, case, threads, steps).result()
        yield [f"{steps:,} appends: pool and peak MiB", f"{pool / MIB:.1f} and {peak / MIB:.1f}", "linear"]


def beside_memcpy(case: Path, threads: int, target: float) -> Rows:
    session = open_session(case, threads)
    inputs, expected = cases.load(case / "inputs.npz"), cases.load(case / "expected.npz")
    ((name, source),) = expected.items()
    out = {name: np.zeros_like(source)}
    check(session.run(inputs, out=out), expected)
    ratio = in_turns(lambda: session.run(inputs, out=out), lambda: np.copyto(out[name], source), 9, 9)
    yield [f"{case.name} ÷ memcpy of its output", ratio, f"≤ {target}"]


def raster_share(case: Path, threads: int) -> Rows:
    def command(subcommand: str, *arguments: str | Path) -> bytes:
        program = os.environ.get("STRIDA_COMMAND", "strida")
        return subprocess.check_output([program, subcommand, case / "model.onnx", f"--threads={threads}", *arguments])

    command("verify", case)
    shares = []
    for _ in range(3):
        report = json.loads(command("bench", "--inputs", case / "inputs.npz", "--seconds=0.5", "--profile", "--json"))
        steps = report["models"][0]["profile"]
        shares.append(sum(s["seconds"] for s in steps if s["primitive"] == "raster") / sum(s["seconds"] for s in steps))
    yield [f"{case.name}: % of time that only moves data", spread(shares, 100), "< 3"]


def new_lengths(case: Path, threads: int) -> Rows:
    session, inputs = open_session(case, threads), cases.load(case / "inputs.npz")
    session.run(inputs)
    outputs, added = [], []

    def run(cut: cases.Arrays) -> None:
        outputs.append((cut, session.run(cut)))

    for length in (17, 96, 33, 120, 50, 9, 77, 64, 111):
        work = partial(run, {name: value[:, :length].copy() for name, value in inputs.items()})
        added.append(seconds(work) - statistics.median(seconds(work) for _ in range(3)))
    peer = OnnxRuntime().load(case / "model.onnx", threads)
    for cut, got in outputs:
        check(got, peer(cut))
    yield [f"{case.name}: ms that a new length adds", spread(added, 1e3), "< 2"]


def bound_state(case: Path, threads: int) -> Rows:
    inputs = cases.load(case / "inputs.npz")
    state = {name: name.replace("past", "present") for name in inputs if name.startswith("past_")}
    session, peer = open_session(case, threads, state), OnnxRuntime().load(case / "model.onnx", threads)
    expected = peer(inputs)
    check(session.run(inputs), {"logits": expected["logits"]})
    ours, theirs = [], []
    stats: list[dict[str, Any]] = []
    for number in range(1, TOKENS + 1):
        step = {"token": expected["logits"].argmax(-1).reshape(1, 1), "position": inputs["position"] + number}
        start = time.perf_counter()
        expected = peer(step | {past: expected[present] for past, present in state.items()})
        middle = time.perf_counter()
        got = session.run(step)
        ours.append(time.perf_counter() - middle)
        theirs.append(middle - start)
        stats.append(session.stats())
        check(got, {"logits": expected["logits"]})
    check({past: session.state(past) for past in state}, {past: expected[present] for past, present in state.items()})
    what = f"{case.name}, {TOKENS} tokens with bound state"
    yield [f"{what}: plans after the first", str(sum(s["plans_built"] for s in stats)), "≤ 2"]
    yield [f"{what}: KiB copied for each", spread([s["bytes_copied"] for s in stats], 1 / 1024), "not the past"]
    yield [f"{what}: ms for each", f"{spread(ours, 1e3)}; ONNX Runtime {spread(theirs, 1e3)}", ""]


MEASUREMENTS: list[tuple[str, Callable[[Path, int], Rows]]] = [
    ("append_1k", partial(appends, steps=10_000)),
    ("append_1k", partial(appends, steps=100_000)),
    ("append_1k", appends_memory),
    ("chain", partial(beside_memcpy, target=1.5)),
    ("permute", partial(beside_memcpy, target=2)),
    ("shufflenet_v2_x1_0", raster_share),
    ("detector", raster_share),
    ("swin_t", raster_share),
    ("minilm", new_lengths),
    ("decoder_step", bound_state),
]


def parse_arguments() -> argparse.Namespace:
    known = list(dict(MEASUREMENTS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, help=f"workloads (default: all): {', '.join(known)}")
    parser.add_argument("--workloads", type=Path, default=cases.BUILD / "workloads", help="where they are kept")
    parser.add_argument("--threads", type=int, default=1, help="default: 1")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"nothing is measured on {', '.join(unknown)}; choose from {', '.join(known)}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cases.generate_missing(arguments.workloads, arguments.names)
    rows: list[list[str]] = []
    failed = False
    for name, measure in MEASUREMENTS:
        if name not in arguments.names:
            continue
        print(name, file=sys.stderr)
        try:
            rows += measure(arguments.workloads / name, arguments.threads)
        except (DisagreementError, strida.Error, subprocess.CalledProcessError, OSError) as error:
            print(f"  FAILED: {error}", file=sys.stderr)
            rows.append([name, "failed", ""])
            failed = True
    print(cases.markdown_table([f"With --threads {arguments.threads}", "Median (range)", "Target"], rows))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
