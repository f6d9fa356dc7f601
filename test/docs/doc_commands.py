"""Checks that what a command line names exists, without running it."""

import functools
import json
import re
import subprocess

from doc_pages import ROOT, read


@functools.cache
def help_of(*command):
    done = subprocess.run([*command, "--help"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))


def check_strida(strida_command, subcommand, arguments):
    assert f"\n  {subcommand} " in help_of(strida_command), f"strida has no subcommand {subcommand}"
    listed = re.findall(r"^  (-\S+)", help_of(strida_command, subcommand), re.MULTILINE)
    unknown = flags(arguments) - flags(" ".join(listed))
    assert not unknown, f"strida {subcommand} does not take {unknown}"


def check_script(script, arguments):
    """By its text, since its packages may be missing. The benchmarks take some flags from compare.py."""
    source = read(script) + (read("benchmark/compare.py") if script.startswith("benchmark/") else "")
    unknown = {flag for flag in flags(arguments) - {"--help"} if f'"{flag}"' not in source}
    assert not unknown, f"{script} does not take {unknown}"


def check_cmake(arguments):
    presets = [preset["name"] for preset in json.loads(read("CMakePresets.json"))["configurePresets"]]
    assert set(re.findall(r"--preset (\S+)", arguments)) <= set(presets)
    for option in re.findall(r"-D(STRIDA_\w+)", arguments):
        assert f"`{option}`" in read("docs/building.md"), f"{option} is not among the options"


def check_command(command, page, strida_command):
    for subcommand, arguments in re.findall(r"(?:^|&& )strida ([a-z]+)([^&|]*)", command):
        check_strida(strida_command, subcommand, arguments)
    if found := re.match(r"strida-bench(?:-remote)? (.*)", command):
        check_strida(strida_command, "bench", found[1])
    elif found := re.match(r"\./dev ([a-z0-9]+)(.*)", command):
        usage = re.search(rf"^  {found[1]} .*", help_of(ROOT / "dev"), re.MULTILINE)
        assert usage, f"./dev has no command {found[1]}"
        if script := re.search(r"benchmark/\w+\.py", usage[0]):
            check_script(script[0], found[2])
    elif found := re.match(r"python (\S+\.py)(.*)", command):
        beside = f"{page.rpartition('/')[0]}/{found[1]}"
        check_script(found[1] if (ROOT / found[1]).exists() else beside, found[2])
    elif found := re.match(r"(?:cmake|ctest) (.*)", command):
        check_cmake(found[1])
