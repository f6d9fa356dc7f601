"""Export a checkpoint of Hugging Face's transformers to ONNX, with its tokenizer and settings beside it.

python export.py google/vit-base-patch16-224 vit
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

Axes = dict[int, str]  # The names of those whose size may vary.
Inputs = dict[str, tuple[Tensor, Axes]]

TOKENS = {0: "batch", 1: "tokens"}
SOURCE = {0: "batch", 1: "source"}


class Graph(torch.nn.Module):  # type: ignore[misc]
    """One ONNX file: a function of flat tensors, with an example of each. An axis of size 1 would be fixed at 1."""

    def __init__(self, model: Any, function: Callable[..., Sequence[Tensor]], inputs: Inputs, outputs: list[str]):
        super().__init__()
        self.model, self.function, self.inputs, self.outputs = model, function, inputs, outputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*tensors))

    def save(self, path: Path, dynamo: bool) -> None:
        examples, axes = zip(*self.inputs.values(), strict=True)
        options: dict[str, Any] = {"input_names": list(self.inputs), "output_names": self.outputs, "dynamo": dynamo}
        if dynamo:
            options |= {"dynamic_shapes": {"tensors": axes}, "external_data": False, "verbose": False}
        else:
            options |= {"dynamic_axes": dict(zip(self.inputs, axes, strict=True))}
        torch.onnx.export(self.eval(), examples, path, **options)


def ones(*shape: int) -> Tensor:
    return torch.ones(shape, dtype=torch.int64)


def cache_names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}.{layer}.{kind}" for layer in range(layers) for kind in ("key", "value")]


def cache_inputs(prefix: str, layers: int, heads: int, length: int, width: int) -> Inputs:
    return {
        name: (torch.zeros(2, heads, length, width), {0: "batch", 2: prefix}) for name in cache_names(prefix, layers)
    }


def to_cache(tensors: Sequence[Tensor]) -> Any:
    return transformers.DynamicCache(list(zip(tensors[::2], tensors[1::2], strict=True)))


def from_cache(cache: Any) -> list[Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def vision(model: Any) -> dict[str, Graph]:
    outputs = {"vit": ["logits"], "dinov2": ["last_hidden_state", "pooler_output"], "detr": ["logits", "pred_boxes"]}
    kind = model.config.model_type

    def look(pixel_values: Tensor) -> list[Tensor]:
        result = model(pixel_values)
        return [result[name] for name in outputs[kind]]

    if kind == "vit":  # Its position embeddings fit one size.
        pixels = torch.zeros(2, 3, model.config.image_size, model.config.image_size), {0: "batch"}
    else:
        pixels = torch.zeros(2, 3, 224, 280), {0: "batch", 2: "height", 3: "width"}
    return {"model": Graph(model, look, {"pixel_values": pixels}, outputs[kind])}


def language(model: Any) -> dict[str, Graph]:
    def step(input_ids: Tensor, attention_mask: Tensor, position_ids: Tensor, *past: Tensor) -> list[Tensor]:
        cache = to_cache(past)
        result = model(input_ids, attention_mask=attention_mask, position_ids=position_ids, past_key_values=cache)
        return [result.logits, *from_cache(cache)]

    config = model.config
    layers, heads = config.num_hidden_layers, config.num_attention_heads
    inputs = {
        "input_ids": (ones(2, 3), TOKENS),
        "attention_mask": (ones(2, 8), {0: "batch", 1: "total"}),
        "position_ids": (ones(2, 3), TOKENS),
        **cache_inputs("past", layers, getattr(config, "num_key_value_heads", heads), 5, config.hidden_size // heads),
    }
    return {"model": Graph(model, step, inputs, ["logits", *cache_names("present", layers)])}


def encoder_and_decoder(model: Any, source: Inputs, length: int, projections: list[Any]) -> dict[str, Graph]:
    """The encoder also makes the keys and values of cross-attention, so that one decoder serves for every step."""
    layers, heads = len(projections) // 2, model.config.num_attention_heads
    width = projections[0].out_features // heads
    masks = {name: port for name, port in source.items() if name == "attention_mask"}

    def encode(*tensors: Tensor) -> list[Tensor]:
        hidden = model.get_encoder()(*tensors).last_hidden_state
        split = (*hidden.shape[:2], heads, width)
        return [hidden, *(project(hidden).view(split).transpose(1, 2) for project in projections)]

    def decode(input_ids: Tensor, *tensors: Tensor) -> list[Tensor]:
        past, cross = tensors[: 2 * layers], tensors[2 * layers : 4 * layers]
        cache = transformers.EncoderDecoderCache(to_cache(past), to_cache(cross))
        encoded = (cross[0][:, 0],)  # Given the keys and values, the decoder reads only its length.
        mask = dict(zip(masks, tensors[4 * layers :], strict=True))
        result = model(decoder_input_ids=input_ids, encoder_outputs=encoded, past_key_values=cache, **mask)
        return [result.logits, *from_cache(cache.self_attention_cache)]

    inputs = {
        "input_ids": (ones(2, 3), TOKENS),
        **cache_inputs("past", layers, heads, 5, width),
        **cache_inputs("source", layers, heads, length, width),
        **masks,
    }
    return {
        "encoder": Graph(model, encode, source, ["last_hidden_state", *cache_names("source", layers)]),
        "decoder": Graph(model, decode, inputs, ["logits", *cache_names("present", layers)]),
    }


def whisper(model: Any) -> dict[str, Graph]:
    length = model.config.max_source_positions
    source = {"input_features": (torch.zeros(2, model.config.num_mel_bins, 2 * length), {0: "batch"})}
    attentions = [layer.encoder_attn for layer in model.get_decoder().layers]
    return encoder_and_decoder(model, source, length, [p for a in attentions for p in (a.k_proj, a.v_proj)])


def t5(model: Any) -> dict[str, Graph]:
    source = {"input_ids": (ones(2, 7), SOURCE), "attention_mask": (ones(2, 7), SOURCE)}
    attentions = [block.layer[1].EncDecAttention for block in model.get_decoder().block]
    return encoder_and_decoder(model, source, 7, [p for a in attentions for p in (a.k, a.v)])


KINDS = {
    "vit": ("AutoModelForImageClassification", vision),
    "dinov2": ("AutoModel", vision),
    "detr": ("AutoModelForObjectDetection", vision),
    "gpt2": ("AutoModelForCausalLM", language),
    "llama": ("AutoModelForCausalLM", language),
    "whisper": ("AutoModelForSpeechSeq2Seq", whisper),
    "t5": ("AutoModelForSeq2SeqLM", t5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint", help=f"a name on the hub, or a folder, of one of the kinds {', '.join(KINDS)}")
    parser.add_argument("folder", type=Path, help="a new folder for the result")
    parser.add_argument("--torchscript", action="store_true", help="use PyTorch's older exporter")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists; name a new folder")
    kind = transformers.AutoConfig.from_pretrained(arguments.checkpoint).model_type
    if kind not in KINDS:
        parser.error(f"{arguments.checkpoint} is of the kind {kind}, but this script knows only {', '.join(KINDS)}")

    loader, graphs = KINDS[kind]
    model = getattr(transformers, loader).from_pretrained(arguments.checkpoint, dtype=torch.float32)
    arguments.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.folder.parent) as scratch, torch.no_grad():
        draft = Path(scratch) / "draft"
        model.config.save_pretrained(draft)
        if model.can_generate():
            model.generation_config.save_pretrained(draft)
        transformers.AutoProcessor.from_pretrained(arguments.checkpoint).save_pretrained(draft)
        for name, graph in graphs(model).items():
            graph.save(draft / f"{name}.onnx", dynamo=not arguments.torchscript)
        draft.rename(arguments.folder)
    print(f"Wrote {arguments.folder}")


if __name__ == "__main__":
    main()
