"""Time the networks on Strida's GPU backends beside ncnn's, and the raster beside each API's own copy. Linux only."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import cases
import compare
from compare import Result

import strida

Device = dict[str, Any]  # As strida.devices() lists it.

APIS = ("vulkan", "opencl")
PEER = "ncnn"
TARGET_SPEED_UP = 1.2


def same_name(one: Device, other: Device) -> bool:
    shorter, longer = sorted((one["name"].lower(), other["name"].lower()), key=len)
    return bool(shorter in longer)


def choose_devices(arguments: argparse.Namespace) -> dict[str, Device]:
    """Unless it is told, OpenCL takes the device that has the name of Vulkan's, or else its own default."""
    report, chosen = strida.devices(), dict[str, Device]()
    for api in (api for api in APIS if api in arguments.backends):
        if report[api]["unavailable"]:
            sys.exit(f"{api}: {report[api]['unavailable']}\nUse --backends to leave it out.")
        devices, index = report[api]["devices"], getattr(arguments, f"{api}_device")
        if index is None:
            found = [device for device in devices if any(same_name(device, other) for other in chosen.values())]
            found += [device for device in devices if device["is_default"]]
        elif not (found := [device for device in devices if device["index"] == index]):
            sys.exit(f"{api} has no device {index}; `strida devices` lists them.")
        chosen[api] = found[0]
    return chosen


def check(name: str, api: str, device: Device, folder: Path) -> str:
    """The second run replays what the first recorded."""
    inputs, expected = (cases.load(folder / name / file) for file in ("inputs.npz", "expected.npz"))
    try:
        session = strida.Session(folder / name / "model.onnx", api, device=device["index"], strict=True)
        problems = [problem for _ in range(2) for problem in cases.disagreements(session.run(inputs), expected)]
    except strida.Error as error:
        problems = [str(error)]
    return "; ".join(dict.fromkeys(problems)) or "agrees"


def check_all(devices: dict[str, Device], arguments: argparse.Namespace) -> bool:
    rows = []
    for name in cases.with_progress(arguments.names):
        rows.append([name, *(check(name, api, device, arguments.workloads) for api, device in devices.items())])
    print(f"\n{cases.markdown_table(['Workload, with no fallback', *devices], rows)}")
    return all(cell == "agrees" for row in rows for cell in row[1:])


def print_networks(results: list[Result], apis: list[str], peers: list[str]) -> None:
    engines, pairs = [*apis, *peers], [(api, peer) for api in apis for peer in peers]
    header = ["Network", *(f"{e} ms" for e in engines), *(f"{api} speed-up over {p} (range)" for api, p in pairs)]
    rows = [
        [r.name, *map(r.time_cell, engines), *(r.ratio_cell(peer, as_speed_up=True, us=api) for api, peer in pairs)]
        for r in results
    ]
    print(f"\n{cases.markdown_table(header, rows)}\n")
    for api in apis:
        for peer, mean in compare.geometric_means(results, peers, api).items():
            count = f"{sum(result.has_ratio(peer, api) for result in results)} of {len(results)} networks"
            print(f"- {api}: a geometric mean speed-up of {1 / mean:.2f} on {count}; the target is {TARGET_SPEED_UP}")
    for result in results:
        for engine, failure in result.failures.items():
            print(f"- {result.name}, {engine}: {failure.kind}: {' '.join(failure.detail.split())}")


def time_networks(devices: dict[str, Device], arguments: argparse.Namespace) -> bool:
    engines = {api: device["name"] for api, device in devices.items()}
    peers = [PEER] if "vulkan" in devices else []
    for peer in peers:
        engines[peer] = engines["vulkan"]
        print(f"- {peer} {compare.ask_version(peer)}: {engines[peer]}, through Vulkan", flush=True)
    if len(devices) > 1 and not same_name(devices["opencl"], devices["vulkan"]):
        print("\nWARNING: the two APIs' devices have different names. Unless they are one, ignore OpenCL's speed-up.")
    results = []
    for name in cases.with_progress(arguments.names):
        results.append(compare.measure(name, engines, arguments))
    print_networks(results, list(devices), peers)
    return not any(api in result.failures for api in devices for result in results)


def time_raster(api: str, device: Device, arguments: argparse.Namespace) -> bool:
    print(flush=True)
    command = [arguments.raster, api, "--device", str(device["index"]), "--megabytes", str(arguments.megabytes)]
    return subprocess.run(command).returncode == 0


def parse_arguments() -> argparse.Namespace:
    parser = compare.make_parser(__doc__, time_limit=600)
    parser.add_argument(
        "--check", action="store_true", help="only check that all the workloads agree, with no fallback"
    )
    parser.add_argument("--only", choices=["networks", "raster"], help="time one of the two")
    parser.add_argument("--backends", nargs="+", choices=APIS, default=APIS, help="default: both")
    for api in APIS:
        parser.add_argument(f"--{api}-device", type=int, metavar="N", help="its index in `strida devices`")
    built = cases.BUILD / "release/benchmark/gpu_raster_benchmark"
    parser.add_argument("--raster", type=Path, default=built, help="the program gpu_raster_benchmark")
    parser.add_argument("--megabytes", type=int, default=64, help="the size of each raster (default: 64)")
    arguments = compare.parse_checked(parser)
    arguments.names = arguments.names or (cases.WORKLOADS if arguments.check else cases.NETWORKS)
    if arguments.check and arguments.only:
        parser.error("--check times nothing, so leave out --only")
    if not arguments.check and arguments.only != "networks" and not arguments.raster.is_file():
        parser.error(f"{arguments.raster} is not built; run this as `./dev gpu`, or add `--only networks`")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would only add threads to each worker.
    devices = choose_devices(arguments)
    for api, device in devices.items():
        print(f"- strida {strida.__version__}, {api}: {device['name']} ({device['kind']}; {device['driver']})")
    cases.BUILD.mkdir(exist_ok=True)
    if arguments.only != "raster":
        cases.generate_missing(arguments.workloads, arguments.names)
    if arguments.check:
        return int(not check_all(devices, arguments))

    passed = [time_networks(devices, arguments)] if arguments.only != "raster" else []
    if arguments.only != "networks":
        passed += [time_raster(api, device, arguments) for api, device in devices.items()]
    if software := [device["name"] for device in devices.values() if device["kind"] == "software"]:
        print(f"\nWARNING: these times say nothing about a GPU. They are of software: {'; '.join(software)}")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
