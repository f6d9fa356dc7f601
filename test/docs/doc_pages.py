"""Reads the Markdown files: their fenced blocks, and the text between them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *(```+|~~~+)(\S*).*\n((?:.*\n)*?) *\1 *$", re.MULTILINE)


def find(*patterns):
    paths = {path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern)}
    return sorted(path.as_posix() for path in paths)


_FOLDERS = [path.name for path in ROOT.glob("[!.]*") if path.is_dir() and path.name not in ("build", "dist")]
ALL_PAGES = find("*.md", *(f"{folder}/**/*.md" for folder in _FOLDERS))
MANUAL = find("*.md", "docs/*.md", "examples/**/README.md")


@dataclass(frozen=True)
class Block:
    page: str
    line: int  # Of the code's first line.
    language: str
    code: str


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    text = read(page)
    return [
        Block(page, text.count("\n", 0, fence.start(3)) + 1, fence[2], textwrap.dedent(fence[3]))
        for fence in FENCE.finditer(text)
    ]


def prose(page):
    return FENCE.sub("", read(page))


def inline_code(text):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", text)]


def commands(block):
    """Each command of a shell block, with the output that the page shows for it, or None."""
    code = block.code.replace("\\\n", " ")
    if block.language == "console":
        parts = [part.partition("\n") for part in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]]
        return [(without_comment(command), output.strip() or None) for command, _, output in parts]
    found = []
    for line in code.splitlines():
        if command := without_comment(line):
            found.append((command, None))
        if result := shown_result(line):
            found[-1] = (found[-1][0], result)
    return found


def without_comment(line):
    return re.sub(r"(^|\s)#.*", "", line).strip()


def shown_result(line):
    return line.partition("# => ")[2].strip() or None
