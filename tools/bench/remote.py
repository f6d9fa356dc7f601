#!/usr/bin/env python3
"""Runs strida-bench on another device, through adb or ssh.

    strida-bench-remote adb build/android/strida-bench model.strida --backend cpu,vulkan --html report.html
    strida-bench-remote adb:SERIAL ...
    strida-bench-remote ssh:USER@HOST ...

After the target and the program come the program's own arguments. Those that name files here are copied there first,
and what -o, --csv, --trace and --html write is fetched. Nothing stays on the device. The exit status is the program's.
"""

import glob
import mmap
import os
import re
import secrets
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

OUTPUT_FLAGS = ("-o", "--output", "--csv", "--trace", "--html")
INPUT_FLAGS = ("--input", "--inputs")
PLAIN_FLAGS = ("--json", "--profile", "--strict", "--merge", "--compare", "--help", "-h", "--version")
# An entry of an ONNX tensor's external_data, up to the length of its value: a varint, here of one or two bytes.
LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x00-\x7f])")


class Target:
    def __init__(self, text: str) -> None:
        self.kind, _, self.address = text.partition(":")
        if self.kind not in ("adb", "ssh") or self.address.startswith("-") or (self.kind == "ssh" and not self.address):
            raise ValueError(f"the target is adb, adb:SERIAL or ssh:HOST, not '{text}'")
        self.adb = ["adb", *(["-s", self.address] if self.address else [])]
        self.folder = f"{'/data/local/tmp/' if self.kind == 'adb' else '.'}strida-bench-{secrets.token_hex(4)}"

    def shell(self, command: str) -> list[str]:
        return [*self.adb, "shell", command] if self.kind == "adb" else ["ssh", self.address, command]

    def push(self, source: Path, name: str) -> None:
        path = f"{self.folder}/{name}"
        make_folder = f"mkdir -p {shlex.quote(os.path.dirname(path))}"
        with source.open("rb") as file:
            if self.kind == "adb":
                subprocess.run(self.shell(make_folder), stdin=subprocess.DEVNULL, check=True)
                subprocess.run([*self.adb, "push", source.absolute(), path], stdout=sys.stderr, check=True)
            else:
                subprocess.run(self.shell(f"{make_folder} && cat > {shlex.quote(path)}"), stdin=file, check=True)

    def pull(self, name: str, destination: Path) -> bool:
        # adb's shell passes bytes and the exit status unchanged from Android 7 on.
        done = subprocess.run(self.shell(f"cat {self.folder}/{name}"), stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != 0:
            return False
        temporary = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}")
        try:
            with temporary.open("xb") as file:
                file.write(done.stdout)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(destination)
        except OSError as error:
            raise OSError(f"cannot write '{destination}': {error.strerror}") from error
        finally:
            temporary.unlink(missing_ok=True)
        return True


@dataclass
class Job:
    """The arguments as the device will see them, and the files to move, by their names there."""

    arguments: list[str] = field(default_factory=list)
    inputs: dict[str, Path] = field(default_factory=dict)
    outputs: dict[str, Path] = field(default_factory=dict)
    models: list[Path] = field(default_factory=list)

    def send(self, text: str) -> str:
        """What is no file here may be one on the device."""
        if not os.path.isfile(text):
            return text
        path = Path(os.path.abspath(text))
        name = f"in{path}"  # Results name a model by the end of its path.
        self.inputs[name] = path
        return name

    def add(self, flag: str | None, value: str) -> None:
        if flag is None:
            self.models.append(Path(value))
        if flag in OUTPUT_FLAGS:
            self.outputs[f"out{len(self.outputs)}"] = Path(value)
            value = next(reversed(self.outputs))
        elif flag == "--input" and not os.path.isfile(value):
            starts = (i + 1 for i, letter in enumerate(value) if letter == "=" and os.path.isfile(value[i + 1 :]))
            start = next(starts, 0)
            value = value[:start] + self.send(value[start:])
        elif flag is None or flag in INPUT_FLAGS:
            value = self.send(value)
        self.arguments += [value] if flag is None else [flag, value]


def model_files(model: Path) -> list[Path]:
    """The graph, external data and variables that are here. It mirrors ListModelFiles in tools/data."""
    graph = model / "saved_model.pb" if os.path.isdir(model) else model
    files = [graph, *(graph.parent / name for name in glob.glob("variables/variables.*", root_dir=graph.parent))]
    if os.path.isfile(graph) and graph.stat().st_size > 0:
        with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for entry in LOCATION.finditer(data):
                length = sum((byte & 0x7F) << 7 * i for i, byte in enumerate(entry[1]))
                files.append(graph.parent / os.fsdecode(data[entry.end() : entry.end() + length]))
    return [path for path in files if os.path.exists(path)]


def plan(program: Path, arguments: list[str]) -> Job:
    job = Job(inputs={"strida-bench": program})
    rest = iter(arguments)
    for argument in rest:
        if argument in PLAIN_FLAGS:
            job.arguments.append(argument)
        elif argument == "--":
            job.arguments.append(argument)
            for model in rest:
                job.add(None, model)
        elif argument.startswith("-o") and argument != "-o":
            job.add("-o", argument[2:])
        elif argument.startswith("-"):
            flag, equals, value = argument.partition("=")
            job.add(flag, value if equals else next(rest, ""))
        else:
            job.add(None, argument)
    if len({path.resolve() for path in job.outputs.values()}) < len(job.outputs):
        raise ValueError("two flags name the same file; give each a file of its own")
    sources = list(job.inputs.values())
    if any(map(os.path.exists, job.outputs.values())):  # Searching a model reads all of it.
        sources += [file for model in job.models for file in model_files(model)]
    for path in job.outputs.values():
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"cannot write '{path}'; name a file in a folder that exists and can be written")
        if path.exists() and any(map(path.samefile, sources)):
            raise ValueError(f"'{path}' is an input, and would be overwritten")
    return job


def run(target: Target, job: Job) -> int:
    try:
        for name, path in job.inputs.items():
            target.push(path, name)
        command = f"cd {target.folder} && chmod +x strida-bench && ./strida-bench {shlex.join(job.arguments)}"
        status = subprocess.run(target.shell(command), stdin=subprocess.DEVNULL).returncode
        for name, path in job.outputs.items():
            if not target.pull(name, path):
                print(f"strida-bench-remote: {path} was not fetched", file=sys.stderr)
                status = status or 1
        return status
    finally:
        subprocess.run(target.shell(f"rm -rf {target.folder}"), stdin=subprocess.DEVNULL, capture_output=True)


def main(arguments: list[str]) -> int:
    if len(arguments) < 3:
        asked = arguments[:1] in (["-h"], ["--help"])
        print(__doc__, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    try:
        return run(Target(arguments[0]), plan(Path(arguments[1]), arguments[2:]))
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        print(f"strida-bench-remote: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
