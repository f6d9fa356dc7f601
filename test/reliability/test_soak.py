"""A short soak. `./dev soak` runs the long ones."""

import os
import subprocess
import sys

import soak


def test_memory_is_flat_on_the_cpu():
    samples, plans = soak.soak("cpu", 3000)
    assert plans > 3000
    assert soak.growth(samples)[[0, 2]].max() <= soak.ALLOWED_GROWTH


def test_memory_is_flat_on_a_gpu(gpu):
    samples, plans = soak.soak(gpu, 400)
    assert plans > 400
    assert soak.growth(samples)[2] <= soak.ALLOWED_GROWTH


def test_a_drivers_heap_is_flat(gpu):
    without_layer = os.environ | {"STRIDA_VULKAN_VALIDATE": "0"}  # Vulkan's validation layer grows with every run.
    assert subprocess.run([sys.executable, soak.__file__, gpu, "500"], env=without_layer).returncode == 0


def test_a_leak_is_seen():
    leaked = []
    samples, _ = soak.soak("cpu", 400, lambda: leaked.append(bytearray(16 << 10)))
    assert soak.growth(samples)[0] > soak.ALLOWED_GROWTH
