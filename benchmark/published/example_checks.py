"""Runs each script of examples/ as a user would, on inputs whose right answer is known. Each returns its problems."""

from __future__ import annotations

import re
import subprocess
import sys

import numpy as np

from published import catalogue, media, sources

EDGE_SECONDS = 0.4  # The voice leaves a little silence at both ends of a sentence.


def run(script: str, *arguments: object) -> str:
    command = [sys.executable, str(sources.EXAMPLES / script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{script} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def expect(pattern: str, output: str) -> list[str]:
    return [] if re.match(pattern, output) else [f"it printed {output!r}, which does not match {pattern!r}"]


def classify_picture() -> list[str]:
    folder = sources.exported(catalogue.VIT, "dynamo")
    return expect(r" *\d\d\.\d%  espresso\n", run("classify_picture.py", folder, media.picture_file("coffee.png")))


def embed_sentences() -> list[str]:
    sources.from_hub(catalogue.MINILM, "onnx/model.onnx")  # To tell a refusal from an example that fails.
    output = run("embed_sentences.py", "Where can I get lunch?", *media.SENTENCES)
    return expect(r" 0\.\d\d  Is there a good place to eat", output)


def transcribe_speech() -> list[str]:
    output = run("transcribe_speech.py", sources.exported(catalogue.WHISPER, "dynamo"), media.speech_file(2))
    return expect(re.escape(f"{list(media.SENTENCES)[2]}\n"), output)


def detect_speech() -> list[str]:
    samples, spans = media.monologue(20)
    media.write_wave(file := sources.FOLDER / "speech" / "monologue.wav", samples)
    output = run("detect_speech.py", catalogue.silero_file(), file)
    found = np.array(re.findall(r"Speech from (\S+) s to (\S+) s", output), float)
    if len(found) == len(spans) and np.abs(found - spans).max() <= EDGE_SECONDS:
        return []
    return [f"it printed {output!r}, but the sentences are at {np.round(spans, 2).tolist()}"]


def generate_text() -> list[str]:
    prompt = "January, February, March, April,"
    output = run("generate_text.py", sources.exported(catalogue.GPT2, "dynamo"), prompt, "--tokens", 12)
    return expect(f"{prompt} May, June, July, August, September, October,\n", output)


CHECKS = (classify_picture, embed_sentences, transcribe_speech, detect_speech, generate_text)
