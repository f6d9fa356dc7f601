"""Real inputs: scikit-image's photographs, and sentences that a piper voice speaks through ONNX Runtime."""

# ruff: noqa: RUF001

from __future__ import annotations

import json
import wave
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cases import Arrays
from engines import OnnxRuntime
from numpy.typing import NDArray
from PIL import Image

from published import sources

Floats = NDArray[np.float32]

RATE = 16000
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# The voices take phonemes, so each sentence comes with its own.
SENTENCES = {
    "The morning train leaves the station at seven, and reaches the coast before noon.": (
        "ðə mˈɔːɹnɪŋ tɹˈeɪn lˈiːvz ðə stˈeɪʃən æt sˈɛvən, ænd ɹˈiːtʃᵻz ðə kˈoʊst bᵻfˌɔːɹ nˈuːn."
    ),
    "Please bring a warm coat.": "plˈiːz bɹˈɪŋ ɐ wˈɔːɹm kˈoʊt.",
    "We walked along the river until the rain began to fall.": (
        "wiː wˈɔːkt ɐlˈɔŋ ðə ɹˈɪvɚɹ ʌntˈɪl ðə ɹˈeɪn bɪɡˈæn tə fˈɔːl."
    ),
    "Is there a good place to eat near the market?": "ɪz ðɛɹ ɐ ɡˈʊd plˈeɪs tʊ ˈiːt nˌɪɹ ðə mˈɑːɹkɪt?",
}
PHONEMES = list(SENTENCES.values())


def picture_file(name: str) -> Path:
    return sources.from_wheel("scikit-image", f"skimage/data/{name}")


def picture(name: str) -> Image.Image:
    with Image.open(picture_file(name)) as image:
        return image.convert("RGB")


def pixels(images: Sequence[Image.Image], height: int, width: int, mean: Any = 0.5, deviation: Any = 0.5) -> Floats:
    """A normalised batch, channels first."""
    batch = np.stack([np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) for image in images])
    return np.ascontiguousarray(((batch / 255 - mean) / deviation).transpose(0, 3, 1, 2), np.float32)


def imagenet_pixels(names: Sequence[str], height: int, width: int) -> Floats:
    return pixels([picture(name) for name in names], height, width, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def voice_settings() -> Any:
    return json.loads(sources.from_hub(VOICE[0], f"{VOICE[1]}.json").read_text(encoding="utf-8"))


def voice_inputs(phonemes: str, slowness: float = 1) -> Arrays:
    """With both noise scales at 0, so that the voice is a function of its inputs."""
    table = voice_settings()["phoneme_id_map"]
    ids = [number for symbol in f"^{'_'.join(['', *phonemes, ''])}$" for number in table[symbol]]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0, slowness, 0], np.float32),
    }


def speech_file(sentence: int, slowness: float = 1) -> Path:
    file = sources.FOLDER / "speech" / f"{sentence}-{slowness:g}.wav"
    if not file.exists():
        speak = OnnxRuntime().load(sources.from_hub(*VOICE), threads=1)
        sound = speak(voice_inputs(PHONEMES[sentence], slowness))["output"].ravel()
        count = len(sound) * RATE // voice_settings()["audio"]["sample_rate"]
        resampled = np.fft.irfft(np.fft.rfft(sound), count)
        write_wave(file, 0.8 * resampled / np.abs(resampled).max())
    return file


def write_wave(file: Path, samples: NDArray[Any]) -> None:
    with sources.drafted(file) as draft, wave.open(str(draft), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes((samples * 32767).round().astype("<i2").tobytes())


def speech(sentence: int, slowness: float = 1) -> Floats:
    with wave.open(str(speech_file(sentence, slowness))) as reader:
        return np.asarray(np.frombuffer(reader.readframes(reader.getnframes()), "<i2") / 32768, np.float32)


def monologue(seconds: int) -> tuple[Floats, list[tuple[float, float]]]:
    """Sentences at several paces, with pauses, over a faint hiss. Also gives each one's start and end, in seconds."""
    random = np.random.default_rng(0)
    samples = 0.002 * random.standard_normal(seconds * RATE, np.float32)
    spans: list[tuple[float, float]] = []
    start = RATE
    while True:
        lap, sentence = divmod(len(spans), len(SENTENCES))
        sound = speech(sentence, (1, 1.2, 0.85)[lap % 3])
        if start + len(sound) > len(samples):
            return samples, spans
        samples[start : start + len(sound)] += sound
        spans.append((start / RATE, (start + len(sound)) / RATE))
        start += len(sound) + int(random.uniform(1, 2) * RATE)


def chunks(samples: Floats, rate: int = RATE) -> Floats:
    """As silero-vad takes them: a row for each 32 ms, after the 4 ms that came before it."""
    step, context = rate * 32 // 1000, rate * 4 // 1000
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (context, 0)), context + step)
    return np.ascontiguousarray(windows[::step])
