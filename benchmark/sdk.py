"""Builds the SDK for each processor, runs it, and prints the sizes of its libraries. See README.md."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cases
import numpy as np

ROOT = cases.HERE.parent
WORK = cases.BUILD / "sdk-checks"
DIGITS, MOBILENET, KEEP = WORK / "digits.strida", WORK / "mobilenet_v2.strida", WORK / "keep.txt"
MOBILENET_CASE = cases.BUILD / "workloads/mobilenet_v2"
CPU_ONLY = ("-DSTRIDA_OPENCL=OFF", "-DSTRIDA_VULKAN=OFF", "-DSTRIDA_JAVA=OFF")
WITH_GPUS = ("-DSTRIDA_OPENCL=ON", "-DSTRIDA_VULKAN=ON", "-DSTRIDA_JAVA=OFF")


@dataclass(frozen=True)
class Build:
    preset: str
    options: tuple[str, ...]
    triple: str = ""  # Of a cross compiler.

    def tool(self, name: str) -> str:
        return f"{self.triple}-{name}" if self.triple else name

    def emulator(self) -> list[str]:
        return [f"qemu-{self.triple.split('-')[0]}", "-L", f"/usr/{self.triple}"] if self.triple else []


ARM64 = "aarch64-linux-gnu"
BUILDS = {
    "x86-64": Build("sdk", (*CPU_ONLY, "-DSTRIDA_BENCH=OFF")),
    "arm64": Build("sdk-arm64", CPU_ONLY, ARM64),
    "arm64-gpus": Build("sdk-arm64", (*WITH_GPUS, "-DSTRIDA_BENCH=OFF"), ARM64),
    "arm64-mobilenet": Build("sdk-arm64", (*CPU_ONLY, f"-DSTRIDA_KEEP={KEEP}", "-DSTRIDA_BENCH=OFF"), ARM64),
    "arm64-mobilenet-no-exceptions": Build(
        "sdk-arm64", (*CPU_ONLY, f"-DSTRIDA_KEEP={KEEP}", "-DSTRIDA_BENCH=OFF", "-DSTRIDA_EXCEPTIONS=OFF"), ARM64
    ),
    "arm32": Build("sdk-arm32", CPU_ONLY, "arm-linux-gnueabihf"),
}


def run(*command: str | Path, status: int = 0) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    require(
        done.returncode == status, f"{' '.join(map(str, command))} gave {done.returncode}\n{done.stdout}{done.stderr}"
    )
    return done.stdout if status == 0 else done.stderr


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


def install(name: str, build: Build) -> Path:
    print(f"==> Building {name}", file=sys.stderr)
    folder, prefix = WORK / name, WORK / name / "installed"
    run("cmake", "--preset", build.preset, "-B", folder, "-DCMAKE_INSTALL_LIBDIR=lib", *build.options)
    run("cmake", "--build", folder)
    run("cmake", "--install", folder, "--strip", "--prefix", prefix)
    return prefix


def compile_c(source: str, build: Build, prefix: Path, static: bool = False) -> list[str | Path]:
    program = prefix.parent / Path(source).stem
    link = (
        [f"{prefix}/lib/libstrida.a", "-lstdc++", "-lm"]
        if static
        else [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lstrida"]
    )
    run(build.tool("gcc"), source, f"-I{prefix}/include", *link, "-o", program)
    return [*build.emulator(), program]


def check_mobilenet(build: Build, prefix: Path) -> None:
    """It gives the expected outputs, and falls back nowhere."""
    (image,) = cases.load(MOBILENET_CASE / "inputs.npz").values()
    ((name, expected),) = cases.load(MOBILENET_CASE / "expected.npz").items()
    image.tofile(WORK / "input.bin")
    run(*compile_c("benchmark/run_raw.c", build, prefix), MOBILENET, WORK / "input.bin", WORK / "output.bin")
    output = np.fromfile(WORK / "output.bin", np.float32).reshape(expected.shape)
    problems = cases.disagreements({name: output}, {name: expected})
    require(not problems, f"mobilenet_v2 disagrees: {problems}")


def check(name: str, build: Build, prefix: Path) -> None:
    segments = run("readelf", "--wide", "--segments", prefix / "lib/libstrida.so")
    require(set(re.findall(r"LOAD .* (0x\w+)\n", segments)) == {"0x4000"}, f"{name} is not aligned to 16 KB")
    check_mobilenet(build, prefix)
    for static in (False, True):
        example = [
            *compile_c("examples/sdk/read_digits.c", build, prefix, static),
            DIGITS,
            "examples/digits/sample.pgm",
        ]
        if "mobilenet" in name:
            require("cut down" in run(*example, status=1), f"{name} does not say why it refuses another model")
        else:
            require(run(*example) == "31415926\n", f"{name} misreads the digits")
    if (bench := prefix / "bin/strida-bench").exists():
        flags = (
            "--input",
            "examples/digits/sample.png",
            "--backend",
            "cpu,reference",
            "--threads",
            "1,2",
            "--runs",
            "2",
        )
        rows = json.loads(run(*build.emulator(), bench, DIGITS, *flags, "--json"))["models"]
        require([row["check"]["agrees"] for row in rows] == [True] * 3, f"strida-bench on {name} gave {rows}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(BUILDS)} (default: all)")
    parser.add_argument("--strida", default=cases.BUILD / "release/strida", help="the command, for this machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BUILDS):
        parser.error(f"there is no build {', '.join(unknown)}")

    WORK.mkdir(parents=True, exist_ok=True)
    cases.generate_missing(MOBILENET_CASE.parent, [MOBILENET_CASE.name])
    run(arguments.strida, "convert", "examples/digits/model.onnx", "-o", DIGITS)
    run(arguments.strida, "convert", MOBILENET_CASE / "model.onnx", "-o", MOBILENET)
    run(arguments.strida, "needs", MOBILENET, "-o", KEEP)
    print("| Build | Stripped libstrida.so, bytes |\n| --- | ---: |", flush=True)
    for name in arguments.names or BUILDS:
        prefix = install(name, BUILDS[name])
        check(name, BUILDS[name], prefix)
        print(f"| {name} | {(prefix / 'lib/libstrida.so').stat().st_size:,} |", flush=True)


if __name__ == "__main__":
    main()
