"""A session's threads rest when it is idle, and their timing leaves no trace in the results."""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from mixed_network import INPUTS, expected_outputs, make_model

import strida


@pytest.fixture
def network(onnx_model):
    return onnx_model(make_model())


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_every_run_and_session_gives_the_same_bits(network, threads):
    first = strida.Session(network, threads=threads).run(INPUTS)
    for name, expected in expected_outputs().items():
        np.testing.assert_allclose(first[name], expected, atol=1e-3 * np.abs(expected).max())

    for _ in range(3):
        session = strida.Session(network, threads=threads)
        for _ in range(5):
            outputs = session.run(INPUTS)
            assert [name for name in first if outputs[name].tobytes() != first[name].tobytes()] == []
            session.run({"x": INPUTS["x"] * -100})  # What a run leaves in memory must not matter either.


def activity(thread):
    """The thread's state, and how often it has left a core."""
    status = Path(f"/proc/self/task/{thread}/status").read_text()
    return re.search(r"State:\s+(\w)", status)[1], re.findall(r"ctxt_switches:\s+(\d+)", status)


def come_to_rest(threads):
    """Whether they sleep through a whole pause. One that spins or polls never does, however busy the machine is."""
    for _ in range(50):
        before = [activity(thread) for thread in threads]
        time.sleep(0.2)
        if all(state == "S" for state, _ in before) and [activity(thread) for thread in threads] == before:
            return True
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="watches threads in /proc")
def test_an_idle_session_uses_no_cpu(network):
    others = set(os.listdir("/proc/self/task"))
    session = strida.Session(network, threads=3)
    workers = set(os.listdir("/proc/self/task")) - others
    assert len(workers) == 2
    assert come_to_rest(workers)

    asleep = [activity(thread) for thread in workers]
    session.run(INPUTS)
    assert come_to_rest(workers)
    assert [activity(thread) for thread in workers] != asleep, "the run did not wake them"
