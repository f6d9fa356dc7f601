"""Time Strida beside its peers on the workloads, with every output checked. Linux only."""

from __future__ import annotations

import argparse
import json
import os
import platform
import statistics
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cases
from engines import ENGINES
from worker import EngineError, Trial, Worker

US = "strida"
PEERS = [name for name in ENGINES if name != US]
MIB = 1 << 20


@dataclass
class Figures:
    peak_bytes: int
    peak_over_imports_bytes: int
    round_seconds: list[float] = field(default_factory=list)


@dataclass
class Result:
    name: str
    engines: dict[str, Figures] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def ratios(self, peer: str) -> list[float]:
        """Our time over the peer's, round by round, so that a slow spell of the machine hits both sides."""
        rounds = zip(self.engines[US].round_seconds, self.engines[peer].round_seconds, strict=True)
        return [ours / theirs for ours, theirs in rounds]

    def ratio(self, peer: str) -> float:
        return statistics.median(self.ratios(peer))


def ask_version(engine: str) -> str:
    with Worker(engine) as worker:
        return worker.call(Trial.version)


def measure(case: Path, threads: int, rounds: int, seconds: float) -> Result:
    result = Result(case.name)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=cases.BUILD)))
        workers = []
        for engine in ENGINES:
            with Worker(engine) as converter:  # Its memory is not the runtime's.
                model = converter.call(Trial.convert, case / "model.onnx", scratch)
            workers.append(stack.enter_context(Worker(engine)))
            result.engines[engine] = Figures(*workers[-1].call(Trial.load, model, case, threads))
        for _ in range(rounds):
            for worker in workers:
                result.engines[worker.engine].round_seconds.append(worker.call(Trial.median_seconds, seconds))
            workers.reverse()
        for worker in workers:
            result.problems += [f"{worker.engine}: {problem}" for problem in worker.call(Trial.check, case)]
    return result


def geometric_means(results: list[Result]) -> dict[str, float]:
    """Empty if a workload failed, since a mean of the rest would flatter us."""
    if not results or any(result.problems for result in results):
        return {}
    return {peer: statistics.geometric_mean(result.ratio(peer) for result in results) for peer in PEERS}


def cells(result: Result) -> list[str]:
    if result.problems:
        return [result.name, *["failed"] * (2 * len(ENGINES) + len(PEERS))]
    figures = result.engines.values()
    return [
        result.name,
        *(f"{statistics.median(f.round_seconds) * 1e3:.2f}" for f in figures),
        *(f"{result.ratio(p):.2f} ({min(result.ratios(p)):.2f} to {max(result.ratios(p)):.2f})" for p in PEERS),
        *(f"{f.peak_bytes / MIB:.0f} ({f.peak_over_imports_bytes / MIB:.0f})" for f in figures),
    ]


def table(title: str, results: list[Result]) -> str:
    header = [title, *(f"{e} ms" for e in ENGINES), *(f"÷ {p} (range)" for p in PEERS)]
    header += [f"{e} peak MiB (less imports)" for e in ENGINES]
    rows = [header, ["---", *["---:"] * (len(header) - 1)], *map(cells, results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def print_markdown(results: list[Result], versions: dict[str, str], threads: int) -> None:
    print(f"{', '.join(' '.join(pair) for pair in versions.items())}; {threads} threads; {processor()}")
    if networks := [result for result in results if result.name in cases.NETWORKS]:
        print(f"\n{table('Network', networks)}")
        for peer, mean in geometric_means(networks).items():
            print(f"\nGeometric mean of our time ÷ {peer}'s, over {len(networks)} networks: {mean:.2f}")
    if geometry := [result for result in results if result.name in cases.GEOMETRY]:
        print(f"\n{table('Geometry', geometry)}")


def print_json(results: list[Result], versions: dict[str, str], threads: int) -> None:
    report = {
        "versions": versions,
        "processor": processor(),
        "threads": threads,
        "workloads": [asdict(r) | {"ratios": {p: r.ratio(p) for p in PEERS if not r.problems}} for r in results],
        "networks_geometric_mean": geometric_means([r for r in results if r.name in cases.NETWORKS]),
    }
    print(json.dumps(report, indent=2))


def parse_arguments() -> argparse.Namespace:
    known = [*cases.NETWORKS, *cases.GEOMETRY]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, help=f"workloads (default: all): {', '.join(known)}")
    parser.add_argument("--workloads", type=Path, default=cases.BUILD / "workloads", help="where they are kept")
    parser.add_argument("--threads", type=int, default=2, help="for each engine (default: 2)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn (default: 0.5)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no workload is called {', '.join(unknown)}; choose from {', '.join(known)}")
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would only add threads and memory to each worker.
    try:
        versions = {engine: ask_version(engine) for engine in ENGINES}
    except EngineError as error:
        sys.exit(f"{error}\nbenchmark/README.md says what to install.")
    cases.BUILD.mkdir(exist_ok=True)
    cases.generate_missing(arguments.workloads, arguments.names)

    results = []
    for number, name in enumerate(arguments.names, 1):
        print(f"[{number}/{len(arguments.names)}] {name}", file=sys.stderr)
        try:
            results.append(measure(arguments.workloads / name, arguments.threads, arguments.rounds, arguments.seconds))
        except EngineError as error:
            results.append(Result(name, problems=[str(error)]))
        for problem in results[-1].problems:
            print(f"  FAILED: {problem}", file=sys.stderr)
    (print_json if arguments.json else print_markdown)(results, versions, arguments.threads)
    return int(any(result.problems for result in results))


if __name__ == "__main__":
    sys.exit(main())
