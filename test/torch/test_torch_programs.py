"""Random programs of views and updates."""

import pytest
import torch
from tensor_programs import Program

TYPES = ["float32", "int32", "int64", "float64", "int8", "int16"]


@pytest.mark.parametrize("seed", range(600))
def test_on_the_cpu(seed):
    Program(seed, "cpu", TYPES[seed % len(TYPES)], torch.tensor, RuntimeError).run(60)


@pytest.mark.parametrize("seed", range(1000, 1040))
def test_on_a_gpu(seed, gpu):
    """Integer maps share one shader, while each new float map takes seconds to compile on a software GPU."""
    Program(seed, gpu, TYPES[seed % 2 + 1] if seed % 20 else "float32", torch.tensor, RuntimeError).run(40)
