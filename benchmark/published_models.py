"""Check two published models and the workloads against ONNX Runtime, through the command and through Python."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cases
import numpy as np
from cases import Arrays
from engines import OnnxRuntime, Strida


def minilm(folder: Path) -> tuple[Path, list[Arrays]]:
    from huggingface_hub import hf_hub_download

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=folder)
    random = np.random.default_rng(0)

    def sentences(batch: int, tokens: int) -> Arrays:
        lengths = random.integers(tokens // 2, tokens + 1, (batch, 1))
        return {
            "input_ids": random.integers(1000, 30000, (batch, tokens)),
            "attention_mask": (np.arange(tokens) < lengths).astype(np.int64),
            "token_type_ids": random.integers(2, size=(batch, tokens)),
        }

    return Path(model), [sentences(1, 16), sentences(3, 45)]


def export_resnet18(model: Path) -> None:
    import timm
    import torch

    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    sizes = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    example = (torch.zeros(2, 3, 224, 224),)
    torch.onnx.export(network, example, model, input_names=["image"], dynamic_shapes=(sizes,), verbose=False)


def resnet18(folder: Path) -> tuple[Path, list[Arrays]]:
    model = folder / "model.onnx"
    if not model.exists():
        export_resnet18(model)
    random = np.random.default_rng(0)
    shapes = ((1, 3, 224, 224), (2, 3, 161, 250))
    return model, [{"image": random.standard_normal(shape, dtype=np.float32)} for shape in shapes]


PUBLISHED: dict[str, Callable[[Path], tuple[Path, list[Arrays]]]] = {"all-MiniLM-L6-v2": minilm, "resnet18": resnet18}


def record_published(name: str) -> tuple[Path, list[Path]]:
    """Returns the model, and a case for each input shape with ONNX Runtime's outputs."""
    folder = cases.BUILD / "published" / name
    folder.mkdir(parents=True, exist_ok=True)
    model, feeds = PUBLISHED[name](folder)
    run = OnnxRuntime().load(model, threads=1)
    folders = [folder / f"shape_{number}" for number in range(len(feeds))]
    for case, inputs in zip(folders, feeds, strict=True):
        case.mkdir(exist_ok=True)
        np.savez(case / "inputs.npz", allow_pickle=False, **inputs)
        np.savez(case / "expected.npz", allow_pickle=False, **run(inputs))
    return model, folders


def check_command(command: str, model: Path, folders: list[Path]) -> list[str]:
    with tempfile.TemporaryDirectory(dir=cases.BUILD) as scratch:
        converted = f"{scratch}/model.strida"
        for step in (["convert", str(model), "-o", converted], *(["verify", converted, str(f)] for f in folders)):
            done = subprocess.run([command, *step], capture_output=True, text=True, check=False)
            if done.returncode:
                return [f"{step[0]} ended with status {done.returncode}: {(done.stdout + done.stderr).strip()}"]
    return []


def check_python(model: Path, folders: list[Path]) -> list[str]:
    engine = Strida()
    problems = []
    try:
        run = engine.load(model, threads=0)
        for case in folders * 2:  # The second time round, the plans come from the cache.
            found = cases.disagreements(run(cases.load(case / "inputs.npz")), cases.load(case / "expected.npz"))
            problems += [f"{case.name}: {problem}" for problem in found]
    except engine.module.Error as error:
        problems.append(str(error))
    return problems


def main() -> int:
    known = [*PUBLISHED, *cases.NETWORKS, *cases.GEOMETRY]
    built = shutil.which(cases.BUILD / "release" / "strida")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, help=f"models (default: all): {', '.join(known)}")
    parser.add_argument("--workloads", type=Path, default=cases.BUILD / "workloads", help="where they are kept")
    parser.add_argument("--strida", default=built or "strida", help="the command (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no model is called {', '.join(unknown)}; choose from {', '.join(known)}")
    if not shutil.which(arguments.strida):
        parser.error(f"cannot find the command {arguments.strida}; build it, or name it with --strida")
    cases.BUILD.mkdir(exist_ok=True)
    cases.generate_missing(arguments.workloads, arguments.names)

    failures = 0
    for name in arguments.names:
        case = arguments.workloads / name
        model, folders = record_published(name) if name in PUBLISHED else (case / "model.onnx", [case])
        ways = {"command": check_command(arguments.strida, model, folders), "Python": check_python(model, folders)}
        for way, problems in ways.items():
            print(f"{'FAIL' if problems else 'ok  '} {name} ({way})", *problems, sep="\n     ", flush=True)
            failures += bool(problems)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
