"""Check published models, the examples and the workloads against ONNX Runtime, or time the published models."""

from __future__ import annotations

import argparse
import fnmatch
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cases
from engines import Strida
from published import catalogue, example_checks, kokoro, scenarios, sources, timing

SCENARIOS: dict[str, Callable[[], list[str]]] = {
    "Kokoro-82M-whole": kokoro.check_whole,
    "silero-vad-stream": scenarios.stream_speech,
    **{f"detr-pictures-{exporter}": partial(scenarios.detect_objects, exporter) for exporter in sources.EXPORTERS},
    **{f"example-{check.__name__.replace('_', '-')}": check for check in example_checks.CHECKS},
}


def check_command(command: str, model: Path, folders: list[Path]) -> list[str]:
    with tempfile.TemporaryDirectory(dir=cases.BUILD) as scratch:
        converted = f"{scratch}/model.strida"
        for step in (["convert", str(model), "-o", converted], *(["verify", converted, str(f)] for f in folders)):
            done = subprocess.run([command, *step], capture_output=True, text=True, check=False)
            if done.returncode:
                return [f"strida {step[0]} ended with status {done.returncode}: {(done.stdout + done.stderr).strip()}"]
    return []


def check_python(model: Path, folders: list[Path]) -> list[str]:
    run, problems = Strida().load(model, threads=0), []
    for case in folders * 2:  # The second time round, the plans come from the cache.
        found = cases.disagreements(run(cases.load(case / "inputs.npz")), cases.load(case / "expected.npz"))
        problems += [f"Python, {case.name}: {problem}" for problem in found]
    return problems


def check(name: str, arguments: argparse.Namespace) -> list[str]:
    if name in SCENARIOS:
        return SCENARIOS[name]()
    if name in catalogue.RECIPES:
        model, folders = catalogue.record(name)
    else:
        cases.generate_missing(arguments.workloads, [name])
        model, folders = arguments.workloads / name / "model.onnx", [arguments.workloads / name]
    # The command goes first, so that a crash ends only that process.
    return check_command(arguments.strida, model, folders) or check_python(model, folders)


def check_all(arguments: argparse.Namespace) -> bool:
    verdicts: Counter[str] = Counter()
    for name in arguments.names:
        try:
            notes = check(name, arguments)
            verdict = "FAIL" if notes else "ok"
        except sources.UnavailableError as error:
            verdict, notes = "skip", [str(error)]
        except Exception as error:  # The engines and the exporters each raise types of their own.
            verdict, notes = "FAIL", [f"{type(error).__name__}: {error}"]
        print(f"{verdict:4} {name}", *notes, sep="\n     ", flush=True)
        verdicts[verdict] += 1
    print(f"{verdicts['ok']} passed, {verdicts['FAIL']} failed, {verdicts['skip']} skipped")
    return verdicts["ok"] > 0 and not verdicts["FAIL"]


def parse_arguments() -> argparse.Namespace:
    command = os.environ.get("STRIDA_COMMAND") or shutil.which(cases.BUILD / "release" / "strida") or "strida"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="names, or patterns such as 'whisper*' (default: all)")
    add("--list", action="store_true", help="print the names, and run nothing")
    add("--workloads", type=Path, default=cases.BUILD / "workloads", help="where they are kept")
    add("--strida", default=command, help="the command (default: %(default)s)")
    add("--time", action="store_true", help="time the published models beside ONNX Runtime, and print a table")
    add = parser.add_argument_group("with --time").add_argument
    add("--threads", type=int, default=2, help="for each engine (default: 2)")
    add("--rounds", type=int, default=7, help="turns for each engine (default: 7)")
    add("--seconds", type=float, default=0.2, help="the length of a turn (default: 0.2)")
    add("--time-limit", type=float, default=600, help="seconds for ONNX Runtime on a row (default: 600)")
    add("--both-shapes", action="store_true", help="also time each model's second shape")
    arguments = parser.parse_args()

    known = [*catalogue.RECIPES] if arguments.time else [*catalogue.RECIPES, *SCENARIOS, *cases.WORKLOADS]
    matches = {pattern: fnmatch.filter(known, pattern) for pattern in arguments.names or ["*"]}
    if unknown := [pattern for pattern, names in matches.items() if not names]:
        parser.error(f"nothing is called {', '.join(unknown)}; choose from {', '.join(known)}")
    arguments.names = list(dict.fromkeys(name for names in matches.values() for name in names))
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not (0 <= arguments.seconds < math.inf and 0 < arguments.time_limit < math.inf):
        parser.error("--seconds must be at least 0, --time-limit above 0, and both finite")
    if not (arguments.list or arguments.time or shutil.which(arguments.strida)):
        parser.error(f"cannot find the command {arguments.strida}; build it, or name it with --strida")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print(*arguments.names, sep="\n")
        return 0
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would only add threads to each worker.
    cases.BUILD.mkdir(exist_ok=True)
    return int(not (timing.print_table(arguments.names, arguments) if arguments.time else check_all(arguments)))


if __name__ == "__main__":
    sys.exit(main())
