"""Continue a text, with a language model whose key/value cache stays in the session and grows in place.

python export.py distilbert/distilgpt2 distilgpt2
python generate_text.py distilgpt2 "Monday, Tuesday, Wednesday,"
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import strida

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("folder", type=Path, help="what export.py wrote")
parser.add_argument("prompt")
parser.add_argument("--tokens", type=int, default=40, help="the most to add (default: 40)")
arguments = parser.parse_args()

config = json.loads((arguments.folder / "config.json").read_text())
tokenizer = Tokenizer.from_file(str(arguments.folder / "tokenizer.json"))
tokens = tokenizer.encode(arguments.prompt).ids or [config["bos_token_id"]]

# Bind each cache: what a run gives as "present" is the next run's "past".
model = strida.Model(arguments.folder / "model.onnx")
caches: dict[str, Any] = {port.name: port.shape for port in model.inputs if port.name.startswith("past.")}
session = strida.Session(model, state={name: name.replace("past", "present") for name in caches})

# Passing a bound input sets it, so the first run starts from caches of length 0. Later runs leave them out.
start = {name: np.zeros((1, heads, 0, width), np.float32) for name, (_, heads, _, width) in caches.items()}
seen = 0
text = DecodeStream(skip_special_tokens=True)

print(arguments.prompt, end="")
for _ in range(arguments.tokens):
    inputs = {
        "input_ids": [tokens[seen:]],
        "position_ids": [list(range(seen, len(tokens)))],
        "attention_mask": np.ones((1, len(tokens)), np.int64),
    }
    logits = session.run(inputs if seen else inputs | start)["logits"]
    seen = len(tokens)
    tokens.append(int(logits[0, -1].argmax()))
    if tokens[-1] == config["eos_token_id"]:
        break
    print(text.step(tokenizer, tokens[-1]) or "", end="", flush=True)
print()
