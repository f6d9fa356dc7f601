"""Operators that read a concatenation of inputs where its parts lie, which must give what a copy would."""

from small_models import Model, assert_close, by_onnxruntime, ints, noise, pick, replaying, sweep


def consume(rng, model, x, shape):
    op, axis = model.op, int(rng.integers(4))

    def other(*sizes):
        return model.input(noise(rng, [pick(rng, size, 1) for size in sizes]))

    return pick(
        rng,
        lambda: op("Mul", other(2, *shape), op("Tanh", x)),
        lambda: op("Sub", x, op("Concat", op("Neg", x), axis=0)),
        lambda: op("Softmax", x, axis=axis),
        lambda: op("ReduceSum", x, [axis]),
        lambda: op("ArgMax", x, axis=axis),
        lambda: op("LayerNormalization", x, noise(rng, shape[-1:]), noise(rng, shape[-1:])),
        lambda: op("Add", op("MatMul", x, noise(rng, [shape[1], shape[3], 5])), other(*shape[:3], 5)),
        lambda: op("MaxPool", x, kernel_shape=[2, 2]),
        lambda: op("Conv", x, noise(rng, [3, shape[1], 1, 1]), noise(rng, [3])),
    )()


def test_consumers_of_a_concat_agree_with_onnxruntime(load):
    without_copies = 0
    for seed, rng in sweep(200):
        model, axis = Model(), int(rng.integers(4))
        shape = ints(rng, 2, 4, 4) if seed % 4 else ints(rng, 11, 14, 4)
        lengths = ints(rng, 2, 9, pick(rng, 2, 3))
        parts = [model.input(noise(rng, [*shape[:axis], length, *shape[axis + 1 :]])) for length in lengths]
        shape[axis] = sum(lengths)
        consume(rng, model, model.op("Concat", *parts, axis=axis), shape)
        with replaying(seed, model):
            session = load(model.proto())
            assert_close(session.run(model.feeds)[model.outputs[0]], by_onnxruntime(model)[0])
        without_copies += session.stats()["bytes_copied"] == 0
    assert without_copies > 40
