"""A language model with int4 weights: its perplexity, and the time of a token."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import cases
import numpy as np
from compare import US
from engines import OnnxRuntime
from numpy.typing import NDArray
from published import catalogue, sources
from race_report import threads_label

from narrow.llama import Llama

CONTEXT, CHUNKS = 512, 8
PROMPT, TOKENS = 64, 64
ORT, LLAMA = "onnxruntime int4", "llama.cpp Q4_0"


class Decoder:
    """Gives the logits of the next tokens, and keeps the cache."""

    def __init__(self, engine: str, model: Path, threads: int) -> None:
        config = json.loads(sources.from_hub(catalogue.SMOLLM, "config.json").read_text())
        past = "past" if engine == US else "past_key_values"
        ends = [f"{layer}.{kind}" for layer in range(config["num_hidden_layers"]) for kind in ("key", "value")]
        self.links = {f"{past}.{end}": f"present.{end}" for end in ends}
        width = config["hidden_size"] // config["num_attention_heads"]
        self.empty = dict.fromkeys(self.links, np.zeros((1, config["num_key_value_heads"], 0, width), np.float32))
        self.is_ours = engine == US
        if self.is_ours:
            self.session = importlib.import_module("strida").Session(model, threads=threads, state=self.links)
        self.run = self.session.run if self.is_ours else OnnxRuntime().load(model, threads)
        self.restart()

    def restart(self) -> None:
        self.cache, self.length = self.empty, 0

    def __call__(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        first, self.length = self.length, self.length + len(ids)
        inputs = {"input_ids": ids[None], "attention_mask": np.ones((1, self.length), np.int64), **self.cache}
        outputs = self.run(inputs | {"position_ids": np.arange(first, self.length)[None]} if self.is_ours else inputs)
        self.cache = {} if self.is_ours else {past: outputs[present] for past, present in self.links.items()}
        return np.asarray(outputs["logits"][0])


def build_for_ort(target: Path) -> Path:
    """As its own builder for language models makes it, with fused attention, and with int8 activations."""
    if not target.exists():
        package = importlib.util.find_spec("onnxruntime_genai")  # Only its script is needed.
        assert package is not None and package.origin is not None
        with sources.drafted(target) as draft:
            command = [sys.executable, Path(package.origin).parent / "models/builder.py", "-m", catalogue.SMOLLM]
            command += ["-o", draft, "-p", "int4", "-e", "cpu", "-c", draft.with_name("cache")]
            command += ["--extra_options", "int4_accuracy_level=4", "hf_token=false"]
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    return target / "model.onnx"


def perplexity(decoder: Decoder, ids: NDArray[np.int64]) -> float:
    """As llama-perplexity reckons it: over the second half of each chunk."""
    losses = []
    for chunk in ids[: CHUNKS * CONTEXT].reshape(CHUNKS, CONTEXT):
        decoder.restart()
        logits = decoder(chunk)[CONTEXT // 2 : -1]
        logits = logits - logits.max(1, keepdims=True)
        losses.append(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), chunk[CONTEXT // 2 + 1 :]])
    return float(np.exp(np.mean(losses)))


def token_seconds(decoder: Decoder, ids: NDArray[np.int64]) -> float:
    """The better of two runs, as for llama.cpp."""
    times = []
    for _ in range(2):
        decoder.restart()
        decoder(ids[:PROMPT])
        start = time.perf_counter()
        for position in range(PROMPT, PROMPT + TOKENS):
            decoder(ids[position : position + 1])
        times.append((time.perf_counter() - start) / TOKENS)
    return min(times)


def bandwidth(model: Path, threads: int, arguments: argparse.Namespace) -> float:
    """What the benchmark tool measures of a read from beyond the caches, in bytes a second."""
    command = [arguments.strida, "bench", model, "--profile", "--json", "--runs=1", f"--threads={threads}"]
    command += ["--shape=input_ids=1x1", "--shape=attention_mask=1x2", "--shape=past.0.key=1x3x1x64"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report["models"][0]["peak_bytes_per_second"])


def race(timers: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {label: [] for label in timers}
    for number in range(rounds):
        for label, timer in list(timers.items())[:: -1 if number % 2 else 1]:
            time.sleep(0.2)  # For the last one's threads to stop spinning.
            times[label].append(timer())
    return times


def time_cells(times: dict[str, list[float]], label: str) -> list[str]:
    ratios = [theirs / ours for ours, theirs in zip(times[US], times[label], strict=True)]
    speed_up = cases.spread(ratios)
    return [f"{statistics.median(times[label]) * 1e3:.2f}", "" if label == US else speed_up]


def report(arguments: argparse.Namespace) -> str:
    import strida

    source = sources.exported(catalogue.SMOLLM, "dynamo") / "model.onnx"
    models = {US: arguments.folder / "language.strida", ORT: build_for_ort(arguments.folder / "language")}
    strida.convert(source, models[US], "int4")
    (text := arguments.folder / "text.txt").write_text(" ".join(" ".join(topics.values()).split())[:60_000])
    ids = np.array(catalogue.token_ids(source.with_name("tokenizer.json"), text.read_text()))
    programs = arguments.llama or Path(shutil.which("llama-bench") or "").parent
    llama = Llama(programs, catalogue.SMOLLM, arguments.folder) if (programs / "llama-bench").exists() else None

    sizes = {US: models[US].stat().st_size, ORT: sum(f.stat().st_size for f in models[ORT].parent.glob("model.onnx*"))}
    found = {label: perplexity(Decoder(label, model, 0), ids) for label, model in models.items()}
    if llama:
        sizes[LLAMA], found[LLAMA] = llama.model.stat().st_size, llama.perplexity(text, CONTEXT, CHUNKS)
    rows = {label: [label, f"{sizes[label] / 1e6:.0f}", f"{value:.2f}"] for label, value in found.items()}
    header, notes = [catalogue.SMOLLM, "MB", "Perplexity"], []
    for threads in arguments.threads:
        decoders = {label: Decoder(label, model, threads) for label, model in models.items()}
        timers: dict[str, Any] = {label: partial(token_seconds, decoder, ids) for label, decoder in decoders.items()}
        if llama:
            timers[LLAMA] = partial(llama.token_seconds, PROMPT, TOKENS, threads)
        times = race(timers, arguments.rounds)
        header += [f"ms a token, {threads_label(threads)}", "Our speed-up (range)"]
        for label, row in rows.items():
            row += time_cells(times, label)
        rate = decoders[US].session.stats()["packed_weight_bytes"] / statistics.median(times[US])
        peak = bandwidth(models[US], threads, arguments)
        notes.append(
            f"On {threads_label(threads)} it reads {rate / 1e9:.1f} GB/s of weights, {rate / peak:.0%} of the peak."
        )
    notes.append(f"The perplexity in float32 is {perplexity(Decoder(US, source, 0), ids):.2f}.")
    notes += [] if llama else ["llama.cpp was not found; see --llama."]
    return f"{cases.markdown_table(header, rows.values())}\n\n{' '.join(notes)}"
