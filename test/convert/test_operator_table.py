"""docs/operator-table.md says what the importer does."""

import re
import runpy
from pathlib import Path

import pytest
from onnx import helper

import strida

SCRIPT = runpy.run_path(str(Path(__file__).resolve().parents[2] / "docs/operator_table.py"))


# The last two sections are not ONNX's. test/tensorflow checks them.
def test_the_table_is_current():
    assert SCRIPT["PAGE"].read_text() == SCRIPT["make_page"](), "run `python docs/operator_table.py`"


@pytest.mark.parametrize("section", SCRIPT["PAGE"].read_text().split("\n## ")[1:-2], ids=lambda text: text.split()[0])
def test_the_importer_knows_the_listed_operators_and_refuses_the_others(onnx_model, section):
    domain = section.split()[0]

    def is_unknown(name, opset):
        """A node without inputs is wrong in other ways too, which do not count here."""
        graph = helper.make_graph([helper.make_node(name, [], ["y"], domain=domain)], "g", [], [])
        try:
            strida.Model(onnx_model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])))
        except strida.Error as error:
            return bool(re.search(rf"{name} \({domain}\)( at opset \d+)?:", str(error)))
        return False

    listed = re.findall(r"^\| (\w+) \| (\d+|All)", section, re.MULTILINE)
    refused = re.findall(r"\w+", section.partition("Refused:")[2])
    assert listed or refused
    assert [name for name, first in listed if is_unknown(name, 1 if first == "All" else int(first))] == []
    assert [name for name in refused if not is_unknown(name, 21)] == []
