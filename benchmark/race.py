"""Race Strida against the fastest of its peers on the CPU, in float32, with every output checked. Linux only."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import cases
import compare
import race_report
from compare import US, Result
from race_report import Heat, Race, Start
from worker import EngineError

PEERS = ["onnxruntime", "mnn", "ncnn", "openvino"]
FEWEST_RUNS = 2  # In a turn. Short turns let a slow spell of the machine hit every engine.
TARGET, UNTUNED_TARGET = 1.25, 1.2


def measure_starts(heat: Heat, models: Mapping[str, Path], arguments: argparse.Namespace) -> None:
    """Of us and the fastest peer. The race has just read their files, so those are in the page cache."""
    models = {engine: models[engine] for engine in (US, heat.fastest_peer) if engine in heat.result.engines}
    tries = [Result(heat.result.name) for _ in range(arguments.starts)]
    for result in tries:
        with compare.loaded(result, models, {}, heat.threads, arguments):
            pass
        for engine, failure in result.failures.items():
            heat.result.fail(engine, failure.kind, failure.detail)
    for engine in models:
        if figures := [result.engines[engine] for result in tries if engine in result.engines]:
            heat.starts[engine] = Start(
                statistics.median(each.first_result_seconds for each in figures),
                statistics.median_low(each.peak_bytes for each in figures),
                statistics.median_low(each.peak_over_imports_bytes for each in figures),
            )


def measure_arena(heat: Heat, model: Path, arguments: argparse.Namespace) -> None:
    """Of the plan that has the largest."""
    inputs = arguments.workloads / heat.result.name / "inputs.npz"
    command = [
        arguments.strida,
        "inspect",
        model,
        "--regions",
        "--json",
        "--inputs",
        inputs,
        f"--threads={heat.threads}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise EngineError(f"strida inspect ended with status {done.returncode}: {done.stderr}")
    sizes = [(plan["arena_bytes"], plan["live_bytes"]) for plan in json.loads(done.stdout)["plans"]]
    heat.arena_bytes, heat.live_bytes = max(sizes, default=(0, 0))


def run_heats(name: str, arguments: argparse.Namespace) -> list[Heat]:
    conversion, heats = Result(name), []
    with compare.converted(conversion, [US, *arguments.peers], arguments) as models:
        for threads in arguments.threads:
            heat = Heat(threads, Result(name, failures=dict(conversion.failures)))
            with compare.loaded(heat.result, models, {}, threads, arguments) as workers:
                compare.take_turns(heat.result, workers, arguments, FEWEST_RUNS)
            measure_starts(heat, models, arguments)
            if US in heat.result.engines:
                with heat.result.attempt(US):
                    measure_arena(heat, models[US], arguments)
            print(f"  {race_report.threads_label(threads)}: {race_report.brief(heat)}", file=sys.stderr)
            heats.append(heat)
    return heats


def to_json(race: Race) -> str:
    def workload(heat: Heat) -> dict[str, object]:
        return asdict(heat.result) | {
            "fastest_peer": heat.fastest_peer or None,
            "speed_up": heat.speed_up,
            "round_speed_ups": heat.round_speed_ups,
            "starts": {engine: asdict(start) for engine, start in heat.starts.items()},
            "arena_bytes": heat.arena_bytes,
            "live_bytes": heat.live_bytes,
        }

    races = [
        {
            "threads": threads,
            "geometric_mean": race_report.geometric_mean(heats),
            "worst": min((heat.speed_up for heat in heats if heat.speed_up), default=None),
            "workloads": [workload(heat) for heat in heats],
        }
        for threads, heats in race.by_threads().items()
    ]
    targets = {"geometric_mean": race.target, "worst": race_report.WORST_TARGET}
    return json.dumps(
        {"versions": race.versions, "processor": race.processor, "targets": targets, "races": races}, indent=2
    )


def check_holds_workloads(parser: argparse.ArgumentParser, folder: Path) -> None:
    """A mistaken folder must not be taken as a wish to export the networks into it. An empty one is such a wish."""
    needs = "a folder of folders, each with model.onnx, inputs.npz and expected.npz"
    advice = f"--workloads must be {needs}; to generate networks there, name them"
    if not folder.exists():
        parser.error(f"{folder} does not exist: {advice}")
    if cases.is_complete(folder):
        folder = folder.resolve()
        parser.error(f"{folder} is one workload; race it with `{folder.name} --workloads {folder.parent}`")
    entries = list(folder.glob("[!.]*"))
    if entries and not any(map(cases.is_complete, entries)):
        parser.error(f"{folder} has no complete workload: {advice}")


def is_strida(command: str) -> bool:
    try:
        done = subprocess.run([command, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and done.stdout.startswith(b"strida ")


def default_names(arguments: argparse.Namespace) -> list[str]:
    if arguments.untuned:
        return list(cases.UNTUNED)
    found = [case.name for case in sorted(arguments.workloads.glob("*")) if cases.is_complete(case)]
    own = [name for name in found if name not in cases.WORKLOADS]
    return own if own and arguments.workloads != cases.BUILD / "workloads" else list(cases.NETWORKS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="folders in --workloads (default: those that are your own, or else the 11 networks)")
    add("--workloads", type=Path, help="where they are kept (default: build/workloads)")
    add("--untuned", action="store_true", help=f"race the networks from timm: {', '.join(cases.UNTUNED)}")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="default: all")
    compare.add_race_flags(parser, rounds=11)
    add("--starts", type=int, default=3, help="fresh processes for the first result and memory (default: 3)")
    add("--time-limit", type=float, default=180, help="seconds for a peer to convert, and to run (default: 180)")
    add("--table", type=Path, default=cases.BUILD / "race.md", help="the Markdown file (default: build/race.md)")
    add("--chart", type=Path, default=cases.BUILD / "race.svg", help="the SVG file (default: build/race.svg)")
    add("--strida", default=os.environ.get("STRIDA_COMMAND", "strida"), help="the command (default: %(default)s)")
    add("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parser.parse_args()

    if arguments.workloads is None:
        arguments.workloads = cases.BUILD / "workloads"
    elif arguments.workloads.exists() and not arguments.workloads.is_dir():
        parser.error(f"{arguments.workloads} is a file, but --workloads must be a folder")
    elif not arguments.names and not arguments.untuned:
        check_holds_workloads(parser, arguments.workloads)
    arguments.names = arguments.names or default_names(arguments)
    for key in ("names", "peers", "threads"):
        setattr(arguments, key, list(dict.fromkeys(getattr(arguments, key))))
    known = (*cases.WORKLOADS, *cases.UNTUNED)
    for name in arguments.names:
        if name not in known and not cases.is_complete(arguments.workloads / name):
            parser.error(
                f"{arguments.workloads / name} needs model.onnx, inputs.npz and expected.npz; "
                f"the workloads that can be generated are {', '.join(known)}"
            )
    if min(*arguments.threads, arguments.rounds) < 1 or arguments.starts < 0:
        parser.error("--threads and --rounds must be at least 1, and --starts at least 0")
    if not (0 <= arguments.seconds < math.inf and 0 < arguments.time_limit < math.inf):
        parser.error("--seconds must be at least 0, --time-limit above 0, and both finite")
    advice = "run this as `./dev race`, or name it with --strida"
    if not shutil.which(arguments.strida):
        parser.error(f"cannot find the command {arguments.strida}; {advice}")
    if not is_strida(arguments.strida):
        parser.error(f"{arguments.strida} is not Strida's command; {advice}")
    cases.BUILD.mkdir(exist_ok=True)
    for path in (arguments.table, arguments.chart):
        if path.is_dir() or not path.parent.is_dir():
            parser.error(f"{path} must be a file in a folder that exists")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would only add threads and memory to each worker.
    versions = {engine: compare.ask_version(engine) for engine in [US, *arguments.peers]}
    cases.generate_missing(arguments.workloads, arguments.names)

    tuned = all(name in cases.NETWORKS for name in arguments.names)
    race = Race(versions, compare.processor(), TARGET if tuned else UNTUNED_TARGET)
    for name in cases.with_progress(arguments.names):
        race.heats += run_heats(name, arguments)

    table = race_report.markdown(race)
    print(to_json(race) if arguments.json else table, flush=True)
    write_whole(arguments.table, f"{table}\n")
    try:
        import race_chart  # Not at the top, where every worker would import matplotlib too.
    except ImportError as error:
        print(f"Wrote {arguments.table}, but no chart: {error}", file=sys.stderr)
    else:
        write_whole(arguments.chart, race_chart.svg(race))
        print(f"Wrote {arguments.table} and {arguments.chart}", file=sys.stderr)
    return int(any(US in heat.result.failures for heat in race.heats))


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main())
