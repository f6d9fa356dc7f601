"""Export the network workloads with seeded weights: networks.py OUT_DIR [NAME ...]."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from case_folder import record
from torch import Tensor, nn


@dataclass
class Network:
    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: list[str] = field(default_factory=lambda: ["output"])
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)


def conv_block(c_in: int, c_out: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(c_in, c_out, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(c_out), nn.SiLU())


class SplitStage(nn.Module):
    """Split the channels, refine one half repeatedly, concatenate every step."""

    def __init__(self, c_in: int, c_out: int, depth: int) -> None:
        super().__init__()
        half = c_out // 2
        self.enter = conv_block(c_in, c_out)
        self.steps = nn.ModuleList(
            nn.Sequential(conv_block(half, half, 3), conv_block(half, half, 3)) for _ in range(depth)
        )
        self.leave = conv_block((2 + depth) * half, c_out)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).chunk(2, 1))
        for step in self.steps:
            parts.append(parts[-1] + step(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class Detector(nn.Module):
    """A one-stage detector: space-to-depth stem, split stages, upsampling neck, box decode."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_block(12, 16, 3), conv_block(16, 32, 3, 2), SplitStage(32, 32, 1))
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(c, 2 * c, 3, 2), SplitStage(2 * c, 2 * c, depth))
            for c, depth in ((32, 2), (64, 2), (128, 1))
        )
        self.pooled = conv_block(4 * 256, 256)
        self.up = nn.ModuleList([SplitStage(384, 128, 1), SplitStage(192, 64, 1)])
        self.heads = nn.ModuleList(nn.Sequential(conv_block(c, 64, 3), nn.Conv2d(64, 144, 1)) for c in (256, 128, 64))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(torch.cat([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1))
        skips = []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        pools = [x]
        for _ in range(3):
            pools.append(F.max_pool2d(pools[-1], 5, 1, 2))
        levels = [self.pooled(torch.cat(pools, 1))]
        for stage, skip in zip(self.up, skips[1::-1], strict=True):
            levels.append(stage(torch.cat([F.interpolate(levels[-1], scale_factor=2.0), skip], 1)))
        cells = torch.cat([head(level).flatten(2) for head, level in zip(self.heads, levels, strict=True)], 2)
        bins, scores = cells.split((64, 80), 1)
        weights = bins.unflatten(1, (4, 16)).transpose(1, 2).softmax(1)
        boxes = (weights * torch.arange(16.0).view(1, 16, 1, 1)).sum(1)
        return torch.cat([boxes, scores.sigmoid()], 1)


class DecoderLayer(nn.Module):
    """Grouped-query attention with rotary positions and a key/value cache, then a gated MLP."""

    def __init__(self) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.ones(2, 576))
        self.qkv = nn.Linear(576, 15 * 64, bias=False)
        self.out = nn.Linear(576, 576, bias=False)
        self.gate_up = nn.Linear(576, 2 * 1536, bias=False)
        self.down = nn.Linear(1536, 576, bias=False)

    def norm(self, x: Tensor, which: int) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * self.gains[which]

    def forward(self, x: Tensor, angle: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        def rotate(t: Tensor) -> Tensor:
            return t * angle.cos() + torch.cat([-t[..., 32:], t[..., :32]], -1) * angle.sin()

        def per_query_head(t: Tensor) -> Tensor:
            return t[:, :, None].expand(-1, -1, 3, -1, -1).reshape(1, 9, -1, 64)

        q, k, v = self.qkv(self.norm(x, 0)).view(1, 1, 15, 64).transpose(1, 2).split((9, 3, 3), 1)
        keys, values = torch.cat([keys, rotate(k)], 2), torch.cat([values, v], 2)
        scores = (rotate(q) @ per_query_head(keys).transpose(2, 3) / 8).softmax(-1)
        x = x + self.out((scores @ per_query_head(values)).transpose(1, 2).reshape(1, 1, 576))
        gate, up = self.gate_up(self.norm(x, 1)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up), keys, values


class DecoderStep(nn.Module):
    LAYERS = 8

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(8192, 576)
        self.layers = nn.ModuleList(DecoderLayer() for _ in range(self.LAYERS))
        self.head = nn.Linear(576, 8192, bias=False)
        self.register_buffer("rates", (1e4 ** -(torch.arange(32) / 32)).repeat(2))

    def forward(self, token: Tensor, position: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        x, angle, present = self.embed(token), position.float() * self.rates, []
        for i, layer in enumerate(self.layers):
            x, *cache = layer(x, angle, past[2 * i], past[2 * i + 1])
            present += cache
        return self.head(x), *present


def decoder_step() -> Network:
    slots = [f"{kind}{i}" for i in range(DecoderStep.LAYERS) for kind in "kv"]
    past = {f"past_{slot}": torch.randn(1, 3, 1024, 64) for slot in slots}
    inputs = {"token": torch.tensor([[17]]), "position": torch.tensor([[1024]]), **past}
    outputs = ["logits", *(f"present_{slot}" for slot in slots)]
    return Network(DecoderStep(), inputs, outputs, {name: {2: "past"} for name in past})


class Encoder(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        # A ready-made additive mask keeps the export independent of the library's mask helpers.
        additive = (1.0 - attention_mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        return self.model(input_ids=input_ids, attention_mask=additive).last_hidden_state


def minilm() -> Network:
    from transformers import BertConfig, BertModel

    config = BertConfig(
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=1536,
        attn_implementation="eager",
    )
    inputs = {
        "input_ids": torch.randint(config.vocab_size, (1, 128)),
        "attention_mask": (torch.arange(128) < 100).long()[None],
    }
    axes = {name: {0: "batch", 1: "tokens"} for name in inputs}
    return Network(Encoder(BertModel(config, add_pooling_layer=False)), inputs, dynamic_axes=axes)


def super_resolution() -> Network:
    module = nn.Sequential(
        nn.ReflectionPad2d(2),
        nn.Conv2d(3, 32, 5),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 48, 3, padding=1),
        nn.PixelShuffle(4),
    )
    return Network(module, {"image": torch.rand(1, 3, 180, 320)})


def classifier(name: str) -> Callable[[], Network]:
    def build() -> Network:
        import torchvision

        return Network(torchvision.models.get_model(name), {"image": torch.randn(1, 3, 224, 224)})

    return build


CLASSIFIERS = (
    "mobilenet_v2",
    "mobilenet_v3_large",
    "squeezenet1_1",
    "shufflenet_v2_x1_0",
    "efficientnet_b0",
    "resnet50",
    "swin_t",
)
NETWORKS: dict[str, Callable[[], Network]] = {
    **{name: classifier(name) for name in CLASSIFIERS},
    "detector": lambda: Network(Detector(), {"image": torch.rand(1, 3, 416, 416)}),
    "super_resolution": super_resolution,
    "minilm": minilm,
    "decoder_step": decoder_step,
}


@torch.no_grad()
def enliven(network: Network) -> None:
    """Make every bias and gain matter, and fit batch norms so that the signal survives the depth."""
    for parameter in network.module.parameters():
        if parameter.ndim == 1:
            parameter += 0.05 * torch.randn_like(parameter)
    network.module.eval()
    norms = [m for m in network.module.modules() if isinstance(m, nn.BatchNorm2d)]
    if norms:
        for norm in norms:
            norm.momentum = 1.0
            norm.train()
        (image,) = network.inputs.values()
        network.module(torch.cat([image, torch.randn_like(image), torch.rand_like(image)]))
        network.module.eval()


def export(folder: Path, build: Callable[[], Network]) -> None:
    torch.manual_seed(0)
    network = build()
    enliven(network)
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        network.module,
        tuple(network.inputs.values()),
        str(folder / "model.onnx"),
        input_names=list(network.inputs),
        output_names=network.outputs,
        dynamic_axes=network.dynamic_axes,
        opset_version=17,
        dynamo=False,
    )
    record(folder, {name: value.numpy() for name, value in network.inputs.items()})


if __name__ == "__main__":
    for name in sys.argv[2:] or NETWORKS:
        export(Path(sys.argv[1]) / name, NETWORKS[name])
