"""Tell when somebody speaks in a stream of sound, 32 ms at a time, with silero-vad.

python detect_speech.py silero_vad.onnx recording.wav
"""

import argparse
import sys
import wave

import numpy as np

import strida

RATE, CHUNK, CONTEXT = 16000, 512, 64  # In samples.
PAUSE_SECONDS = 0.5  # A shorter one does not end the speech.

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("model", help="silero_vad.onnx, from the silero-vad package")
parser.add_argument("sound", help="a WAV file, or - for standard input: 16 kHz, 16 bits, one channel")
arguments = parser.parse_args()

# The network is recurrent. With its state bound, the session carries that from each chunk to the next.
session = strida.Session(arguments.model, threads=1, state={"state": "stateN"})
inputs = {"sr": RATE, "state": np.zeros((2, 1, 128), np.float32)}
window = np.zeros(CONTEXT + CHUNK, np.float32)
now, speaking, last_heard = 0.0, False, 0.0

with wave.open(sys.stdin.buffer if arguments.sound == "-" else arguments.sound, "rb") as stream:
    if stream.getparams()[:3] != (1, 2, RATE):
        parser.error("the sound must have 16 kHz, 16 bits and one channel; try ffmpeg -i IN -ar 16000 -ac 1 OUT.wav")
    while len(data := stream.readframes(CHUNK)) == 2 * CHUNK:
        window[:CONTEXT] = window[-CONTEXT:]
        window[CONTEXT:] = np.frombuffer(data, "<i2") / 32768
        probability = session.run({"input": window[None], **inputs})["output"].item()
        inputs.pop("state", None)  # Passing it sets the state, and leaving it out continues.

        if probability > 0.5:
            if not speaking:
                print(f"Speech from {now:.2f} s", end="", flush=True)
            speaking, last_heard = True, now + CHUNK / RATE
        elif speaking and now - last_heard > PAUSE_SECONDS:
            print(f" to {last_heard:.2f} s", flush=True)
            speaking = False
        now += CHUNK / RATE

if speaking:
    print(f" to {last_heard:.2f} s")
