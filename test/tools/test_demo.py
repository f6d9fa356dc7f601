"""The digit reader in examples/, through the command."""

import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/digits"


def test_demo_reads_the_sample(strida_command, tmp_path):
    environment = os.environ | {"STRIDA_DEMO_FOLDER": str(tmp_path / "a folder")}
    text = subprocess.check_output([EXAMPLE / "demo.sh", strida_command], env=environment, text=True)
    assert text.endswith("sample.png reads: 31415926\n")
    assert "median" in text
    assert "Copies that remain" in text


def test_a_wider_and_larger_picture(cli):
    sample = Image.open(EXAMPLE / "sample.png")
    twice = Image.new("L", (sample.width * 2, sample.height))
    twice.paste(sample)
    twice.paste(sample, (sample.width, 0))
    twice.resize((twice.width * 3, twice.height * 3)).convert("RGB").save("twice.jpg")
    assert str([3, 1, 4, 1, 5, 9, 2, 6] * 2) in cli("run", EXAMPLE / "model.onnx", "--input", "twice.jpg")


@pytest.mark.parametrize("width", [1, 200])
def test_a_blank_picture(cli, width):
    Image.new("L", (width, 32), 255).save("blank.png")
    assert cli("run", EXAMPLE / "model.onnx", "--input", "blank.png") == "digits: int64[0] = []\n"
