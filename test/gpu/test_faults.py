"""Whole sessions on a driver that fails chosen calls.

A process loads its driver once, so each test runs this file as a program, with the faulty library in place.
"""

import ctypes
import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import strida

# It has weights, bound state that grows, a large value between two steps, and an index that the device checks.
MODEL = """
g (float[N, 2] x, float[P, 2] past, int64[1] i) => (float[N, 2] y, float[Q, 2] present, float[1, 2] row)
<float[2, 2] w = {1, 2, 3, 4}> {
  product = MatMul(x, w)
  y = MatMul(product, w)
  row = Gather(x, i)
  present = Concat<axis = 0>(past, row)
}
"""
W = np.array([[1, 2], [3, 4]], np.float32)

# A function of each API, and the code that it is to give.
ALLOCATIONS = {
    "opencl": [("clCreateBuffer", -4), ("clEnqueueMapBuffer", -12)],
    "vulkan": [("vkAllocateMemory", -2), ("vkCreateBuffer", -1)],
}
LOSSES = {
    "opencl": [("clEnqueueNDRangeKernel", -5), ("clFlush", -5), ("clWaitForEvents", -14)],
    "vulkan": [("vkQueueSubmit", -4), ("vkWaitForFences", -4)],
}


class Stream:
    """A session whose every step is checked, with its state."""

    def __init__(self, model, backend):
        self.session = strida.Session(model, backend=backend, strict=True, state={"past": "present"})
        self.steps = 0

    def step(self):
        x = np.full([20_000 * self.steps + 3, 2], self.steps + 1, np.float32)
        first = {} if self.steps else {"past": np.zeros([1, 2], np.float32)}
        outputs = self.session.run({"x": x, "i": np.array([2]), **first})
        self.steps += 1
        np.testing.assert_array_equal(outputs["y"], x @ W @ W)

    def finish(self):
        while self.steps < 3:
            self.step()
        assert self.session.state("past").tolist() == [[n, n] for n in range(4)]


def fail_each_call(function, code, model, backend):
    """Fails a function's first call, then its second, and so on. Yields the error, or None if the session
    got over it, and the stream, if one was made."""
    driver = ctypes.CDLL(os.environ["STRIDA_VULKAN_LIBRARY"])
    for passes in itertools.count():
        stream = None
        driver.FailCall(function.encode(), passes, code)
        try:
            stream = Stream(model, backend)
            stream.finish()
        except strida.Error as error:
            assert driver.CancelFailures() == 0, error
            yield error, stream
        else:
            if driver.CancelFailures() > 0:
                assert passes >= 3
                return
            if (function, code) in ALLOCATIONS[backend]:
                yield None, stream


def allocations(model, backend):
    bystander = Stream(model, backend)
    bystander.step()
    for function, code in ALLOCATIONS[backend]:
        errors = []
        for error, stream in fail_each_call(function, code, model, backend):
            errors.append(error)
            if error is not None:  # A later run than the first tries again by itself.
                assert isinstance(error, strida.OutOfMemoryError) and "use smaller inputs" in str(error), error
                (stream or Stream(model, backend)).finish()
        assert len(errors) >= 3 and any(errors)
    bystander.finish()


def losses(model, backend):
    for function, code in LOSSES[backend]:
        errors = 0
        for error, stream in fail_each_call(function, code, model, backend):
            assert isinstance(error, strida.DeviceError) and "create a new session" in str(error), error
            if stream is not None:
                with pytest.raises(strida.DeviceError, match="create a new session"):
                    stream.step()
            Stream(model, backend).step()
            errors += 1
        assert errors >= 3


@pytest.mark.parametrize("backend", ["opencl", "vulkan"])
@pytest.mark.parametrize("scenario", [allocations, losses])
def test_session_survives(scenario, backend, onnx_model, strida_command):
    library = strida_command.parent / "test/gpu/libfaulty_driver.so"
    environment = {**os.environ, "STRIDA_OPENCL_LIBRARY": str(library), "STRIDA_VULKAN_LIBRARY": str(library)}
    command = [sys.executable, __file__, scenario.__name__, onnx_model(MODEL), backend]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
