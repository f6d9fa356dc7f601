"""The installed SDK, used from outside the checkout as an app would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIGITS = "31415926\n"


def run(*command, **environment):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(strida_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdk")
    run("cmake", "--install", strida_command.parent, "--prefix", folder / "first", "--strip")
    prefix = (folder / "first").rename(folder / "moved")
    run(prefix / "bin/strida", "convert", ROOT / "examples/digits/model.onnx", "-o", folder / "digits.strida")
    return prefix


@pytest.fixture
def lib(installed):
    return next(installed.glob("lib*/**/libstrida.so")).parent


@pytest.fixture
def arguments(installed, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/sdk", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return installed.parent / "digits.strida", ROOT / "examples/digits/sample.pgm"


def test_cmake_finds_both_libraries(installed, arguments):
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installed}")
    run("cmake", "--build", "build")
    assert run("build/read_digits_c", *arguments) == run("build/read_digits_cpp", *arguments) == DIGITS
    assert "libstrida" not in run("readelf", "-d", "build/read_digits_c")
    assert "libstrida.so.1" in run("readelf", "-d", "build/read_digits_cpp")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_serves_plain_c(lib, arguments, static):
    flags = run(
        "pkg-config", "--cflags", "--libs", *["--static"] * static, "strida", PKG_CONFIG_PATH=f"{lib}/pkgconfig"
    )
    if static:
        flags = flags.replace("-lstrida", "-l:libstrida.a")
    run("cc", "-std=c99", "read_digits.c", *flags.split(), "-o", "read")
    assert run("./read", *arguments, LD_LIBRARY_PATH="" if static else str(lib)) == DIGITS


def test_java(installed, lib, arguments):
    java = ("java", "-cp", installed / "share/java/strida.jar", f"-Djava.library.path={lib}")
    assert run(*java, "ReadDigits.java", arguments[0], ROOT / "examples/digits/sample.png") == DIGITS


def test_both_libraries_export_only_the_c_api(lib):
    shared = re.findall(r" [^A] (\S+)", run("nm", "--dynamic", "--defined-only", lib / "libstrida.so"))
    static = re.findall(r" \w (\S+)", run("nm", "--extern-only", "--defined-only", lib / "libstrida.a"))
    assert sorted(shared) == sorted(f"{name}@@STRIDA_1" for name in static)
    assert "strida_session_run" in static
    assert all(name.startswith("strida_") and "import" not in name for name in static)
    assert not (lib.parent / "include/strida/convert.h").exists()


def test_what_goes_to_a_device_suits_pages_of_16_kb(installed, lib):
    for path in (lib / "libstrida.so", lib / "libstrida_jni.so", installed / "bin/strida-bench"):
        alignments = re.findall(r"LOAD .* (0x\w+)\n", run("readelf", "--wide", "--segments", path))
        assert set(alignments) == {"0x4000"}


def test_the_benchmark_tool_needs_only_the_c_runtime(installed):
    needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", installed / "bin/strida-bench"))
    assert "libc" in needed
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "ld"}


def test_the_module_map_gives_the_c_api(installed, tmp_path):
    source = tmp_path / "use.m"
    source.write_text("@import Strida;\nvoid* used[] = {strida_session_run, strida_frame_to_tensor};\n")
    run("clang", "-fmodules", f"-fmodules-cache-path={tmp_path}", f"-I{installed}/include", "-fsyntax-only", source)
    mapped = re.findall(r'header "(.*)"', (installed / "include/strida/module.modulemap").read_text())
    assert sorted(mapped) == sorted(path.name for path in installed.glob("include/strida/*.h"))


def test_androids_manifest_lists_each_opencl_library_as_optional():
    manifest = (ROOT / "sdk/android/strida/src/main/AndroidManifest.xml").read_text()
    listed = re.findall(r'<uses-native-library android:name="(\S+)" android:required="false"', manifest)
    assert set(listed) == set(re.findall(r'"(lib[\w-]+\.so)"', (ROOT / "backends/opencl/api.cc").read_text()))
