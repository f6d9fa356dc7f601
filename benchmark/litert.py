"""Race LiteRT with XNNPACK on float TFLite models, and time each Keras network from every format. Linux only."""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import cases
import compare
import numpy as np
from compare import Result
from engines import LiteRt
from published import sources
from race_report import threads_label

KERAS = ("MobileNetV2", "MobileNetV3Large", "EfficientNetB0", "ResNet50")
MEDIAPIPE = {
    "face_detection_short_range": "face_detection",
    "face_detection_full_range_sparse": "face_detection",
    "face_landmark": "face_landmark",
    "hand_landmark_full": "hand_landmark",
    "palm_detection_full": "palm_detection",
    "pose_landmark_full": "pose_landmark",
    "selfie_segmentation": "selfie_segmentation",
}
US, PEER, BASE = "tflite", "litert", "onnx"
FORMATS = (US, "graphdef", "savedmodel")
TARGET = 1.2


def fetch(folder: Path) -> None:
    """A published model, with a seeded picture and what LiteRT makes of it."""
    import strida

    source = sources.from_wheel("mediapipe", f"mediapipe/modules/{MEDIAPIPE[folder.name]}/{folder.name}.tflite")
    folder.mkdir(parents=True, exist_ok=True)
    model = Path(shutil.copy(source, folder / "model.tflite"))
    random = np.random.default_rng(0)
    inputs = {
        port.name: random.random([int(size or 1) for size in port.shape or ()], np.float32)
        for port in strida.Model(model).inputs
    }
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    np.savez(folder / "expected.npz", allow_pickle=False, **LiteRt().load(model, 1)(inputs))


def prepare(folder: Path) -> None:
    if (folder / "expected.npz").exists():
        return
    if folder.name in MEDIAPIPE:
        fetch(folder)
    else:
        command = [sys.executable, str(cases.HERE / "workloads/keras_networks.py"), str(folder.parent), folder.name]
        subprocess.run(command, check=True, stdout=sys.stderr)


def report(results: list[Result], threads: int) -> str:
    label = f"Network, {threads_label(threads)}"
    race = [[r.name, r.time_cell(US), r.time_cell(PEER), r.ratio_cell(PEER, True, US)] for r in results]
    parts = [cases.markdown_table([label, "strida ms", "litert ms", "Our speed-up (range)"], race)]
    if all(result.has_ratio(PEER, US) for result in results):
        mean = statistics.geometric_mean(1 / result.ratio(PEER, US) for result in results)
        parts.append(f"The geometric mean of the speed-ups is {mean:.2f} (target: {TARGET}).")
    if rows := [
        [r.name, r.time_cell(BASE), *(r.ratio_cell(BASE, False, form) for form in FORMATS)]
        for r in results
        if r.name in KERAS
    ]:
        parts.append(cases.markdown_table([label, "From ONNX, ms", "TFLite ÷ that", "GraphDef", "SavedModel"], rows))
    return "\n\n".join(parts)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"default: {', '.join([*KERAS, *MEDIAPIPE])}")
    add("--workloads", type=Path, default=cases.BUILD / "litert", help="where they are kept (default: build/litert)")
    compare.add_race_flags(parser, rounds=21)
    arguments = parser.parse_args(namespace=argparse.Namespace(time_limit=180))
    arguments.names = arguments.names or [*KERAS, *MEDIAPIPE]
    if unknown := set(arguments.names) - {*KERAS, *MEDIAPIPE}:
        parser.error(f"there is no workload {min(unknown)}; see --help")
    compare.check_race_flags(parser, arguments)
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cases.BUILD.mkdir(exist_ok=True)
    for name in arguments.names:
        prepare(arguments.workloads / name)
    print(f"strida {compare.ask_version(US)}, litert {compare.ask_version(PEER)}; float32; {compare.processor()}")
    failed = False
    for threads in arguments.threads:
        each = argparse.Namespace(**vars(arguments) | {"threads": threads})
        engines = {name: [PEER, BASE, *FORMATS] if name in KERAS else [PEER, US] for name in arguments.names}
        results = [compare.measure(name, dict.fromkeys(names, ""), each) for name, names in engines.items()]
        print(f"\n{report(results, threads)}", flush=True)
        failed |= any(result.failures for result in results)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
