"""Cuts and corrupts models of each format, and checks that each is run or refused, with no crash and no hang."""

import argparse
import collections
import contextlib
import faulthandler
import math
import multiprocessing
import random
import shutil
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import strida

ROOT = Path(__file__).resolve().parents[2]
FORMATS = {
    "strida": "*.strida",
    "onnx": "*.onnx",
    "tflite": "*.tflite",
    "graphdef": "*.pb",
    "savedmodel": "saved_model.pb",
}
OWN_MODELS = [ROOT / "examples/digits", ROOT / "test/compatibility/files", ROOT / "test/docs/tensorflow_models"]
MAX_FILE_BYTES = 256 << 10
MAX_MODELS = 3000
MEMORY_LIMIT = 256 << 20
TIMEOUT_SECONDS = 1
HANG_SECONDS = 20


def find_models(format_name, folders):
    """A sample of those that run as they are."""
    paths = sorted(path for folder in folders for path in folder.rglob(FORMATS[format_name]) if path.is_file())
    paths = [path for path in paths if 64 < path.stat().st_size <= MAX_FILE_BYTES]
    if format_name == "graphdef":
        paths = [path for path in paths if path.name != "saved_model.pb"]
    paths = random.Random(0).sample(paths, min(len(paths), MAX_MODELS))
    return [model for path in paths if attempt(model := path.parent if format_name == "savedmodel" else path) == "ran"]


def damage(data, chance):
    data = bytearray(data)
    kind = chance.randrange(10)
    if kind == 0:
        return data[: chance.randrange(len(data))]
    for _ in range(chance.choice((1, 1, 1, 2, 4, 16))):
        at = chance.randrange(len(data))
        if kind < 4:
            data[at] ^= 1 << chance.randrange(8)
        elif kind < 7:
            data[at] = chance.choice((0, 1, 2, 3, 127, 128, 255, chance.randrange(256)))
        elif kind == 7:
            word = struct.pack("<q", chance.choice((-1, 0, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63))))
            data[at & ~3 : (at & ~3) + 8] = word[: len(data) - (at & ~3)]
        elif kind == 8:
            source = data[chance.randrange(len(data)) :][: min(chance.randrange(1, 32), len(data) - at)]
            data[at : at + len(source)] = source
        else:
            data[at : at + chance.randrange(3)] = chance.randbytes(chance.randrange(1, 4))
    return data


def reseal(data):
    """Puts a .strida file's hash right, so that the damage reaches what lies behind that check."""
    if len(data) >= 32:
        value = 0xCBF29CE484222325
        for byte in data[32 : 32 + struct.unpack_from("<I", data, 12)[0]]:
            value = (value ^ byte) * 0x100000001B3 % 2**64
        struct.pack_into("<Q", data, 24, value)
    return data


def write_case(models, number, folder):
    """A number always gives the same case of the same models."""
    chance = random.Random(number)
    source = chance.choice(models)
    path = folder / "model"
    if source.is_dir():
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(source, path)
        parts = [part for part in sorted(path.glob("variables/*")) if part.stat().st_size > 0]
        victim = chance.choice([path / "saved_model.pb"] * 4 + parts)
        victim.write_bytes(damage(victim.read_bytes(), chance))
    else:
        data = damage(source.read_bytes(), chance)
        path.write_bytes(reseal(data) if source.suffix == ".strida" and number % 4 else data)
    return path


def make_up(port):
    shape = [size if isinstance(size, int) else 16 for size in port.shape or ()]
    if math.prod(max(size, 1) for size in shape) > 1 << 22:
        raise strida.OutOfMemoryError("the input would be too large to make")
    return [np.ones(shape, port.dtype)] * 2 if port.is_sequence else np.ones(shape, port.dtype)


def attempt(path):
    stage = "when opened"
    try:
        session = strida.Session(path, threads=1, memory_limit=MEMORY_LIMIT)
        stage = "when run"
        session.run({p.name: make_up(p) for p in session.inputs if not p.has_default}, timeout=TIMEOUT_SECONDS)
    except strida.Error as error:
        if type(error) is strida.Error or not str(error):
            raise  # That is an internal error.
        return f"refused {stage}"
    return "ran"


def work(models, numbers, folder, results):
    for number in numbers:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
        path, start = write_case(models, number, folder), time.monotonic()
        results.send((attempt(path), time.monotonic() - start))


def sweep(models, count):
    """Returns how many cases had each outcome, the numbers of those that crashed or hung, and the longest time."""
    outcomes, failures, longest, done = collections.Counter(), [], 0, 0
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        while done < count:
            reader, writer = context.Pipe(duplex=False)
            worker = context.Process(target=work, args=(models, range(done, count), Path(folder), writer))
            worker.start()
            writer.close()
            with contextlib.suppress(EOFError):
                while True:
                    outcome, seconds = reader.recv()
                    outcomes[outcome] += 1
                    longest, done = max(longest, seconds), done + 1
            worker.join()
            if done < count:
                failures.append(done)
                done += 1
    return outcomes, failures, longest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="further models to start from")
    parser.add_argument("--count", type=int, default=10_000, help="cases of each format (default: 10,000)")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--keep", type=Path, default=ROOT / "build/corrupt", help="where the cases that fail go")
    arguments = parser.parse_args()
    failed = False
    for name in arguments.formats:
        models = find_models(name, OWN_MODELS + arguments.folders)
        outcomes, failures, longest = sweep(models, arguments.count)
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
        print(
            f"{name}, from {len(models)} models: {counts}, {len(failures)} failed; at most {longest:.2f} s", flush=True
        )
        for number in failures:
            (folder := arguments.keep / f"{name}-{number}").mkdir(parents=True, exist_ok=True)
            print(" ", write_case(models, number, folder))
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
