"""One engine in a process of its own, which is stopped between requests so that its threads cannot spin."""

from __future__ import annotations

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import cases
from engines import ENGINES

P = ParamSpec("P")
R = TypeVar("R")

WARM_UP_RUNS = 3


class EngineError(Exception):
    pass


class TimeLimitError(EngineError):
    pass


@dataclass
class Figures:
    peak_bytes: int
    peak_over_imports_bytes: int
    first_result_seconds: float  # From opening the converted file.
    round_seconds: list[float] = field(default_factory=list)


def memory_bytes(label: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{label}:"))


class Trial:
    """What happens inside the process."""

    def __init__(self, engine: str, device: str) -> None:
        self.engine = ENGINES[engine](device)
        self.baseline_bytes = memory_bytes("VmRSS")

    def version(self) -> str:
        return self.engine.version()

    def convert(self, model: Path, scratch: Path) -> Path:
        return self.engine.convert(model, scratch)

    def load(self, model: Path, case: Path, threads: int) -> Figures:
        """Loads and warms up."""
        self.inputs = cases.load(case / "inputs.npz")
        start = time.perf_counter()
        self.run = self.engine.load(model, threads)
        self.run(self.inputs)
        first_result_seconds = time.perf_counter() - start
        for _ in range(WARM_UP_RUNS - 1):
            self.run(self.inputs)
        peak = memory_bytes("VmHWM")
        return Figures(peak, peak - self.baseline_bytes, first_result_seconds)

    def check(self, case: Path) -> list[str]:
        return cases.disagreements(self.run(self.inputs), cases.load(case / "expected.npz"))

    def error(self, case: Path) -> float:
        got = self.run(self.inputs)
        return max(cases.relative_error(got[name], value) for name, value in cases.load(case / "expected.npz").items())

    def median_seconds(self, duration: float, fewest_runs: int) -> float:
        self.run(self.inputs)  # The other engine has had the caches.
        times: list[float] = []
        deadline = time.perf_counter() + duration
        while len(times) < fewest_runs or time.perf_counter() < deadline:
            start = time.perf_counter()
            self.run(self.inputs)
            times.append(time.perf_counter() - start)
        return statistics.median(times)


def serve(engine: str, device: str, pipe: Connection) -> None:
    os.dup2(2, 1)  # Some engines print, and standard output is for the results.
    trial: Trial | None = None
    while True:
        method, args, kwargs = pipe.recv()
        try:
            trial = trial or Trial(engine, device)
            pipe.send((method(trial, *args, **kwargs), None))
        except Exception as error:  # Each engine raises types of its own.
            pipe.send((None, f"{type(error).__name__}: {error}"))


class Worker:
    def __init__(self, engine: str, seconds_left: float | None = None, device: str = "") -> None:
        """All calls together may take seconds_left, if that is given."""
        self.seconds_left = seconds_left
        # A fork would inherit our memory, and the figures with it.
        context = multiprocessing.get_context("spawn")
        self.engine = engine
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(engine, device, theirs))
        self.process.start()
        theirs.close()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.process.kill()
        self.process.join()

    def call(self, method: Callable[Concatenate[Trial, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Runs a method of Trial in the process."""
        assert self.process.pid is not None
        result: R
        try:
            os.kill(self.process.pid, signal.SIGCONT)
            self.pipe.send((method, args, kwargs))
            self._await_reply()
            result, error = self.pipe.recv()
            os.kill(self.process.pid, signal.SIGSTOP)
        except (EOFError, OSError):
            self.process.join()
            raise EngineError(f"ended with status {self.process.exitcode}") from None
        if error:
            raise EngineError(error)
        return result

    def _await_reply(self) -> None:
        if self.seconds_left is None:
            return
        start = time.monotonic()
        if not self.pipe.poll(max(self.seconds_left, 0)):
            self.process.kill()
            raise TimeLimitError("did not finish within --time-limit")
        self.seconds_left -= time.monotonic() - start
