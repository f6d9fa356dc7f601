"""A few hundred damaged models of each format. `./dev corrupt` tries 10,000."""

import corrupt
import pytest


@pytest.mark.parametrize("name", corrupt.FORMATS)
def test_each_is_run_or_refused(name):
    outcomes, failures, _ = corrupt.sweep(corrupt.find_models(name, corrupt.OWN_MODELS), 300)
    assert failures == []
    assert outcomes["ran"] > 0
    assert outcomes["refused when opened"] > 0


def test_a_worker_that_dies_is_counted(tmp_path):
    assert corrupt.sweep([tmp_path / "missing.onnx"], 2)[1] == [0, 1]
