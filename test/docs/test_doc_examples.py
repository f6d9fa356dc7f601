"""Runs the fenced blocks of each page in order, in a folder that looks like a built checkout. See README.md."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from doc_commands import check_command
from doc_files import make_files, write_model
from doc_notes import CHANGED_COMMANDS, EXCUSED_COMMANDS, NOTES, Note
from doc_pages import MANUAL, ROOT, blocks, commands, read, shown_result

import strida

RUNNABLE = r"(build/release/)?strida(-bench)? |java |examples/digits/demo\.sh "


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def assert_shown(shown, actual):
    """Three dots stand for any text, and white space does not count."""
    pattern = ".*".join(map(re.escape, "".join(shown.split()).split("...")))
    assert re.fullmatch(pattern, "".join(actual.split())), f"the page shows\n{shown}\nbut it gives\n{actual}"


def fields(report, path=""):
    """The paths to its values. A key that starts with a capital is an operator, and no field."""
    if isinstance(report, list):
        return {field for item in report for field in fields(item, path)}
    if isinstance(report, dict):
        below = {f"{path}.{key}": value for key, value in report.items() if key[0].islower()}
        return set(below).union(*(fields(value, key) for key, value in below.items()))
    return set()


class Reader:
    """Follows one page. Its Python blocks share their names, and all its blocks share their files."""

    def __init__(self, strida_command):
        self.command = strida_command
        self.build = strida_command.parent
        self.names = {"np": np, "strida": strida, "json": json, "subprocess": subprocess, "Path": Path, "ROOT": ROOT}

    def follow(self, block, note):
        for name, text in note.models.items():
            write_model(Path(name), text)
        if note.quotes:
            assert "".join(block.code.split()) in "".join(read(note.quotes).split())
        elif note.report:
            make_files(note.report)
            assert fields(json.loads(block.code)) - fields(eval(note.report, self.names)) == set()
        elif note.is_synopsis:
            for command, _ in commands(block):
                check_command(command, block.page, self.command)
        elif not note.excuse:
            ways = {"python": self.python, "sh": self.shell, "console": self.shell, "java": self.java}
            ways |= {"c": self.native, "cpp": self.native}
            assert block.language in ways, "this block cannot be run, so it needs a note in doc_notes.py"
            ways[block.language](block, note)

    def execute(self, code):
        exec(textwrap.dedent(code), self.names)

    def python(self, block, note):
        make_files(note.before + block.code)
        self.execute(note.before)
        source = "\n" * (block.line - 1) + block.code
        for statement in ast.parse(source).body:
            if shown := shown_result(source.splitlines()[statement.end_lineno - 1]):
                assert isinstance(statement, ast.Expr), "only an expression can show a result"
                assert_shown(shown, str(eval(compile(ast.Expression(statement.value), block.page, "eval"), self.names)))
            else:
                exec(compile(ast.Module([statement], []), block.page, "exec"), self.names)
        self.execute(note.after)

    def shell(self, block, note):
        self.execute(note.before)
        for command, shown in commands(block):
            check_command(command, block.page, self.command)
            if any(re.match(start, command) for start in EXCUSED_COMMANDS):
                continue
            assert re.match(RUNNABLE, command), f"`{command}` is neither RUNNABLE nor among EXCUSED_COMMANDS"
            make_files(command)
            for pattern, replacement in CHANGED_COMMANDS.items():
                command = re.sub(pattern, replacement, command)
            output = run("bash", "-o", "pipefail", "-c", command)
            if shown:
                assert_shown(shown, output)
        self.execute(note.after)

    def native(self, block, note):
        """It gets only the headers of Strida that it includes, or else strida.h or strida.hpp."""
        make_files(note.before + block.code)
        includes = re.findall(r"^#include .*", block.code, re.MULTILINE)
        body = re.sub(r"^#include .*", "", block.code, flags=re.MULTILINE)
        if block.language == "c":
            compiler, usual, header = ["cc", "-std=c99"], ["assert.h", "stdio.h"], "strida.h"
        else:
            compiler, usual, header = ["c++", "-std=c++20"], ["algorithm", "cassert", "cmath"], "strida.hpp"
        head = [*(f"#include <{name}>" for name in usual), *(includes or [f'#include "strida/{header}"'])]
        main = ["int main(void) {", note.before, f'#line {block.line} "{block.page}"', body, note.after, "}"]
        source = Path(f"block.{block.language}")
        source.write_text("\n".join(head + main))
        libraries = [f"-L{self.build}", f"-Wl,-rpath,{self.build}", "-lstrida"]
        if "strida/convert.h" in block.code:  # The importers are only in the modules' archives.
            archives = [*self.build.glob("source/*/libstrida_*.a"), *self.build.glob("backends/*/libstrida_*.a")]
            libraries = ["-Wl,--start-group", *archives, "-Wl,--end-group", "-lstdc++", "-lm", "-ldl", "-pthread"]
        run(*compiler, "-Werror", f"-I{ROOT}/include", source, *libraries, "-o", "block")
        run("./block")

    def java(self, block, note):
        make_files(note.before + block.code)
        head = "import java.nio.*; import org.strida.*; class Block { public static void main(String[] arguments) {"
        Path("Block.java").write_text("\n".join([head, note.before, block.code, note.after, "}}"]))
        run("java", "-ea", "-cp", self.build / "strida.jar", f"-Djava.library.path={self.build}", "Block.java")


@pytest.fixture
def reader(strida_command, tmp_path, monkeypatch):
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("plain commands cannot link a sanitized library")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/release").symlink_to(strida_command.parent)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{strida_command.parent}:{Path(sys.executable).parent}", prepend=os.pathsep)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")  # It halves the time that compiling takes.
    return Reader(strida_command)


@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(page)])
def test_the_blocks_of(page, reader):
    for block in blocks(page):
        print(f"{page}:{block.line}")  # The last of these is where a failure is.
        notes = [note for text, note in NOTES.get(page, {}).items() if text in block.code]
        assert len(notes) <= 1
        reader.follow(block, notes[0] if notes else Note())


@pytest.mark.parametrize("page", NOTES)
def test_each_note_has_one_block(page):
    counts = {text: sum(text in block.code for block in blocks(page)) for text in NOTES[page]}
    assert counts == dict.fromkeys(NOTES[page], 1)
