"""Work that the planner fuses or chains, which must give what its operators would one by one."""

import numpy as np
from small_models import Model, assert_close, by_onnxruntime, noise, pick, replaying, sweep


def test_maps_after_a_reshaped_product_agree_with_onnxruntime(load):
    fused = 0
    for seed, rng in sweep(30):
        model = Model()
        groupings = ([12], [3, 4], [2, 1, 6], [4, 3])
        rows = pick(rng, *groupings)
        x = model.op("Transpose", model.input(noise(rng, [7, *rows[::-1]])))
        y = model.op("MatMul", x, noise(rng, [7, 8]))
        for _ in range(2):
            other = [pick(rng, size, size, 1) for size in (*rows, 8)]
            y = model.op("Add", y, model.input(noise(rng, other)))
            rows = pick(rng, *groupings)
            y = model.op("Reshape", y, [*rows, 8])
        model.op("Relu", y)
        with replaying(seed, model):
            session = load(model.proto())
            assert_close(session.run(model.feeds)[model.outputs[0]], by_onnxruntime(model)[0])
        fused += session.stats()["dispatches"] <= 2  # The CPU first copies x into rows.
    assert fused > 0


def test_a_wide_image_between_convolutions_takes_no_memory_on_the_cpu(load):
    rng, model = np.random.default_rng(0), Model()
    x = model.input(noise(rng, [1, 8, 150, 131]))
    wide = model.op("Relu", model.op("Conv", x, noise(rng, [96, 8, 1, 1]), noise(rng, [96])))
    wide = model.op("Conv", wide, noise(rng, [96, 1, 3, 3]), group=96, pads=[1, 1, 1, 1])
    model.op("Add", model.op("Conv", wide, noise(rng, [8, 96, 1, 1])), x)
    session = load(model.proto())
    (expected,) = by_onnxruntime(model)
    np.testing.assert_allclose(session.run(model.feeds)[model.outputs[0]], expected, atol=1e-5 * np.abs(expected).max())
    stats = session.stats()
    assert (stats["arena_bytes"] < 96 * 150 * 131 * 4) == (stats["backend"] == "cpu")
