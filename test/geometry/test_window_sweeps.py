"""Convolutions, pools and Resize with random attributes."""

import itertools

import numpy as np
import pytest
from small_models import (
    Model,
    assert_close,
    assert_same,
    by_onnxruntime,
    by_specification,
    ints,
    noise,
    pick,
    ramp,
    replaying,
    single,
    sweep,
)


def draw_window(rng):
    rank = pick(rng, 1, 2, 2, 3)
    kernel, strides, dilations = ints(rng, 1, 4, rank), ints(rng, 1, 3, rank), ints(rng, 1, pick(rng, 1, 3), rank)
    return rank, {"kernel_shape": kernel, "strides": strides, "dilations": dilations}


def spans(window):
    return (np.array(window["kernel_shape"]) - 1) * window["dilations"] + 1


def same_pads(total, auto_pad):
    total = np.maximum(total, 0)
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return [*before.tolist(), *(total - before).tolist()]


def pads_for(window, sizes, auto_pad):
    if auto_pad == "VALID":
        return [0] * 2 * len(sizes)
    strides = np.array(window["strides"])
    return same_pads((-(-sizes // strides) - 1) * strides + spans(window) - sizes, auto_pad)


def test_conv(run):
    for seed, rng in sweep(200):
        rank, window = draw_window(rng)
        group, inputs, outputs = pick(rng, 1, 1, 2, 5), *ints(rng, 1, 4, 2)
        sizes = spans(window) + ints(rng, 0, 5, rank)
        x = noise(rng, (pick(rng, 1, 2), group * inputs, *sizes))
        w = noise(rng, (group * outputs, inputs, *window["kernel_shape"]))
        bias = pick(rng, None, noise(rng, group * outputs))
        auto_pad = pick(rng, "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        pads = ints(rng, 0, 4, 2 * rank) if auto_pad == "NOTSET" else pads_for(window, sizes, auto_pad)
        # ONNX Runtime refuses automatic padding with dilations.
        explicit = single("Conv", x, w, bias, group=group, pads=pads, **window)
        model = (
            explicit if auto_pad == "NOTSET" else single("Conv", x, w, bias, group=group, auto_pad=auto_pad, **window)
        )
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(explicit))


def conv_transpose(x, w, group, window, before, sizes):
    """Adds each tap of each input to its place in an output that is large enough, then crops."""
    strides, dilations = window["strides"], window["dilations"]
    room = np.multiply(x.shape[2:], strides) + spans(window) + sizes + before
    y = np.zeros((len(x), group, w.shape[1], *room))
    xs = x.reshape(len(x), group, -1, *x.shape[2:])
    ws = w.reshape(group, -1, *w.shape[1:])
    for tap in np.ndindex(*w.shape[2:]):
        place = [
            slice(t * d, t * d + n * s, s) for t, d, n, s in zip(tap, dilations, x.shape[2:], strides, strict=True)
        ]
        y[(..., *place)] += np.einsum("ngc...,gcm->ngm...", xs, ws[(..., *tap)])
    y = y[(..., *(slice(start, start + size) for start, size in zip(before, sizes, strict=True)))]
    return y.reshape(len(x), group * w.shape[1], *sizes).astype(x.dtype)


def draw_window_of_whole_strides(rng):
    """Every phase of the output has as many taps."""
    rank, window = draw_window(rng)
    window["kernel_shape"] = [stride * pick(rng, 1, 2, 3) for stride in window["strides"]]
    window["dilations"] = [pick(rng, 1, 2) if stride == 1 else 1 for stride in window["strides"]]
    return rank, window


@pytest.mark.parametrize(("draw", "count"), [(draw_window, 300), (draw_window_of_whole_strides, 100)])
def test_conv_transpose(run, draw, count):
    for seed, rng in sweep(count):
        rank, window = draw(rng)
        group, inputs, outputs = pick(rng, 1, 1, 2, 3), *ints(rng, 1, 3, 2)
        sizes, strides = np.array(ints(rng, 1, 5, rank)), np.array(window["strides"])
        x = noise(rng, (pick(rng, 1, 2), group * inputs, *sizes))
        w = noise(rng, (group * inputs, outputs, *window["kernel_shape"]))
        bias = pick(rng, None, noise(rng, group * outputs))
        attributes = {"group": group, "output_padding": ints(rng, 0, strides - 1, rank), **window}
        full = (sizes - 1) * strides + spans(window) + attributes["output_padding"]
        if rng.random() < 0.5:
            pads = attributes["pads"] = ints(rng, 0, np.tile((full - 1) // 2, 2), 2 * rank)
            shape = full - pads[:rank] - pads[rank:]
        else:
            attributes["auto_pad"] = pick(rng, "NOTSET", "SAME_UPPER", "SAME_LOWER")
            shape = sizes * strides
            if attributes["auto_pad"] == "NOTSET" or rng.random() < 0.3:
                shape = attributes["output_shape"] = ints(rng, 1, full + 1, rank)
            pads = same_pads(full - shape, attributes["auto_pad"])
        expected = conv_transpose(x, w, group, window, pads[:rank], shape)
        if bias is not None:
            expected += bias.reshape(-1, *[1] * rank)
        model = single("ConvTranspose", x, w, bias, **attributes)
        with replaying(seed, model):
            assert_close(run(model), [expected])


@pytest.mark.parametrize(("sizes", "outputs", "kernel", "stride"), [([9], 1, 64, 16), ([5, 6], 3, 8, 4)])
def test_conv_transpose_to_few_channels_is_one_convolution(load, sizes, outputs, kernel, stride):
    rng, model, rank = np.random.default_rng(0), Model(), len(sizes)
    x, w = model.input(noise(rng, [1, 8, *sizes])), noise(rng, [8, outputs, *[kernel] * rank])
    model.op("ConvTranspose", x, w, noise(rng, [outputs]), strides=[stride] * rank, pads=[1] * 2 * rank)
    session = load(model.proto())
    assert_close(session.run(model.feeds)[model.outputs[0]], by_onnxruntime(model)[0])
    assert session.stats()["dispatches"] <= 5  # Not 16. A raster on each side may take two on a GPU.


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_pool(run, op):
    for seed, rng in sweep(200):
        rank, window = draw_window(rng)
        sizes = spans(window) + ints(rng, 0, 5, rank)
        x = noise(rng, (*ints(rng, 1, 3, 2), *sizes))
        if op == "MaxPool":
            extra = {"outputs": pick(rng, 1, 2), "storage_order": pick(rng, 0, 1)}
        else:
            extra = {"count_include_pad": pick(rng, 0, 1)}
        auto_pad = pick(rng, "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if auto_pad == "NOTSET":
            pads = ints(rng, 0, np.tile(window["kernel_shape"], 2) - 1, 2 * rank)
            model = explicit = single(op, x, pads=pads, ceil_mode=pick(rng, 0, 1), **window, **extra)
        else:
            window["dilations"] = [1] * rank  # ONNX Runtime refuses pads as large as the kernel.
            model = single(op, x, auto_pad=auto_pad, **window, **extra)
            explicit = single(op, x, pads=pads_for(window, sizes, auto_pad), **window, **extra)
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(explicit))


TRANSFORMS = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
# ONNX's evaluator is off by one element where this gives a coordinate just short of a whole number.
SYMMETRIC = "half_pixel_symmetric"


def draw_target(rng, count):
    """The scales and the sizes, of which one is left out."""
    if rng.random() < 0.5:
        return None, ints(rng, 1, 14, count)
    return np.float32([pick(rng, 0.5, 0.6, 0.75, 1, 1.3, 2, 2.5, 3) for _ in range(count)]), None


def test_resize_by_interpolation(run):
    for seed, rng in sweep(300):
        x = noise(rng, ints(rng, 2, 9, rng.integers(1, 5)))
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)].tolist()
        scales, sizes = draw_target(rng, len(axes))
        transform = pick(rng, *TRANSFORMS, "tf_crop_and_resize")
        roi = np.float32([*rng.uniform(-0.2, 0.4, len(axes)), *rng.uniform(0.6, 1.2, len(axes))])
        model = single(
            "Resize",
            x,
            roi if transform == "tf_crop_and_resize" else None,
            scales,
            sizes,
            axes=axes,
            mode=pick(rng, "linear", "cubic"),
            coordinate_transformation_mode=transform,
            antialias=pick(rng, 0, 1),
            exclude_outside=pick(rng, 0, 1),
            cubic_coeff_a=pick(rng, -0.75, -0.5),
            extrapolation_value=9.0,
            keep_aspect_ratio_policy=pick(rng, "stretch", "not_smaller") if sizes else "stretch",
        )
        with replaying(seed, model):
            assert_close(run(model), by_specification(model))


def test_resize_images(run):
    for seed, rng in sweep(100):
        x = noise(rng, (2, 2, *ints(rng, 2, 9, 2)))
        scales = np.float32([1, 1, pick(rng, 0.5, 0.75, 1.6, 2), pick(rng, 0.6, 1.3, 3)])
        attributes = {
            "mode": pick(rng, "linear", "cubic"),
            "coordinate_transformation_mode": pick(rng, *TRANSFORMS, SYMMETRIC),
        }
        model = single("Resize", x, None, scales, **attributes)
        with replaying(seed, model):
            assert_close(run(model), by_onnxruntime(model))


def test_resize_to_nearest(run):
    for seed, rng in sweep(300):
        # Sizes start at 4 so that every scale changes them: ONNX Runtime copies a tensor whose shape stays.
        x = ramp(2, 2, *ints(rng, 4, pick(rng, 9, 60), 2), dtype=pick(rng, np.float32, np.uint8, np.int32))
        scales, sizes = draw_target(rng, 2)
        model = single(
            "Resize",
            x,
            None,
            scales,
            sizes,
            axes=[2, 3],
            coordinate_transformation_mode=pick(rng, *TRANSFORMS, SYMMETRIC),
            nearest_mode=pick(rng, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        )
        with replaying(seed, model):
            assert_same(run(model), by_onnxruntime(model))


def test_resize_of_old_opsets(run):
    x = ramp(1, 1, 7, 10)
    for mode, scale in itertools.product(("nearest", "linear"), (0.4, 0.7, 1.5, 2)):
        model = single("Resize", x, np.float32([1, 1, scale, scale]), mode=mode, opset=10)
        assert_close(run(model), by_onnxruntime(model))
    attributes = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    model = single("Resize", x, np.float32([]), np.float32([]), [1, 1, 3, 13], opset=11, **attributes)
    assert_same(run(model), by_onnxruntime(model))


def test_resized_integers_round_and_saturate(run):
    x = np.uint8([[0, 255, 255, 0, 0, 17]])
    model = single("Resize", x, None, None, [1, 17], mode="cubic")
    (exact,) = by_specification(single("Resize", np.float64(x), None, None, [1, 17], mode="cubic"))
    assert exact.min() < -1
    assert_same(run(model), [exact.round().clip(0, 255).astype(np.uint8)])
