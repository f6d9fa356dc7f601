"""Times tensors beside NumPy and PyTorch. See README.md."""

import argparse
import functools
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import cases
import numpy as np
import tensor_cases
from tensor_cases import Case, arrays

time_turn = functools.partial(cases.time_turn, rest_seconds=0.002, seconds=0.004)


def compile_call(code: str, names: dict[str, Any], ending: str) -> Callable[[], Any]:
    *statements, result = code.split("; ")
    exec("def call(): " + "; ".join([*statements, f"return ({result}){ending}"]), names)
    call: Callable[[], Any] = names.pop("call")
    return call


def agrees(actual: np.ndarray, expected: np.ndarray) -> bool:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if expected.dtype.kind != "f":
        return bool(np.array_equal(actual, expected))
    return bool(np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max())


def measure(case: Case, libraries: dict[str, dict[str, Any]], rounds: int) -> bool:
    """Prints a row, and returns whether Strida's results agree with PyTorch's."""
    for names in libraries.values():
        names["w"][...] = names["z"]
    calls = {
        name: [
            compile_call(code, names, ".evaluate()" if name == "strida" else "")
            for code in (case.numpy if name == "numpy" else case.spellings)
        ]
        for name, names in libraries.items()
    }
    pairs = zip(calls["strida"], calls["torch"], strict=True)
    right = all(agrees(ours().numpy(), theirs().numpy()) for ours, theirs in pairs)
    best = {name: min(each, key=time_turn) if len(each) > 1 else each[0] for name, each in calls.items() if each}
    turns = [{name: time_turn(call) for name, call in best.items()} for _ in range(rounds)]
    medians = {name: statistics.median(turn[name] for turn in turns) for name in best}
    peer = min((name for name in best if name != "strida"), key=medians.__getitem__)
    ratios = [turn[peer] / turn["strida"] for turn in turns]
    ratio = statistics.median(ratios)
    times = " | ".join(f"{medians[name] * 1e6:.0f}" if name in medians else "" for name in libraries)
    note = "WRONG" if not right else "miss" if ratio < case.target else ""
    print(f"| `{case.name}` | {times} | {ratio:.2f} ({min(ratios):.2f}-{max(ratios):.2f}) | {note} |", flush=True)
    return right


def run(threads: int, filters: list[str], rounds: int) -> bool:
    import torch

    import strida

    libraries: dict[str, dict[str, Any]] = {}
    for module, copy in ((strida, strida.tensor), (np, np.array), (torch, torch.tensor)):
        libraries[module.__name__] = {"m": module} | {name: copy(array) for name, array in arrays().items()}
    strida.set_num_threads(threads)
    torch.set_num_threads(threads)
    print(f"\n| Threads: {threads} | Strida, µs | NumPy | PyTorch | Speed-up (range) | |\n|" + " --- |" * 6)
    chosen = [case for case in tensor_cases.cases() if not filters or any(part in case.name for part in filters)]
    results = [measure(case, libraries, rounds) for case in chosen]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run only the cases whose names contain one of these")
    parser.add_argument("--threads", type=int, help="by default, 1 and then 2")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    # The peers' libraries read their number of threads as they load, so each number gets a process.
    if options.threads and os.environ.get("OPENBLAS_NUM_THREADS") == str(options.threads):
        return 0 if run(options.threads, options.filters, options.rounds) else 1
    failed = False
    for threads in [str(options.threads)] if options.threads else ["1", "2"]:
        limits = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), threads)
        # Spinning threads would take cores from the next library. Large arrays stay in the heap, which spares the
        # peers a page fault for each 4 KiB of a result.
        limits |= {"GOMP_SPINCOUNT": "30000", "OPENBLAS_THREAD_TIMEOUT": "20"}
        limits |= dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 30))
        command = [sys.executable, __file__, "--threads", threads, "--rounds", str(options.rounds), "--"]
        failed |= subprocess.run([*command, *options.filters], env=os.environ | limits, check=False).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
