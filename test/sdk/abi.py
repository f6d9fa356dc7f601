"""The C ABI, as one line for each function, constant, type and field. `python test/sdk/abi.py` adds to the record."""

import re
import subprocess
import sys
from pathlib import Path

from pycparser import CParser, c_ast, c_generator

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_name("abi.txt")

# The library allocates these, or they begin with their size, so a field at the end breaks nothing.
MAY_GROW = re.compile(r"strida_(\w+_options|port|attribute|call|operator|shared_memory)")

STANDARD_TYPES = ["size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))]


class Unname(c_ast.NodeVisitor):
    def visit_TypeDecl(self, node):
        node.declname = None


def spell(node):
    Unname().visit(node)
    return c_generator.CGenerator().visit(c_ast.Typename(None, [], None, node))


def read_headers():
    text = "".join(path.read_text() for path in sorted((ROOT / "include/strida").glob("*.h"), key=order))
    return re.sub(r"(?m)^#include.*", "", text)


def order(path):
    return (["strida.h", "tensor.h", path.name].index(path.name), path.name)


def describe(headers):
    code = subprocess.check_output(["cc", "-E", "-P", "-U__GNUC__", "-x", "c", "-"], input=headers, text=True)
    lines = set()
    for node in CParser().parse("".join(f"typedef int {name};" for name in STANDARD_TYPES) + code).ext:
        inner = getattr(node.type, "type", None)
        if isinstance(node.type, c_ast.Enum):
            value = -1
            for item in node.type.values:
                value = int(c_generator.CGenerator().visit(item.value), 0) if item.value else value + 1
                lines.add(f"constant {item.name} = {value}")
        elif isinstance(inner, c_ast.Struct) and inner.decls:
            lines |= {
                f"field {node.name} {i:02} {field.name}: {spell(field.type)}" for i, field in enumerate(inner.decls)
            }
            if not MAY_GROW.fullmatch(node.name):
                lines.add(f"struct {node.name} has {len(inner.decls)} fields")
        elif node.name not in STANDARD_TYPES:
            lines.add(f"{'type' if isinstance(node, c_ast.Typedef) else 'function'} {node.name}: {spell(node.type)}")
    return lines


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    now = describe(read_headers())
    if lost := recorded() - now:
        sys.exit("The C ABI only grows, but these are gone or changed:\n" + "\n".join(sorted(lost)))
    RECORD.write_text("\n".join(sorted(now)) + "\n")
