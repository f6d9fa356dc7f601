"""Files that a release wrote still give their outputs, and between them hold all that the format has."""

import re
import shutil
import subprocess

import frozen
import layout
import numpy as np
import pytest
from frozen import FILES, ROOT

CASES = frozen.cases()


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each(CASES)
@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("optimize", [True, False])
def test_outputs(case, backend, optimize):
    frozen.check(case, backend, optimize=optimize)


def test_a_custom_operator_as_a_composition():
    frozen.check(FILES / "custom", "cpu", custom="compositions")


@each([case for case in CASES if case.name != "custom"])
def test_the_command_verifies_a_file_that_it_wrote_again(case, strida_command, tmp_path):
    for arguments in (
        ["convert", case / "model.strida", "-o", tmp_path / "again.strida"],
        ["verify", tmp_path / "again.strida", case, "--threads", "1"],
    ):
        done = subprocess.run([strida_command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_slightly_wrong_output_fails(tmp_path):
    case = shutil.copytree(FILES / "joined", tmp_path / "joined")
    np.savez(case / "expected.npz", output=frozen.load(case / "expected.npz")["output"] * np.float32(1.00003))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        frozen.check(case, "cpu")


def test_the_files_are_unchanged():
    assert sorted(frozen.hashes(FILES)) == sorted(frozen.HASHES.read_text().splitlines())


def in_graph(graph):
    """Yields what a graph holds. A field counts if it is stored, and so differs from its default."""

    def fields(name, table):
        return (f"field {name}.{field}" for field in table)

    yield from fields("Graph", graph)
    for value in graph.get("values", []):
        yield from fields("Value", value)
        yield from fields("Type", value.get("type", {}))
        for dim in value.get("type", {}).get("shape", []):
            yield from fields("Dim", dim)
        if "constant" in value:
            yield from fields("Tensor", value["constant"])
            yield f"type {value['constant']['type']}"
    for node in graph.get("nodes", []):
        yield from fields("Node", node)
        yield f"operator {node.get('op', 'Identity')}"
        for attribute in node.get("attributes", []):
            yield from fields("Attribute", attribute)
            yield from fields(attribute["value_type"], attribute["value"])
            yield f"kind {attribute['value_type']}"
            yield f"attribute {attribute['name']}"
        for nested in node.get("graphs", []):
            yield from in_graph(nested)


@pytest.fixture(scope="module")
def held():
    """By case."""
    found = {}
    for case in CASES:
        version, model, _ = frozen.decode(case / "model.strida")
        found[case.name] = {f"version {version}", *(f"field Model.{name}" for name in model), *in_graph(model["graph"])}
    return found


@pytest.fixture(scope="module")
def wanted():
    schema = ROOT / "schema"
    types = re.search(r"enum class DType.*?\}", (ROOT / "source/core/dtype.h").read_text(), re.DOTALL)[0]
    newest = re.search(r"kFormatVersion = (\d+)", (ROOT / "source/graph/file_header.h").read_text())[1]
    lowering = "".join(path.read_text() for path in (ROOT / "source/geometry").glob("*.cc"))
    reads = (
        r"(?:context\.(?:Has|Ints?|Float|String|TensorAttribute)\(|(?:Cho\w+|Attribute)(?:<[\w:]+>)?\(\s*context,\s*)"
    )
    return {
        *(f"operator {name}" for enum, name in layout.members(schema, "enum") if enum == "Op"),
        *(f"kind {name}" for _, name in layout.members(schema, "union")),
        *(f"field {table}.{name}" for table, name in layout.members(schema, "table")),
        *(f"type {number}" for number in re.findall(r"k\w+ = ([1-9]\d*)", types)),
        *(f"version {number + 1}" for number in range(int(newest))),
        *(f"attribute {name}" for name in re.findall(rf'{reads}"(\w+)"', lowering)),
    }


def test_the_files_hold_all_that_the_format_has(held, wanted):
    assert wanted.difference(*held.values()) == set(), "freeze a file that has these: see README.md in this folder"


@pytest.mark.parametrize(
    "needed",
    [
        "operator Assign",
        "kind Tensor",
        "field Type.is_optional",
        "type 28",
        "version 2",
        "attribute nibbles",
        "attribute nearest_mode",
    ],
)
def test_a_gap_is_found(held, wanted, needed):
    assert needed in wanted.difference(*(facts for facts in held.values() if needed not in facts))
