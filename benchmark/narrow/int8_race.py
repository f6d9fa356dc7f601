"""Calibrated networks beside our float32, and beside each peer's ways of running them at int8."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import cases
from compare import US, Result
from race_report import threads_label
from worker import Trial, Worker

from narrow import peers

NETWORKS = ("mobilenet_v2", "resnet50", "minilm")
PEERS = ("onnxruntime", "mnn", "litert")
FLOAT = "strida, float32"
TARGET = 1.2
# Seeded weights magnify rounding, to a third of the output. Beyond this, an engine has computed something else.
MAX_ERROR = 0.6


class Entry(NamedTuple):
    engine: str
    model: Path
    case: Path


def made_apart(make: Callable[..., Path], model: Path, target: Path, *more: object) -> Path:
    """A quantiser may crash, or leave threads behind. If it fails, its file is missing, and loading that says so."""
    if not target.exists():
        process = multiprocessing.get_context("spawn").Process(target=quietly, args=(make, model, target, *more))
        process.start()
        process.join()
    return target


def quietly(make: Callable[..., Path], *arguments: object) -> None:
    os.dup2(2, 1)
    make(*arguments)


def entries(name: str, folder: Path) -> dict[str, Entry]:
    import strida

    cases.generate_missing(cases.BUILD / "workloads", [name])
    case, own = cases.BUILD / "workloads" / name, folder / name
    model, sample = case / "model.onnx", cases.load(case / "inputs.npz")
    if not (own / "expected.npz").exists():
        script = cases.HERE / "workloads/int8_tflite.py"
        subprocess.run([sys.executable, script, folder, name], check=True, stdout=sys.stderr)
    strida.convert(model, own / "int8.strida", calibrate=[sample])
    strida.convert(model, own / "float.strida")
    found = {US: Entry(US, own / "int8.strida", case), FLOAT: Entry(US, own / "float.strida", case)}

    def add(label: str, engine: str, make: Callable[..., Path], suffix: str, *more: object) -> None:
        target = own / f"{label.replace(', ', '-')}{suffix}"
        found[label] = Entry(engine, made_apart(make, model, target, *more), case)

    add("onnxruntime, QDQ", "onnxruntime", peers.ort_static, ".onnx", [sample], "QDQ")
    add("onnxruntime, QOperator", "onnxruntime", peers.ort_static, ".onnx", [sample], "QOperator")
    if name == "minilm":
        add("onnxruntime, dynamic", "onnxruntime", peers.ort_dynamic, ".onnx", False)
        add("onnxruntime, fused", "onnxruntime", peers.ort_dynamic, ".onnx", True)
    else:
        add("mnn, static", "mnn", peers.mnn_static, ".mnn", sample)
    add("mnn, dynamic", "mnn_low_memory", peers.mnn_weights, ".mnn")
    return found | {"litert": Entry("litert", own / "model.tflite", own)}


def take_turns(name: str, racers: Mapping[str, Entry], threads: int, arguments: argparse.Namespace) -> Result:
    result, workers = Result(name), {}
    with ExitStack() as stack:
        for label, entry in racers.items():
            with result.attempt(label):
                workers[label] = worker = stack.enter_context(Worker(entry.engine))
                result.engines[label] = worker.call(Trial.load, entry.model, entry.case, threads)
                if not (error := worker.call(Trial.error, entry.case)) <= MAX_ERROR:
                    result.fail(label, "disagrees", f"its error is {error:.0%}")
                print(f"  {name}, {label}: error {error:.1%}", file=sys.stderr)
        for number in range(arguments.rounds):
            for label, figures in list(result.engines.items())[:: -1 if number % 2 else 1]:
                figures.round_seconds.append(workers[label].call(Trial.median_seconds, arguments.seconds, 2))
    if US not in result.engines:
        sys.exit(f"Strida failed on {name}")
    return result


def fastest(result: Result, *engines: str) -> str:
    return min((label for label in result.engines if label.startswith(engines)), key=result.seconds, default="")


def table(results: list[Result], threads: int) -> str:
    def time_cell(result: Result, peer: str) -> str:
        label = fastest(result, peer)
        return f"{result.time_cell(label)}{label.removeprefix(peer)}" if label else "failed"

    rows = [
        [
            r.name,
            r.time_cell(US),
            r.time_cell(FLOAT),
            *(time_cell(r, peer) for peer in PEERS),
            r.ratio_cell(fastest(r, *PEERS), as_speed_up=True),
        ]
        for r in results
    ]
    header = [
        f"int8, {threads_label(threads)}",
        "strida ms",
        "Our float32",
        *PEERS,
        "Speed-up over the fastest (range)",
    ]
    mean = statistics.geometric_mean(1 / result.ratio(fastest(result, *PEERS)) for result in results)
    return f"{cases.markdown_table(header, rows)}\n\nThe geometric mean is {mean:.2f} (target: {TARGET})."


def report(arguments: argparse.Namespace) -> str:
    racers = {name: entries(name, arguments.folder) for name in NETWORKS}
    return "\n\n".join(
        table([take_turns(name, racers[name], threads, arguments) for name in NETWORKS], threads)
        for threads in arguments.threads
    )
