"""The schema reads what the released one, in schema/, wrote."""

import shutil

import layout
import pytest
from frozen import HERE, ROOT, tool

RELEASED = HERE / "schema"


def conform(folder):
    return tool("flatc", "--conform", RELEASED / "model.fbs", folder / "model.fbs", check=False)


def test_flatc_accepts_the_schema():
    done = conform(ROOT / "schema")
    assert done.returncode == 0, done.stdout + done.stderr


def test_nothing_is_lost_or_changed():
    assert layout.breaks(RELEASED, ROOT / "schema") == set()


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        folder = shutil.copytree(RELEASED, tmp_path / "schema")
        (path,) = (path for path in folder.iterdir() if old in path.read_text())
        path.write_text(path.read_text().replace(old, new))
        return folder

    return edit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Neg, Abs,", "Abs, Neg,"),
        ("Ints, Floats, Text", "Floats, Ints, Text"),
        ("block: uint;", "block: ulong;"),
        ("size: long = -1;", "size: long = 0;"),
        ("is_array: bool;", ""),
        ("is_array: bool;", "early: int; is_array: bool;"),
    ],
)
def test_both_checks_find(edited, old, new):
    folder = edited(old, new)
    done = conform(folder)
    assert done.returncode != 0
    assert "conform" in done.stdout + done.stderr
    assert layout.breaks(RELEASED, folder)


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("is_optional: bool;", "", "table Type 3 is_optional: bool"),
        ("  Assign,", "", " Assign"),
        ("Log1p, Expm1,", "Other, Expm1,", " Log1p"),
        ("enum Op : ushort", "enum Op : uint", "enum Op : ushort"),
        ("size: ulong;", "size: ulong; more: ulong;", "struct Block has 2 fields"),
        ("nodes: [Node];", "nodes: [Node] (required);", "nodes: [Node]"),
        ("nodes: [Node];", "nodes: [Node] (deprecated);", "nodes: [Node]"),
        ("graphs: [Graph];", "graphs: [Graph]; more: string (required);", "more: string (required)"),
        ("root_type Model;", "root_type Graph;", "root_type Model"),
    ],
)
def test_the_layout_check_finds_what_flatc_may_miss(edited, old, new, broken):
    assert broken in "\n".join(layout.breaks(RELEASED, edited(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  Assign,", "  Assign, Later,"),
        ("graphs: [Graph];", "graphs: [Graph]; later: string;"),
        ("Text, Tensor }", "Text, Tensor, Later } table Later { value: string (required); }"),
    ],
)
def test_growth_passes(edited, old, new):
    folder = edited(old, new)
    assert conform(folder).returncode == 0
    assert layout.breaks(RELEASED, folder) == set()
