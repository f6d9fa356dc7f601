"""Say what a picture shows, with a vision transformer.

python export.py google/vit-base-patch16-224 vit
python classify_picture.py vit cat.jpg
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

import strida

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("folder", type=Path, help="what export.py wrote")
parser.add_argument("picture", type=Path)
arguments = parser.parse_args()

# A session takes an ONNX file as it is. strida.convert() writes a file that opens faster.
session = strida.Session(arguments.folder / "model.onnx")
config = json.loads((arguments.folder / "config.json").read_text())
settings = json.loads((arguments.folder / "preprocessor_config.json").read_text())

side = config["image_size"]
picture = Image.open(arguments.picture).convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
pixels = (np.asarray(picture) / 255 - settings["image_mean"]) / settings["image_std"]
batch = pixels.transpose(2, 0, 1)[None].astype(np.float32)

logits = session.run({"pixel_values": batch})["logits"][0]

odds = np.exp(logits - logits.max())
for index in np.argsort(-odds)[:3]:
    print(f"{odds[index] / odds.sum():6.1%}  {config['id2label'][str(index)]}")
