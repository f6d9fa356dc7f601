"""llama.cpp at Q4_0, through its own programs."""

from __future__ import annotations

import importlib
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from published.sources import drafted, from_hub


def write_gguf(repository: str, target: Path) -> None:
    """Its programs read only GGUF. This is a Llama checkpoint in float32, with SmolLM's tokenizer."""
    gguf = importlib.import_module("gguf")
    config = json.loads(from_hub(repository, "config.json").read_text())
    tokenizer = json.loads(from_hub(repository, "tokenizer.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(sorted(vocabulary := tokenizer["model"]["vocab"], key=vocabulary.get))
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = importlib.import_module("safetensors.torch").load_file(from_hub(repository, "model.safetensors"))
    for name, tensor in tensors.items():
        array = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):  # It rotates neighbours, where the checkpoint rotates halves.
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), np.ascontiguousarray(array))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Llama:
    def __init__(self, programs: Path, repository: str, folder: Path) -> None:
        self.programs, self.model = programs, folder / "q4_0.gguf"
        if not self.model.exists():
            with drafted(self.model) as draft:
                write_gguf(repository, plain := draft.with_name("float.gguf"))
                self.call("quantize", plain, draft, "Q4_0")

    def call(self, program: str, *arguments: Any) -> subprocess.CompletedProcess[str]:
        command = [str(self.programs / f"llama-{program}"), *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")

    def perplexity(self, text: Path, context: int, chunks: int) -> float:
        done = self.call("perplexity", "-m", self.model, "-f", text, "-c", context, "--chunks", chunks, "-ngl", 0)
        return float(re.findall(r"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr)[0])

    def token_seconds(self, prompt: int, tokens: int, threads: int) -> float:
        """The better of its two ways to attend."""
        flags = ["-p", 0, "-d", prompt, "-n", tokens, "-t", threads, "-r", 2, "-fa", "0,1", "-ngl", 0, "-o", "json"]
        rows = json.loads(self.call("bench", "-m", self.model, *flags).stdout)
        return float(min(min(row["samples_ns"]) for row in rows) / 1e9 / tokens)
