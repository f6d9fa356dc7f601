"""Runs clang-tidy on the files whose inputs have changed since they last passed. `./dev lint` calls this.

A pass leaves an empty stamp in the user's cache folder, named by a hash of all that decides the verdict. Paths in the
hash are relative to the checkout, so clones share their stamps.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "strida" / "clang-tidy"

GCC_ONLY_FLAGS = re.compile(r" -f(no-gnu-unique|reorder-blocks-algorithm=\w+)")  # Clang fails on them.

Compilation = dict[str, str]  # An entry of compile_commands.json.


def files_read(compilation: Compilation) -> list[Path]:
    """The source file and every header that it includes."""
    words = shlex.split(compilation["command"])
    output = words.index("-o")
    words[output : output + 2] = ["-M"]
    rule = subprocess.check_output(words, cwd=compilation["directory"], text=True)
    return [Path(compilation["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]


def stamp_for(settings: str, compilations: list[Compilation], inputs: list[Path]) -> Path:
    lines = [settings, *(compilation["command"] for compilation in compilations)]
    lines += [f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in inputs]
    return STAMPS / hashlib.sha256("\n".join(lines).replace(str(ROOT), ".").encode()).hexdigest()


def run_tidy(build: Path, file: Path) -> bool:
    command = ["clang-tidy", "-p", str(build), "--quiet", "--warnings-as-errors=*", str(file)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout), end="", flush=True)
    return result.returncode == 0


def check(build: Path, file: Path, compilations: list[Compilation], settings: str) -> str:
    """Returns "unchanged", "passed" or "failed"."""
    try:
        inputs = [path for compilation in compilations for path in files_read(compilation)]
    except subprocess.CalledProcessError:
        return "failed"  # The compiler has said why.
    inputs += [config for folder in file.parents if (config := folder / ".clang-tidy").exists()]
    stamp = stamp_for(settings, compilations, inputs)
    if stamp.exists():
        return "unchanged"
    if not run_tidy(build, file):
        return "failed"
    # A file that the build lacks has unknown inputs, and one that was edited meanwhile has not been checked.
    if compilations and stamp == stamp_for(settings, compilations, inputs):
        STAMPS.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    commands = GCC_ONLY_FLAGS.sub("", (arguments.build / "compile_commands.json").read_text())
    database = json.loads(commands)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    settings = re.sub(r"Host CPU:.*", "", version)

    def check_file(file: Path) -> str:
        compilations = [entry for entry in database if Path(entry["file"]).resolve() == file]
        return check(Path(folder), file, compilations, settings)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(commands)
        verdicts = list(pool.map(check_file, [file.resolve() for file in arguments.files]))
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("unchanged", "passed", "failed")))
    return int("failed" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
