"""Rank sentences by how close their meaning is to a question, with all-MiniLM-L6-v2.

python embed_sentences.py "What should I wear?" "The train leaves at seven." "Bring a warm coat."
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import strida

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("question")
parser.add_argument("sentences", nargs="+")
parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="a name on the hub, or a folder with its files")
arguments = parser.parse_args()


def fetch(name: str) -> str:
    folder = Path(arguments.model)
    return str(folder / name if folder.is_dir() else hf_hub_download(arguments.model, name))


session = strida.Session(fetch("onnx/model.onnx"))
tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
tokenizer.enable_padding()  # To the longest sentence: the session takes any batch and any length.

texts = tokenizer.encode_batch([arguments.question, *arguments.sentences])
ids = np.array([text.ids for text in texts], np.int64)
mask = np.array([text.attention_mask for text in texts], np.int64)
outputs = session.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

# A sentence's embedding is the direction of the sum of its tokens' vectors.
embeddings = (outputs["last_hidden_state"] * mask[..., None]).sum(axis=1)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)

similarities = embeddings[1:] @ embeddings[0]
for index in np.argsort(-similarities):
    print(f"{similarities[index]:5.2f}  {arguments.sentences[index]}")
