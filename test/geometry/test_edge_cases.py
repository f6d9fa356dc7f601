"""Runs the models of edge_cases.py."""

import pytest
from edge_cases import CASES, ERROR
from small_models import assert_same

import strida

pytestmark = pytest.mark.minimum_limits


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_edge_case(load, name, optimize):
    session = load(CASES[name].model(), optimize=optimize)
    for inputs, expected in CASES[name].runs:
        if expected is ERROR:
            with pytest.raises(strida.Error):
                session.run(inputs)
        else:
            assert_same(session.run(inputs)["y"], expected, rtol=1e-6, atol=1e-7)
