"""Strida beside ONNX Runtime on the published models, with the turns and checks of compare.py."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import cases
import compare
import conversions
from compare import US, Result

from published import catalogue, sources

PEER = "onnxruntime"
FEWEST_RUNS = 2  # In a turn. The largest models take seconds for each.


def measure(name: str, arguments: argparse.Namespace) -> dict[str, Result]:
    """By the size of the inputs."""
    model, folders = catalogue.record(name)
    settings = argparse.Namespace(**vars(arguments) | {"workloads": model.parent})
    conversion, models, results = Result(name), {PEER: model}, {}
    with tempfile.TemporaryDirectory(dir=cases.BUILD) as scratch:
        with conversion.attempt(US):
            models[US] = conversions.convert(US, model.parent, Path(scratch), None)
        for case in folders if arguments.both_shapes else folders[:1]:
            result = results[(case / "size.txt").read_text()] = Result(case.name, failures=dict(conversion.failures))
            with compare.loaded(result, models, {}, arguments.threads, settings) as workers:
                compare.take_turns(result, workers, settings, FEWEST_RUNS)
    return results


def time_cell(result: Result, engine: str) -> str:
    if engine in result.failures:
        return result.time_cell(engine)
    milliseconds = result.seconds(engine) * 1e3
    return f"{milliseconds:.{3 if milliseconds < 1 else 2 if milliseconds < 100 else 0}f}"


def print_table(names: list[str], arguments: argparse.Namespace) -> bool:
    """Returns whether Strida got every model right."""
    versions = ", ".join(f"{engine} {compare.ask_version(engine)}" for engine in (US, PEER))
    rows, results = [], []
    for name in cases.with_progress(names):
        try:
            measured = measure(name, arguments)
        except sources.UnavailableError as error:
            print(f"  skipped: {error}", file=sys.stderr)
            rows.append([name, "", "unavailable", "unavailable", ""])
            continue
        for size, result in measured.items():
            speed_up = result.ratio_cell(PEER, as_speed_up=True)
            rows.append([name, size, time_cell(result, US), time_cell(result, PEER), speed_up])
            print(f"  {'; '.join(rows[-1][1:])}", file=sys.stderr)
            results.append(result)

    print(f"{versions}; --threads {arguments.threads}; {compare.processor()}\n")
    print(cases.markdown_table(["Model", "Input", "Strida ms", "ONNX Runtime ms", "Speed-up (range)"], rows))
    if mean := compare.geometric_means(results, [PEER]).get(PEER):
        ratios = [result.ratio(PEER) for result in results if result.has_ratio(PEER)]
        slower = f"Strida is slower in {sum(ratio > 1 for ratio in ratios)} of {len(ratios)} rows"
        print(f"\nThe geometric mean of the speed-ups is {1 / mean:.2f}. {slower}.")
    return bool(results) and not any(US in result.failures for result in results)
