"""convert --weights and --calibrate, and --precision."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from quantized_networks import classifier, error, picture

import strida


@pytest.fixture
def convert(cli, onnx_model):
    source = onnx_model(classifier())
    Path("samples").mkdir()
    return lambda *flags, **expected: cli("convert", source, "-o", "out.strida", *flags, **expected)


def test_weights_with_inputs_show_what_they_cost(convert, cli):
    np.savez("inputs.npz", **picture())
    convert()
    cli("run", "out.strida", "--inputs", "inputs.npz", "-o", "expected.npz")
    text = convert("--weights", "int4", "--block-size", 16, "--inputs", "inputs.npz")
    moved = error(strida.Session("out.strida").run(picture())["y"], np.load("expected.npz")["y"])
    assert "Layers: 1 fp32, 8 int4, 1 int8" in text
    assert f"{moved:.2%}" in text
    assert "did not agree" in cli("verify", "out.strida", ".", status=1)
    assert "Passed" in cli("verify", "out.strida", ".", "--max-error", 0.3)


def test_verify_checks_the_conversion_before_it_is_compressed(convert):
    text = convert("--weights", "int4", "--verify")
    assert "Beside the original" in text
    assert "Passed" in text


def test_a_folder_may_hold_archives_arrays_pictures_and_cases(convert):
    np.savez("samples/a.npz", **picture(1))
    np.save("samples/b.npy", picture(2)["x"])
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 30, 3), np.uint8)).save("samples/c.png")
    Path("samples/d").mkdir()
    np.savez("samples/d/inputs.npz", **picture(3))
    Path("samples/labels.txt").write_text("cat")
    report = json.loads(convert("--calibrate", "samples", "--keep-float", 2, "--mean", 128, "--json"))
    worst = sorted(report["layers"], key=lambda layer: -layer["output_error"])
    assert [layer["weights"] for layer in worst] == ["fp32"] * 2 + ["int8"] * 8
    assert report["outputs"][0]["error"] < 0.05


@pytest.mark.parametrize("name", ["b.jpg", "b.JPG"])
def test_a_damaged_sample_is_not_passed_over(convert, name):
    np.savez("samples/a.npz", **picture(1))
    Path("samples", name).write_text("<html>")
    assert f"{name} is not what its name says" in convert("--calibrate", "samples", status=1)


def test_a_picture_of_another_format_is_not_passed_over(convert):
    np.savez("samples/a.npz", **picture(1))
    Image.new("RGB", (8, 8)).save("samples/b.webp")
    assert "b.webp: it is a picture in the WebP format" in convert("--calibrate", "samples", status=1)


def test_bad_samples_are_named(convert):
    assert "samples has no samples" in convert("--calibrate", "samples", status=1)
    assert "cannot read the calibration folder" in convert("--calibrate", "nowhere", status=1)
    np.save("samples/wide.npy", np.zeros((1, 3, 24, 25), np.float32))
    text = convert("--calibrate", "samples", status=1)
    assert "wide.npy" in text
    assert "[1, 3, 24, 25]" in text
    assert not Path("out.strida").exists()


@pytest.mark.parametrize(
    "flags",
    [
        ["--weights", "int3"],
        ["--weights", "int4", "--block-size", "12"],
        ["--keep-float", 1],
        ["--json"],
        ["--mean", 1],
    ],
)
def test_flags_that_do_not_go_together(convert, flags):
    convert(*flags, status=2)


def test_a_precision_that_cannot_run_is_reported(convert, cli):
    convert()
    text = cli("bench", "out.strida", "--backend", "reference", "--precision", "fp16", "--runs", 1, warns=True)
    assert "fp16 (ran as fp32)" in text
    assert "it ran in fp32" in text
