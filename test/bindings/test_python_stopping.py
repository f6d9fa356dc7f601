"""An endless loop can be stopped, and leaves the state as it was."""

import contextlib
import signal
import threading

import pytest

import strida

ENDLESS = {"passes": 2**62}


@pytest.fixture(params=["cpu", "opencl", "vulkan"])
def session(request, onnx_model):
    model = onnx_model("""g (int64 passes, int64 count) => (int64 counted) {
        counted = Loop(passes, "", count) <body = body (int64 i, bool go, int64 a) => (bool again, int64 b) {
            one = Constant<value = int64 {1}>()
            again = Identity(go)
            b = Add(a, one) }> }""")
    session = strida.Session(model, request.param, state={"count": "counted"})
    session.run({"passes": 3})
    yield session
    assert session.state("count") == 3
    session.run({"passes": 20_000})
    assert session.state("count") == 20_003


@contextlib.contextmanager
def repeating(action):
    """No thread can know when another's run has begun."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.02):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def handling_ctrl_c(handler):
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def test_another_thread_cancels(session):
    with repeating(session.cancel), pytest.raises(strida.CancelledError):
        session.run(ENDLESS, timeout=60)


def test_cancel_does_not_reach_a_later_run(session):
    session.cancel()
    session.run({"passes": 0})


@pytest.mark.parametrize("seconds", [0.02, 0])
def test_a_timeout_holds_for_one_run(session, seconds):
    with pytest.raises(strida.TimedOutError):
        session.run({**ENDLESS, "count": 50}, timeout=seconds)


def test_timeouts_are_checked(session):
    session.run({"passes": 0}, timeout=float("inf"))
    for seconds in (-1, float("nan"), "1"):
        with pytest.raises(strida.InvalidArgumentError, match="timeout"):
            session.run(ENDLESS, timeout=seconds)


def test_ctrl_c_reaches_pythons_handler_which_decides_whether_to_stop(session):
    calls = []

    def raise_the_third_time(*_):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt

    with (
        handling_ctrl_c(raise_the_third_time),
        repeating(lambda: signal.raise_signal(signal.SIGINT)),
        pytest.raises(KeyboardInterrupt) as raised,
    ):
        session.run(ENDLESS, timeout=60)
    assert raised.value.__context__ is None  # Or the timeout stopped it.


def test_ctrl_c_after_a_run_within_a_run(onnx_model):
    loop = """l = Loop(n, "", x) <body = b (int64 i, bool go, float a) => (bool again, float c) {
        again = Identity(go)  c = Neg(a) }>"""
    header = '<ir_version: 9, opset_import: ["": 18, "com.example": 1]> g (int64 n, float x) => (float y)'
    inner = strida.Session(onnx_model(f"{header} {{ {loop} y = Identity(l) }}"))
    functions = {"com.example.F": lambda x: inner.run({"n": 1, "x": x})["y"]}
    outer = strida.Session(onnx_model(f"{header} {{ {loop} y = com.example.F(l) }}"), host_functions=functions)
    with handling_ctrl_c(signal.default_int_handler):  # A shell's background jobs start with the signal ignored.
        assert outer.run({"n": 2, "x": 3})["y"] == -3
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
