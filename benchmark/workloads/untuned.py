"""Export timm networks that the engine is not tuned on, with seeded weights: untuned.py OUT_DIR [NAME ...]."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

import timm
import torch
from networks import Network, export

# Each one's height and width. Those that are not a multiple of 32 leave ragged tiles at every stage.
SIZES = {
    "resnet34": (224, 224),
    "regnety_008": (199, 263),
    "densenet121": (224, 224),
    "inception_v3": (299, 299),
    "mnasnet_100": (161, 225),
    "ghostnet_100": (256, 192),
    "convnext_atto": (236, 204),
    "deit_tiny_patch16_224": (224, 224),
    "mobilevit_xxs": (256, 256),
}


def build(name: str) -> Network:
    module = timm.create_model(name, pretrained=False)
    with torch.no_grad():
        for parameter in module.parameters():
            # timm starts the last gain of a residual branch at about 0, which would hide the branch from the check.
            if parameter.ndim == 1 and parameter.abs().max() < 1e-3:
                parameter.uniform_(0.1, 0.3)
    return Network(module, {"image": torch.randn(1, 3, *SIZES[name])})


if __name__ == "__main__":
    for name in sys.argv[2:] or SIZES:
        export(Path(sys.argv[1]) / name, partial(build, name))
