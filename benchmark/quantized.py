"""What fp16, int8 and int4 cost in accuracy, and gain in size and speed, beside the peers. Linux only."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

import cases
import compare
from narrow import accuracy, halves, int8_race, language

PARTS = {
    "sentences": accuracy.sentences,
    "pictures": accuracy.pictures,
    "race": int8_race.report,
    "language": language.report,
    "halves": halves.report,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"default: {', '.join(PARTS)}")
    compare.add_race_flags(parser, rounds=11)
    add("--llama", type=Path, help="the folder of llama.cpp's programs (default: where llama-bench is on the PATH)")
    add("--arm64", type=Path, default=cases.BUILD / "arm64/strida", help="the command, as ./dev arm64 builds it")
    add("--strida", default=os.environ.get("STRIDA_COMMAND", "strida"), help="the command (default: %(default)s)")
    arguments = parser.parse_args(namespace=argparse.Namespace(folder=cases.BUILD / "quantized"))
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; see --help")
    compare.check_race_flags(parser, arguments)
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(f"strida {compare.ask_version(compare.US)}; {compare.processor()}")
    for part in arguments.parts or PARTS:
        print(f"\n{PARTS[part](arguments)}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
