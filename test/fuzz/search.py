"""Runs the fuzzers, as many at a time as there are cores, and prints their runs, coverage and findings."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"
# The code that each is meant to cover.
TARGETS = {
    "graph": r"source/(geometry|plan|program|region|runtime)/",
    "onnx": r"source/convert/(onnx/|protobuf)",
    "tflite": r"source/convert/tflite/",
    "graphdef": r"source/convert/(graphdef|tf)/",
    "strida": r"source/graph/(read_model|file_header|checked_graph|foreign_file)",
    "variables": r"source/convert/graphdef/checkpoint",
    "npy": r"tools/data/(npy|zip_reader)",
    "onnx_data": r"tools/data/(onnx_data|model_files)",
    "picture": r"tools/data/picture_header",
    "cache": r"backends/gpu/cache_format",
}


def coverage(log, sources):
    """The edges that were reached, and all of them."""
    edges = re.findall(rf"COVERED_FUNC: hits: \d+ edges: (\d+)/(\d+) .* \S*{sources}\S*$", log, re.MULTILINE)
    return sum(int(edge[0]) for edge in edges), sum(int(edge[1]) for edge in edges)


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(seconds, process):
    """Returns its exit status. libFuzzer's own limit goes by the clock, so a busy machine would search less."""
    while process.poll() is None and processor_seconds(process) < seconds:
        time.sleep(1)
    process.send_signal(signal.SIGUSR1)
    return process.wait()


def search(target, seconds):
    """Returns a row of the table, and whether nothing was found."""
    corpus, findings, log = BUILD / "corpus" / target, BUILD / "findings", BUILD / f"{target}.log"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    options = {
        "max_len": seeds.MAX_BYTES,
        "timeout": 20,
        "entropic": 0,  # With so many edges, that schedule takes most of the time.
        "print_funcs": 0,
        "rss_limit_mb": 2048,
        "artifact_prefix": f"{findings}/{target}-",
        "print_final_stats": 1,
        "print_coverage": 1,
    }
    program = shutil.copy(BUILD / "test/fuzz/fuzz", BUILD / f"{target}.running")  # The tree may be built meanwhile.
    command = [program, f"--target={target}", *(f"-{k}={v}" for k, v in options.items())]
    settings = {"TMPDIR": "/dev/shm"} if os.access("/dev/shm", os.W_OK) else {}
    settings["ASAN_OPTIONS"] = "malloc_context_size=2:quarantine_size_mb=64"  # Replay a finding for its whole stacks.
    with log.open("w") as file:
        process = subprocess.Popen([*command, corpus, BUILD / "seeds" / target], stderr=file, env=os.environ | settings)
        status = run_for(seconds, process)
    program.unlink()
    text = log.read_text(errors="replace")
    if status != 0:
        return f"| {target} | **Failed: see {log.relative_to(ROOT)}** | | |", False
    runs, (reached, edges) = int(re.search(r"executed_units: (\d+)", text)[1]), coverage(text, TARGETS[target])
    return (
        f"| {target} | {runs:,} | {int(re.findall(r' cov: ([0-9]+)', text)[-1]):,} | {reached:,} of {edges:,} |",
        True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--minutes", type=float, default=20, help="of processor time for each (default: 20)")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    print("| Target | Runs | Edges reached | Of its own code |\n| --- | ---: | ---: | ---: |", flush=True)
    seconds, passed = max(1, round(60 * arguments.minutes)), True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for row, clean in pool.map(lambda target: search(target, seconds), arguments.targets or TARGETS):
            print(row, flush=True)
            passed = passed and clean
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
