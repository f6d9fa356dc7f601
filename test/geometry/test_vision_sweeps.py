"""Operators that sample or place pixels by positions that are data, against ONNX Runtime and ONNX's evaluator."""

import numpy as np
import pytest
from small_models import (
    Model,
    assert_close,
    by_onnxruntime,
    by_specification,
    i64,
    ints,
    noise,
    pick,
    replaying,
    single,
    sweep,
)


def boxes(rng, count):
    """Some reach outside an image of 20 by 20, and a few are empty or inside out."""
    corners = rng.uniform(-4, 18, (count, 2))
    return np.float32(np.c_[corners, corners + rng.uniform(-1, 16, (count, 2))])


def roi_align(rng):
    x, count = noise(rng, ints(rng, 1, [3, 5, 20, 20], 4)), pick(rng, 1, 2, 7)
    opset = pick(rng, 10, 16)
    return single(
        "RoiAlign",
        x,
        boxes(rng, count),
        i64(ints(rng, 0, len(x) - 1, count)),
        opset=opset,
        mode=pick(rng, "avg", "avg", "max"),
        coordinate_transformation_mode=pick(rng, None, "output_half_pixel") if opset > 10 else None,
        output_height=pick(rng, 1, 3, 7),
        output_width=pick(rng, 1, 2, 7),
        sampling_ratio=pick(rng, 0, 0, 1, 2, 5),
        spatial_scale=pick(rng, 1.0, 0.5, 0.3),
    )


def max_roi_pool(rng):
    x, count = noise(rng, ints(rng, 1, [3, 5, 20, 20], 4)), pick(rng, 1, 2, 7)
    rois = np.float32(np.c_[ints(rng, 0, len(x) - 1, count), np.round(boxes(rng, count) * 2) / 2])
    return single("MaxRoiPool", x, rois, opset=21, pooled_shape=ints(rng, 1, 5, 2), spatial_scale=pick(rng, 1.0, 0.5))


def deform_conv(rng, axes=2):
    batch, groups, offset_groups, each, outputs = ints(rng, 1, 2, 5)
    image, kernel = np.array(ints(rng, 5, 7, axes)), ints(rng, 1, 3, axes)
    strides, dilations, pads = ints(rng, 1, 2, axes), ints(rng, 1, 2, axes), ints(rng, 0, 2, 2 * axes)
    points = (image + pads[:axes] + pads[axes:] - np.multiply(dilations, np.subtract(kernel, 1)) - 1) // strides + 1
    taps = offset_groups * np.prod(kernel)
    return single(
        "DeformConv",
        noise(rng, (batch, groups * offset_groups * each, *image)),
        noise(rng, (groups * outputs, offset_groups * each, *kernel)),
        noise(rng, (batch, taps * axes, *points)) * 2,
        pick(rng, None, noise(rng, groups * outputs)),
        pick(rng, None, noise(rng, (batch, taps, *points))),
        group=groups,
        offset_group=offset_groups,
        strides=strides,
        dilations=dilations,
        pads=pads,
    )


def max_unpool(rng):
    axes = pick(rng, 1, 2, 3)
    window = {"kernel_shape": ints(rng, 2, 3, axes), "strides": ints(rng, 1, 3, axes)}
    model = Model()
    x = model.input(noise(rng, ints(rng, 1, 3, 2) + ints(rng, 3, 8, axes)))
    model.op("MaxUnpool", *model.op("MaxPool", x, outputs=2, **window), model.op("Shape", x), **window)
    return model


@pytest.mark.parametrize("make", [roi_align, max_roi_pool, deform_conv, max_unpool])
def test_sweep(run, make):
    for seed, rng in sweep(40):
        with replaying(seed, model := make(rng)):
            assert_close(run(model), by_onnxruntime(model))


@pytest.mark.parametrize("axes", [1, 3])
def test_deform_conv_by_whole_offsets_is_a_conv_of_a_shifted_image(run, axes):
    rng = np.random.default_rng(0)
    x, w = noise(rng, (2, 3, *[5] * axes)), noise(rng, (4, 3, *[2] * axes))
    offsets = np.zeros((2, 2**axes, axes, *[4] * axes), np.float32)
    offsets[:, :, -1] = 1
    shifted = np.concatenate([x[..., 1:], np.zeros_like(x[..., :1])], -1)
    model = single("DeformConv", x, w, offsets.reshape(2, -1, *[4] * axes))
    assert_close(run(model), by_specification(single("Conv", shifted, w)))


@pytest.mark.parametrize("sampling_ratio", [0, 2])
def test_roi_align_follows_the_number_of_detections(load, sampling_ratio):
    rng = np.random.default_rng(0)
    model = Model(opset=16)
    x, scores = model.input(noise(rng, (1, 4, 20, 20))), model.input(noise(rng, 40))
    kept = model.op("Squeeze", model.op("NonZero", model.op("Greater", scores, np.float32(0))), [0])
    rois = model.op("Gather", boxes(rng, 40) + np.float32([0, 0, 2, 2]), kept)
    pooled = model.op(
        "RoiAlign", x, rois, model.op("Mul", kept, 0), output_height=3, output_width=2, sampling_ratio=sampling_ratio
    )
    model.op("ReduceSum", pooled, [1])
    session, plans = load(model.proto()), []
    for count in [40, 39, *range(6), *range(6), *rng.permutation(41)]:
        model.feeds[scores] = np.float32(rng.permutation(40) < count)
        assert_close(list(session.run(model.feeds).values()), by_onnxruntime(model))
        plans.append(session.stats()["plans_built"])
    assert sum(plans[14:]) == 0, plans
