"""The models, each with two sets of inputs of different shapes. The first is the one that is most used."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cases import Arrays
from engines import OnnxRuntime, port_names

from published import kokoro, media, sources
from published.sources import from_hub, from_wheel

Feeds = dict[str, Arrays]  # By a few words on their size.

MINILM = "Xenova/all-MiniLM-L6-v2"
VIT = "google/vit-base-patch16-224"
DINO = "facebook/dinov2-small"
DETR = "facebook/detr-resnet-50"
GPT2 = "distilbert/distilgpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
T5 = "google-t5/t5-small"

PROSE = " ".join([*media.SENTENCES] * 4)


@dataclass
class Recipe:
    model: Callable[[], Path]
    feeds: Callable[[Path], Feeds]  # Given the model.


def token_ids(tokenizer: Path, text: str) -> list[int]:
    from tokenizers import Tokenizer

    encoder = Tokenizer.from_file(str(tokenizer))
    encoder.no_padding()
    encoder.no_truncation()
    return list(encoder.encode(text).ids)


def text_batch(tokenizer: Path, lengths: Sequence[int], pad_left: bool = False) -> Arrays:
    ids, width = token_ids(tokenizer, PROSE), max(lengths)
    mask = (np.arange(width) < np.array(lengths)[:, None]).astype(np.int64)
    mask = mask[:, ::-1].copy() if pad_left else mask
    rows = np.array([ids[7 * row : 7 * row + width] for row in range(len(lengths))])
    return {"input_ids": rows * mask, "attention_mask": mask}


def reference(model: Path, inputs: Arrays) -> Arrays:
    return OnnxRuntime().load(model, threads=1)(inputs)


def minilm(_: Path) -> Feeds:
    def sentences(*lengths: int) -> Arrays:
        batch = text_batch(from_hub(MINILM, "tokenizer.json"), lengths)
        return {**batch, "token_type_ids": batch["attention_mask"] * (np.arange(max(lengths)) >= 20)}

    return {"128 tokens": sentences(128), "3 x 45 tokens": sentences(45, 23, 31)}


def piper(_: Path) -> Feeds:
    return {f"{len(phonemes)} phonemes": media.voice_inputs(phonemes) for phonemes in media.PHONEMES[:2]}


def silero(model: Path, second_rate: int) -> Feeds:
    def after_a_chunk(batch: int, rate: int) -> Arrays:
        chunks = media.chunks(media.speech(0)[:: media.RATE // rate], rate)[20:]
        first = {"input": chunks[:batch], "state": np.zeros((2, batch, 128), np.float32), "sr": np.array(rate)}
        return first | {"input": chunks[1 : batch + 1], "state": reference(model, first)["stateN"]}

    return {"32 ms": after_a_chunk(1, media.RATE), f"3 x 32 ms at {second_rate} Hz": after_a_chunk(3, second_rate)}


def silero_sequence(_: Path) -> Feeds:
    chunks, zeros = media.chunks(media.monologue(17)[0]), np.zeros((1, 1, 128), np.float32)
    return {f"{count} x 32 ms": {"input": chunks[:count], "h": zeros, "c": zeros} for count in (512, 75)}


def text_detector(_: Path) -> Feeds:
    page, text = media.picture("page.png"), media.picture("text.png")
    return {
        "736 x 1472": {"x": media.pixels([page], 736, 1472)},
        "2 x 192 x 416": {"x": media.pixels([page, text], 192, 416)},
    }


def text_lines(_: Path, widths: tuple[int, int]) -> Feeds:
    page = media.picture("page.png")
    lines = [page.crop((0, top, 190, top + 20)) for top in (47, 65, 83, 101, 119)]
    return {
        f"6 x 48 x {widths[0]}": {"x": media.pixels([*lines, lines[0].rotate(180)], 48, widths[0])},
        f"48 x {widths[1]}": {"x": media.pixels([page.crop((0, 8, 300, 38))], 48, widths[1])},
    }


def export_resnet18() -> Path:
    model = sources.FOLDER / "exports" / "resnet18.onnx"
    if not model.exists():
        import timm
        import torch

        from_hub("timm/resnet18.a1_in1k", "model.safetensors")
        network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        sizes = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
        options = {"input_names": ["pixel_values"], "dynamic_shapes": (sizes,), "external_data": False}
        with sources.drafted(model) as draft:
            torch.onnx.export(network, (torch.zeros(2, 3, 224, 224),), draft, verbose=False, **options)
    return model


def photographs(first: tuple[int, int], second: tuple[int, int]) -> Callable[[Path], Feeds]:
    return lambda _: {
        f"{first[0]} x {first[1]}": {"pixel_values": media.imagenet_pixels(["coffee.png"], *first)},
        f"2 x {second[0]} x {second[1]}": {
            "pixel_values": media.imagenet_pixels(["chelsea.png", "astronaut.png"], *second)
        },
    }


def empty_cache(model: Path, batch: int) -> Arrays:
    import onnx

    ports = {port.name: port.type.tensor_type.shape.dim for port in onnx.load(model).graph.input}
    return {
        name: np.zeros((batch, sizes[1].dim_value, 0, sizes[3].dim_value), np.float32)
        for name, sizes in ports.items()
        if name.startswith("past.")
    }


def cache_after(model: Path, inputs: Arrays) -> Arrays:
    outputs = reference(model, {**inputs, **empty_cache(model, len(inputs["input_ids"]))})
    return {name.replace("present.", "past."): value for name, value in outputs.items() if name != "logits"}


def language_model(model: Path) -> Feeds:
    def prompts(*lengths: int) -> dict[str, Any]:
        batch = text_batch(model.with_name("tokenizer.json"), lengths, pad_left=True)
        return {**batch, "position_ids": np.maximum(batch["attention_mask"].cumsum(1) - 1, 0)}

    whole = prompts(128)
    past = cache_after(model, {name: value[:, :-1] for name, value in whole.items()})
    last = {name: whole[name][:, -1:] for name in ("input_ids", "position_ids")}
    return {
        "a token after 127": {**whole, **last, **past},
        "2 prompts of 32 tokens": {**prompts(32, 25), **empty_cache(model, 2)},
    }


def whisper_encoder(model: Path) -> Feeds:
    from transformers import WhisperFeatureExtractor

    extract = WhisperFeatureExtractor.from_pretrained(model.parent)
    sounds = [media.monologue(30)[0], media.speech(1), media.speech(2)]
    features = extract(sounds, sampling_rate=media.RATE, return_tensors="np")["input_features"]
    return {"30 s": {"input_features": features[:1]}, "2 x 30 s": {"input_features": features[1:]}}


def t5_encoder(model: Path) -> Feeds:
    tokenizer = model.with_name("tokenizer.json")
    return {"128 tokens": text_batch(tokenizer, [128]), "2 x 23 tokens": text_batch(tokenizer, [23, 14])}


def decoder(model: Path, encoder_feeds: Callable[[Path], Feeds]) -> Feeds:
    encoder = model.with_name("encoder.onnx")
    start = json.loads(model.with_name("config.json").read_text())["decoder_start_token_id"]
    ids = np.array([[start, *token_ids(model.with_name("tokenizer.json"), PROSE)[1:32]]])
    wanted = set(port_names(model)[0]) - {"input_ids"}
    one, two = (
        {name: value for name, value in {**inputs, **reference(encoder, inputs)}.items() if name in wanted}
        for inputs in encoder_feeds(encoder).values()
    )
    past = cache_after(model, {**one, "input_ids": ids[:, :-1]})
    return {
        "a token after 31": {**one, **past, "input_ids": ids[:, -1:]},
        "2 prompts of 4 tokens": {**two, **empty_cache(model, 2), "input_ids": ids[:, :4].repeat(2, 0)},
    }


def silero_file(name: str = "silero_vad") -> Path:
    return from_wheel("silero-vad", f"silero_vad/data/{name}.onnx")


def rapidocr_file(name: str) -> Path:
    return from_wheel("rapidocr", f"rapidocr/models/{name}.onnx")


def exported_file(repository: str, exporter: str, part: str) -> Path:
    return sources.exported(repository, exporter) / f"{part}.onnx"


def by_both_exporters(repository: str, **parts: Callable[[Path], Feeds]) -> dict[str, Recipe]:
    return {
        f"{Path(repository).name}-{part}-{exporter}".replace("-model-", "-"): Recipe(
            partial(exported_file, repository, exporter, part), feeds
        )
        for part, feeds in parts.items()
        for exporter in sources.EXPORTERS
    }


RECIPES = {
    "all-MiniLM-L6-v2": Recipe(partial(from_hub, MINILM, "onnx/model.onnx"), minilm),
    "piper-ljspeech-medium": Recipe(partial(from_hub, *media.VOICE), piper),
    "Kokoro-82M": Recipe(kokoro.with_seams, kokoro.feeds),
    "silero-vad": Recipe(silero_file, partial(silero, second_rate=8000)),
    "silero-vad-op15": Recipe(partial(silero_file, "silero_vad_16k_op15"), partial(silero, second_rate=media.RATE)),
    "silero-vad-sequence": Recipe(partial(silero_file, "silero_vad_16k_sequence"), silero_sequence),
    "rapidocr-det": Recipe(partial(rapidocr_file, "PP-OCRv6_det_small"), text_detector),
    "rapidocr-cls": Recipe(
        partial(rapidocr_file, "ch_ppocr_mobile_v2.0_cls_mobile"), partial(text_lines, widths=(192, 250))
    ),
    "rapidocr-rec": Recipe(partial(rapidocr_file, "PP-OCRv6_rec_small"), partial(text_lines, widths=(320, 481))),
    "resnet18": Recipe(export_resnet18, photographs((224, 224), (161, 250))),
    **by_both_exporters(VIT, model=photographs((224, 224), (224, 224))),
    **by_both_exporters(DINO, model=photographs((224, 224), (154, 322))),
    **by_both_exporters(DETR, model=photographs((800, 1200), (241, 333))),
    **by_both_exporters(GPT2, model=language_model),
    **by_both_exporters(SMOLLM, model=language_model),
    **by_both_exporters(WHISPER, encoder=whisper_encoder, decoder=partial(decoder, encoder_feeds=whisper_encoder)),
    **by_both_exporters(T5, encoder=t5_encoder, decoder=partial(decoder, encoder_feeds=t5_encoder)),
}


def record(name: str) -> tuple[Path, list[Path]]:
    """The model, and a case for each input shape with ONNX Runtime's outputs. They are kept for later runs."""
    folder = sources.FOLDER / name
    if not folder.exists():
        model = RECIPES[name].model()
        feeds = RECIPES[name].feeds(model)
        run = OnnxRuntime().load(model, threads=1)
        with sources.drafted(folder) as draft:
            for number, (size, inputs) in enumerate(feeds.items()):
                case = draft / f"shape_{number}"
                case.mkdir(parents=True)
                np.savez(case / "inputs.npz", allow_pickle=False, **inputs)
                np.savez(case / "expected.npz", allow_pickle=False, **run(inputs))
                (case / "size.txt").write_text(size)
            link(model, draft / "model.onnx")
    return folder / "model.onnx", sorted(folder.glob("shape_*"))


def link(source: Path, target: Path) -> None:
    """A hard link takes no room, and outlives the hub's cache."""
    try:
        os.link(source.resolve(), target)
    except OSError:  # They are on different file systems.
        shutil.copy(source, target)
