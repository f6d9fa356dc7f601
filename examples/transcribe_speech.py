"""Write down what is said in up to 30 seconds of sound, with Whisper.

python export.py openai/whisper-tiny whisper
python transcribe_speech.py whisper recording.wav
"""

import argparse
import json
import wave
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import strida

RATE, WINDOW, HOP = 16000, 400, 160  # In samples.
LONGEST = 30 * RATE


def log_mel(samples: np.ndarray, bands: int) -> np.ndarray:
    """The picture of the sound that Whisper was trained on: [bands, 3000 frames]."""
    padded = np.pad(np.pad(samples, (0, LONGEST - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2

    # Triangles of equal area, on a scale that is linear up to 1 kHz (15 mel) and logarithmic above.
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    filters = [np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)]

    levels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return np.asarray(np.maximum(levels, levels.max() - 8) / 4 + 1, np.float32)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("folder", type=Path, help="what export.py wrote")
parser.add_argument("sound", help="a WAV file: 16 kHz, 16 bits, one channel")
parser.add_argument("--language", default="en", help="the one that is spoken (default: en)")
arguments = parser.parse_args()

with wave.open(arguments.sound) as file:
    if file.getparams()[:3] != (1, 2, RATE) or file.getnframes() > LONGEST:
        parser.error(
            "the sound must be 16 kHz, 16-bit mono of up to 30 s; try ffmpeg -i IN -t 30 -ar 16000 -ac 1 OUT.wav"
        )
    samples = np.frombuffer(file.readframes(LONGEST), "<i2") / 32768

config = json.loads((arguments.folder / "config.json").read_text())
tokenizer = Tokenizer.from_file(str(arguments.folder / "tokenizer.json"))
task = ["startoftranscript", arguments.language, "transcribe", "notimestamps"]
tokens = tokenizer.encode("".join(f"<|{word}|>" for word in task), add_special_tokens=False).ids
if len(tokens) != len(task):
    parser.error(f"the model has no language called {arguments.language}; try a code such as en, de or zh")

# The encoder listens once. It gives the keys and values that the decoder attends to.
encoder = strida.Session(arguments.folder / "encoder.onnx")
heard = encoder.run({"input_features": log_mel(samples, config["num_mel_bins"])[None]})
source = {name: value for name, value in heard.items() if name.startswith("source.")}

# The decoder writes a token at a time. Its own cache is bound state: set by the first run, and then left out.
empty = {name.replace("source", "past"): value[:, :, :0] for name, value in source.items()}
decoder = strida.Session(arguments.folder / "decoder.onnx", state={n: n.replace("past", "present") for n in empty})
inputs = {"input_ids": [tokens], **empty}
while tokens[-1] != config["eos_token_id"] and len(tokens) < config["max_target_positions"]:
    logits = decoder.run(inputs | source)["logits"]
    tokens.append(int(logits[0, -1].argmax()))
    inputs = {"input_ids": [tokens[-1:]]}

print(tokenizer.decode(tokens).strip())
