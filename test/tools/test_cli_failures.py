"""A full disk or a signal ends the command with a message, and never costs a file that was there."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

EARLIER = b"the earlier output"
INTERRUPTED = "strida: it was interrupted\n"
INTERRUPTIONS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
BENCH = "bench m.onnx --runs 2 --warmup 0"


def save_model(count):
    """m.onnx has weights and an output of that many floats."""
    text = f'<ir_version: 9, opset_import: ["": 18]> g (float x) => (float[{count}] y) {{ y = Add(x, w) }}'
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(numpy_helper.from_array(np.arange(count, dtype="f4"), "w"))
    onnx.save(model, "m.onnx")


@pytest.fixture
def start(cli, strida_command, tmp_path):
    """Starts a command line beside m.onnx and x.npy. It has the folder out for its files, and tmp for TMPDIR."""
    save_model(50_000)
    np.save("x.npy", np.float32(1))
    Path("out").mkdir()
    Path("tmp").mkdir()
    processes = []

    def run(line, most_bytes=None, ignored=(), stdout=subprocess.DEVNULL):
        def prepare():
            for number in INTERRUPTIONS:
                signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)
            if most_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        command, env = [strida_command, *line.split()], os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        process = subprocess.Popen(
            command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env, preexec_fn=prepare
        )
        processes.append(process)
        return process

    yield run
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


def ending(process):
    error = process.communicate(timeout=120)[1]
    return process.returncode, error


def target_of(line):
    target = Path(line.split()[-1])
    target.write_bytes(EARLIER)
    return target


def wait_until(is_ready, process):
    deadline = time.monotonic() + 60
    while not is_ready():
        assert time.monotonic() < deadline
        if process.poll() is not None:
            return False
        time.sleep(0.0005)
    return True


def is_writing(process):
    """Whether it has a file open in the folder out, and has begun to fill it."""
    with contextlib.suppress(OSError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(link.readlink().parent == Path("out").resolve() and link.stat().st_size > 0 for link in links)
    return False


def stop_while_writing(start, line, **options):
    """The command, stopped before it has replaced its target. It may be too quick for that, so it gets some tries."""
    for _ in range(20):
        target = target_of(line)
        process = start(line, **options)
        if wait_until(lambda process=process: is_writing(process), process):
            os.kill(process.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if is_writing(process) and target.read_bytes() == EARLIER:
                return process
            process.send_signal(signal.SIGCONT)
        assert ending(process) == (0, "")
    pytest.fail("it was never caught writing")


WRITERS = [
    "convert m.onnx -o out/m.strida",
    "run m.onnx --input x.npy -o out/y.npz",
    "run m.onnx --input x.npy -o out/y.npy",
]
REPORTS = [f"bench --merge results.json {flag} out/report" for flag in ("-o", "--csv", "--trace", "--html")]


@pytest.mark.parametrize("line", [*WRITERS, *REPORTS, "needs m.onnx -o out/keep.txt"])
def test_a_full_disk_keeps_the_earlier_file(cli, start, line):
    cli(*BENCH.split(), "-o", "results.json")
    target = target_of(line)
    assert ending(start(line)) == (0, "")
    whole = target.read_bytes()
    target.write_bytes(EARLIER)
    # The last bytes wait in a buffer, and an archive ends with records of its own.
    for most_bytes in (0, 1, len(whole) // 2, len(whole) - 70, len(whole) - 1):
        status, error = ending(start(line, most_bytes))
        assert status == 1
        assert str(target) in error
        assert "File too large" in error
        assert target.read_bytes() == EARLIER
        assert os.listdir("out") == [target.name]
    assert ending(start(line, len(whole))) == (0, "")
    assert target.read_bytes() == whole


def test_a_sweep_saves_the_reports_that_fit(start):
    Path("out/r.json").write_bytes(EARLIER)
    status, error = ending(start(f"{BENCH} -o out/r.json --csv out/r.csv", most_bytes=1500))
    assert (status, error) == (1, "strida: out/r.json: cannot write it: File too large\n")
    assert Path("out/r.json").read_bytes() == EARLIER
    assert len(Path("out/r.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    "line", [*WRITERS, f"{BENCH} --threads 1,2 -o out/r.json", f"{BENCH} --json --html out/r.html"]
)
def test_files_are_saved_though_standard_output_is_full(start, line):
    target = target_of(line)
    with open("/dev/full", "wb") as full:
        assert ending(start(line, stdout=full)) == (1, "strida: cannot write the results: No space left on device\n")
    assert target.stat().st_size > 1000


@pytest.mark.parametrize("line", ["--version", "run --help", "inspect m.onnx --json", "needs m.onnx"])
def test_a_full_standard_output_is_a_failure(start, line):
    with open("/dev/full", "wb") as full:
        assert ending(start(line, stdout=full)) == (1, "strida: cannot write the results: No space left on device\n")


def test_a_sweep_outlasts_the_reader_of_its_output(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(f"{BENCH} --threads 1,2 -o out/r.json", stdout=writer)
    os.close(writer)
    assert ending(process) == (1, "strida: cannot write the results: Broken pipe\n")
    assert len(json.loads(Path("out/r.json").read_text())["models"]) == 2


@pytest.mark.parametrize("number", [*INTERRUPTIONS, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("line", [*WRITERS, REPORTS[0]])
def test_a_signal_while_it_writes(cli, start, line, number):
    if line in REPORTS:
        Path("results.json").write_text(json.dumps(json.loads(cli(*BENCH.split(), "--json")) | {"more": "x" * 2**23}))
    else:
        save_model(2**22)
    process = stop_while_writing(start, line)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert ending(process) == ((-number, "") if number == signal.SIGKILL else (1, INTERRUPTED))
    target = Path(line.split()[-1])
    assert target.read_bytes() == EARLIER
    assert os.listdir("out") == [target.name]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_conversion_ended_at_any_moment_leaves_a_whole_file(start, number):
    save_model(2**22)
    target = target_of(WRITERS[0])
    began = time.monotonic()
    assert ending(start(WRITERS[0])) == (0, "")
    seconds, whole = time.monotonic() - began, target.read_bytes()
    for share in np.linspace(0, 1, 8):
        target.write_bytes(EARLIER)
        process = start(WRITERS[0])
        time.sleep(share * seconds)
        process.send_signal(number)
        # No handler exists until the program has been loaded.
        assert ending(process) in ((1, INTERRUPTED), (-number, ""), (0, ""))
        assert target.read_bytes() in ((whole,) if process.returncode == 0 else (EARLIER, whole))


def test_nohup_is_respected(start):
    save_model(2**22)
    process = stop_while_writing(start, WRITERS[2], ignored=[signal.SIGHUP])
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGCONT)
    assert ending(process) == (0, "")
    assert np.load("out/y.npy")[-1] == 2**22


def test_an_interruption_removes_the_temporary_folder(start):
    Path("python").write_text("#!/bin/sh\ntouch started\nexec sleep 60\n")
    Path("python").chmod(0o755)
    process = start("convert m.onnx --verify --python ./python -o out/m.strida")
    assert wait_until(Path("started").exists, process)
    assert len(os.listdir("tmp")) == 1
    process.terminate()
    assert ending(process) == (1, INTERRUPTED)
    assert os.listdir("tmp") == os.listdir("out") == []


@pytest.mark.parametrize("line", WRITERS)
def test_a_replaced_file_keeps_its_link_and_permissions(start, line):
    target = target_of(line)
    real = target.rename("real")
    real.chmod(0o600)
    target.symlink_to(real.resolve())
    assert ending(start(line)) == (0, "")
    assert target.is_symlink()
    assert real.stat().st_size > 200_000
    assert real.stat().st_mode & 0o777 == 0o600
