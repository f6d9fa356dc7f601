"""Writes operator-table.md from the importers' rows and the onnx package's list of operators."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

import onnx.defs

DOCS = Path(__file__).resolve().parent
IMPORTER = DOCS.parent / "source/convert/onnx"
RULES = DOCS.parent / "source/convert/tf/rules"
TFLITE_NAMES = DOCS.parent / "source/convert/tflite/builtin_options.cc"
PAGE = DOCS / "operator-table.md"

INTRODUCTION = """# Table of operators

These are the operators that Strida reads. [Operators](operators.md) has the types, corner cases and limits of
ONNX's, and [TFLite and TensorFlow models](tensorflow.md) those of the others. `python docs/operator_table.py`
writes this page.
"""


def read_rows() -> dict[str, dict[str, int]]:
    """For each domain and operator, the first opset that its row takes."""
    source = re.sub(r"//.*", "", (IMPORTER / "operators.cc").read_text())
    tables = dict(re.findall(r"OperatorRow (\w+)\[\] = \{(.*?)\n\};", source, re.DOTALL))
    domains = {}
    for domain, table in re.findall(r'domain(?:\.empty\(\)| == "([\w.]+)")\) rows = (\w+);', source):
        rows = re.findall(r'\{"(\w+)",[^{}]*?(?:,\s*(\d+))?\}', tables.pop(table))
        domains[domain] = {name: int(first or 1) for name, first in rows}
    if tables:
        raise ValueError(f"no domain was found for {', '.join(tables)}")
    return domains


def read_definitions(newest: int) -> dict[str, dict[str, list[int]]]:
    """For each domain and operator of ONNX, the opsets at which it was defined or changed."""
    domains: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        if schema.since_version <= newest:
            domains[schema.domain][schema.name].append(schema.since_version)
    return domains


def describe(domain: str, rows: dict[str, int], defined: dict[str, list[int]], newest: int) -> list[str]:
    lines = ["", f"## {domain or 'ai.onnx'}"]
    if rows:
        lines += ["", "| Operator | Opsets |", "| --- | --- |"]
    for name in sorted(rows, key=str.lower):
        if domain or name not in defined:
            opsets = "All" if domain else "All; it is ONNX Runtime's"
        else:
            first = max(rows[name], defined[name][0])
            opsets = f"{first} to {newest}" if first < newest else str(newest)
        lines.append(f"| {name} | {opsets} |")
    if refused := sorted(defined.keys() - rows.keys(), key=str.lower):
        lines += ["", *textwrap.wrap(f"Refused: {', '.join(refused)}.", 120)]
    elif not defined:
        lines += ["", "Its other operators are refused."]
    return lines


def read_rules() -> dict[str, set[str]]:
    """The operators of TFLite and of TensorFlow. The reader turns those of version 1's frames into others."""
    tables = "".join(path.read_text().partition("Rule kRules[]")[2] for path in RULES.glob("*.cc"))
    names = {name for row in re.findall(r'(?:\{|Moving\(|\.types = )"([\w ]+)"', tables) for name in row.split()}
    builtins = set(re.findall(r"\w+", re.findall(r"kNames =(.*?);", TFLITE_NAMES.read_text(), re.DOTALL)[0]))
    custom = {"Convolution2DTransposeBias", "TFLite_Detection_PostProcess"}
    frames = {"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch", "_SwitchN"}
    lite = names & (builtins | custom)
    return {"TFLite": lite, "TensorFlow": (names - lite) | (names & {"RFFT2D"}) | frames}


def describe_rules() -> list[str]:
    lines = []
    for title, names in read_rules().items():
        lines += ["", f"## {title}", "", *textwrap.wrap(f"These {len(names)}: {', '.join(sorted(names))}.", 120)]
    return [*lines, "", "They also serve as the Flex operators of a TFLite file, unless they call a function."]


def make_page() -> str:
    newest = int(re.findall(r"kNewestOpset = (\d+)", (IMPORTER / "operators.h").read_text())[0])
    rows, definitions = read_rows(), read_definitions(newest)
    domains = [*rows, *sorted(definitions.keys() - rows.keys())]
    lines = [line for domain in domains for line in describe(domain, rows.get(domain, {}), definitions[domain], newest)]
    return INTRODUCTION + "\n".join(lines + describe_rules()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(make_page())
