"""Time Strida beside its peers on the workloads, with every output checked. Linux only."""

from __future__ import annotations

import argparse
import functools
import json
import os
import platform
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cases
import conversions
from engines import is_ours
from worker import EngineError, Figures, TimeLimitError, Trial, Worker

US = "strida"
PEERS = ["onnxruntime", "mnn"]
MIB = 1 << 20
FEWEST_RUNS = 5  # In a turn.


@dataclass
class Failure:
    kind: str
    detail: str


@dataclass
class Result:
    name: str
    engines: dict[str, Figures] = field(default_factory=dict)  # Those that have not failed.
    failures: dict[str, Failure] = field(default_factory=dict)

    def fail(self, engine: str, kind: str, detail: str) -> None:
        print(f"  {engine}: {detail}", file=sys.stderr)
        self.engines.pop(engine, None)
        self.failures[engine] = Failure(kind, detail)

    @contextmanager
    def attempt(self, engine: str) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            self.fail(engine, "out of time" if isinstance(error, TimeLimitError) else "failed", str(error))

    def has_ratio(self, peer: str, us: str = US) -> bool:
        return us in self.engines and peer in self.engines

    def ratios(self, peer: str, us: str = US) -> list[float]:
        """Our time over the peer's, round by round, so that a slow spell of the machine hits both sides."""
        rounds = zip(self.engines[us].round_seconds, self.engines[peer].round_seconds, strict=True)
        return [ours / theirs for ours, theirs in rounds]

    def ratio(self, peer: str, us: str = US) -> float:
        return statistics.median(self.ratios(peer, us))

    def seconds(self, engine: str) -> float:
        return statistics.median(self.engines[engine].round_seconds)

    def time_cell(self, engine: str) -> str:
        if engine in self.failures:
            return self.failures[engine].kind
        return f"{self.seconds(engine) * 1e3:.2f}"

    def ratio_cell(self, peer: str, as_speed_up: bool, us: str = US) -> str:
        if not self.has_ratio(peer, us):
            return ""
        return cases.spread([1 / value if as_speed_up else value for value in self.ratios(peer, us)])


@functools.cache
def ask_version(engine: str) -> str:
    with Worker(engine) as worker:
        try:
            return worker.call(Trial.version)
        except EngineError as error:
            if is_ours(engine):
                sys.exit(f"{engine}: {error}\nbenchmark/README.md says what to install.")
            return f"({error})"


def engines_for(name: str, arguments: argparse.Namespace) -> list[str]:
    default = PEERS if name in cases.GEOMETRY else ["onnxruntime"]
    return [US, *dict.fromkeys(arguments.peers or default)]


def seconds_allowed(engine: str, arguments: argparse.Namespace) -> float | None:
    return None if is_ours(engine) else float(arguments.time_limit + arguments.rounds * arguments.seconds)


@contextmanager
def converted(result: Result, engines: Iterable[str], arguments: argparse.Namespace) -> Iterator[dict[str, Path]]:
    """The file that each engine runs. Those that cannot convert the workload are noted in the result."""
    case, models = arguments.workloads / result.name, {}
    with tempfile.TemporaryDirectory(dir=cases.BUILD) as scratch:
        for engine in engines:
            with result.attempt(engine):
                if is_ours(engine):  # Our version does not change with each build.
                    models[engine] = conversions.convert(engine, case, Path(scratch), None)
                else:
                    limit = seconds_allowed(engine, arguments)
                    models[engine] = conversions.cached(engine, ask_version(engine), case, limit)
        yield models


def take_turns(result: Result, workers: Mapping[str, Worker], arguments: argparse.Namespace, fewest_runs: int) -> None:
    """Times the engines that have loaded the workload, and then checks their outputs."""
    for number in range(arguments.rounds):
        for engine, figures in list(result.engines.items())[:: -1 if number % 2 else 1]:
            with result.attempt(engine):
                figures.round_seconds.append(workers[engine].call(Trial.median_seconds, arguments.seconds, fewest_runs))
    for engine in list(result.engines):
        with result.attempt(engine):
            if problems := workers[engine].call(Trial.check, arguments.workloads / result.name):
                result.fail(engine, "disagrees", "; ".join(problems))


@contextmanager
def loaded(
    result: Result, models: Mapping[str, Path], devices: Mapping[str, str], threads: int, arguments: argparse.Namespace
) -> Iterator[dict[str, Worker]]:
    """A fresh process for each engine, with its model warmed up and its figures in the result."""
    with ExitStack() as stack:
        workers = {}
        for engine, model in models.items():
            with result.attempt(engine):
                worker = Worker(engine, seconds_allowed(engine, arguments), devices.get(engine, ""))
                workers[engine] = stack.enter_context(worker)
                result.engines[engine] = worker.call(Trial.load, model, arguments.workloads / result.name, threads)
        yield workers


def measure(name: str, engines: Mapping[str, str], arguments: argparse.Namespace) -> Result:
    """`engines` gives each one's device, or "" for the CPU."""
    result = Result(name)
    with (
        converted(result, engines, arguments) as models,
        loaded(result, models, engines, arguments.threads, arguments) as workers,
    ):
        take_turns(result, workers, arguments, FEWEST_RUNS)
    return result


def peers_in(results: list[Result]) -> list[str]:
    return [peer for peer in PEERS if any(peer in r.engines or peer in r.failures for r in results)]


def geometric_means(results: list[Result], peers: Sequence[str] = PEERS, us: str = US) -> dict[str, float]:
    """Over the workloads that each peer finished. Empty if we failed one, since a mean of the rest would flatter us."""
    if any(us in result.failures for result in results):
        return {}
    ratios = {peer: [result.ratio(peer, us) for result in results if result.has_ratio(peer, us)] for peer in peers}
    return {peer: statistics.geometric_mean(values) for peer, values in ratios.items() if values}


def cells(result: Result, peers: list[str], as_speed_up: bool) -> list[str]:
    def memory(engine: str) -> str:
        figures = result.engines.get(engine)
        return f"{figures.peak_bytes / MIB:.0f} ({figures.peak_over_imports_bytes / MIB:.0f})" if figures else ""

    ratios = [result.ratio_cell(peer, as_speed_up) for peer in peers]
    return [result.name, *map(result.time_cell, [US, *peers]), *ratios, *map(memory, [US, *peers])]


def print_family(title: str, results: list[Result], as_speed_up: bool) -> None:
    peers = peers_in(results)
    relation = "speed-up over" if as_speed_up else "time ÷"
    header = [title, *(f"{e} ms" for e in [US, *peers]), *(f"{relation} {p} (range)" for p in peers)]
    header += [f"{e} peak MiB (less imports)" for e in [US, *peers]]
    print(f"\n{cases.markdown_table(header, [cells(result, peers, as_speed_up) for result in results])}")
    for peer, mean in geometric_means(results).items():
        count = f"{sum(result.has_ratio(peer) for result in results)} of {len(results)} workloads"
        print(f"\nGeometric mean of our {relation} {peer}, on {count}: {1 / mean if as_speed_up else mean:.2f}")


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def print_markdown(results: list[Result], versions: dict[str, str], threads: int) -> None:
    print(f"{', '.join(' '.join(pair) for pair in versions.items())}; {threads} threads; {processor()}")
    if networks := [result for result in results if result.name in cases.NETWORKS]:
        print_family("Network", networks, as_speed_up=False)
    if geometry := [result for result in results if result.name in cases.GEOMETRY]:
        print_family("Geometry", geometry, as_speed_up=True)


def print_json(results: list[Result], versions: dict[str, str], threads: int) -> None:
    report = {
        "versions": versions,
        "processor": processor(),
        "threads": threads,
        "workloads": [asdict(r) | {"ratios": {p: r.ratio(p) for p in PEERS if r.has_ratio(p)}} for r in results],
        "networks_geometric_mean": geometric_means([r for r in results if r.name in cases.NETWORKS]),
        "geometry_geometric_mean": geometric_means([r for r in results if r.name in cases.GEOMETRY]),
    }
    print(json.dumps(report, indent=2))


def add_race_flags(parser: argparse.ArgumentParser, rounds: int) -> None:
    add = parser.add_argument
    add("--threads", nargs="+", type=int, default=[1, 2], help="a race for each count (default: 1 2)")
    add("--rounds", type=int, default=rounds, help=f"turns for each engine (default: {rounds})")
    add("--seconds", type=float, default=0.05, help="the length of a turn (default: 0.05)")


def check_race_flags(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    if min(*arguments.threads, arguments.rounds) < 1 or not 0 <= arguments.seconds < 3600:
        parser.error("--threads and --rounds must be at least 1, and --seconds from 0 to an hour")


def make_parser(description: str | None, time_limit: float) -> argparse.ArgumentParser:
    """With the arguments that `measure` reads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"workloads (default: all): {', '.join(cases.WORKLOADS)}")
    parser.add_argument("--workloads", type=Path, default=cases.BUILD / "workloads", help="where they are kept")
    parser.add_argument("--threads", type=int, default=2, help="for each engine (default: 2)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn (default: 0.5)")
    limit = f"seconds for a peer on a workload (default: {time_limit})"
    parser.add_argument("--time-limit", type=float, default=time_limit, help=limit)
    return parser


def parse_checked(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in cases.WORKLOADS]:
        parser.error(f"no workload is called {', '.join(unknown)}; choose from {', '.join(cases.WORKLOADS)}")
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return arguments


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__, time_limit=60)
    parser.add_argument("--peers", nargs="+", choices=PEERS, help="default: onnxruntime for networks, all for geometry")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parse_checked(parser)
    arguments.names = arguments.names or cases.WORKLOADS
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would only add threads and memory to each worker.
    engines = dict.fromkeys(engine for name in arguments.names for engine in engines_for(name, arguments))
    versions = {engine: ask_version(engine) for engine in engines}
    cases.BUILD.mkdir(exist_ok=True)
    cases.generate_missing(arguments.workloads, arguments.names)

    results = []
    for name in cases.with_progress(arguments.names):
        results.append(measure(name, dict.fromkeys(engines_for(name, arguments), ""), arguments))
    (print_json if arguments.json else print_markdown)(results, versions, arguments.threads)
    return int(any(US in result.failures for result in results))


if __name__ == "__main__":
    sys.exit(main())
