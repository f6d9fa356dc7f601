"""strida.backend, the adapter for onnx.backend."""

import subprocess
import sys
import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
import onnx.parser
import pytest
from onnx import helper, numpy_helper

import strida
import strida.backend

X = np.array([1, -2], "f4")
MODEL = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
g (float[2] w = {3, 4}, float[2] x) => (float[2] y, float[2] z, float[2] y) { y = Mul(x, w)\n z = Neg(x) }""")


def test_importing_strida_does_not_import_onnx():
    subprocess.run([sys.executable, "-c", "import strida, sys; assert 'onnx' not in sys.modules"], check=True)


@pytest.mark.parametrize("inputs", [X, [X], (np.float32([3, 4]), X), {"x": X}], ids=["array", "list", "all", "dict"])
def test_outputs_go_by_position_and_by_name(inputs):
    outputs = strida.backend.prepare(MODEL, threads=1).run(inputs)
    assert [y.tolist() for y in outputs] == [[3, -8], [-1, 2], [3, -8]]
    assert outputs["z"] is outputs[1]


def test_weights_in_other_files_need_the_path(tmp_path):
    model = onnx.parser.parse_model(onnx.printer.to_text(MODEL))
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.float32([3, 4]), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert strida.backend.run_model(tmp_path / "m.onnx", X)["y"].tolist() == [3, -8]
    with pytest.raises(strida.InvalidArgumentError, match="pass its path"):
        strida.backend.prepare(onnx.load(tmp_path / "m.onnx", load_external_data=False))


def test_run_node():
    run = strida.backend.run_node
    assert run(helper.make_node("Clip", ["x", "", "most"], ["y"]), [X, np.float32(0)])[0].tolist() == [0, -2]
    assert run(helper.make_node("Add", ["x", "x"], ["y"]), [X, X])["y"].tolist() == [2, -4]
    assert run(helper.make_node("Unsqueeze", ["x"], ["y"], axes=[0]), [X], opset_version=11)[0].shape == (1, 2)
    assert run(helper.make_node("SequenceLength", ["x"], ["y"]), [[X, X, X]])[0] == 3
    assert run(helper.make_node("Gelu", ["x"], ["y"], domain="com.microsoft"), [0 * X])[0].tolist() == [0, 0]


def test_a_gpu_is_a_device(gpu):
    assert strida.backend.supports_device(gpu.upper())
    assert not strida.backend.supports_device(f"{gpu.upper()}:99")
    prepared = strida.backend.prepare(MODEL, f"{gpu.upper()}:0")
    assert prepared.run(X)["y"].tolist() == [3, -8]
    assert prepared.session.stats()["backend"] == gpu


def test_wrong_arguments_are_explained():
    assert not strida.backend.supports_device("CUDA")
    with pytest.raises(strida.UnsupportedError, match="no device 'CUDA'"):
        strida.backend.prepare(MODEL, "CUDA")
    with pytest.raises(strida.InvalidArgumentError, match="3 inputs are given"):
        strida.backend.run_model(MODEL, [X, X, X])
    with pytest.raises(strida.InvalidArgumentError, match="1 inputs are given"):
        strida.backend.run_node(helper.make_node("Add", ["a", "b"], ["y"]), [X])
    with pytest.raises(strida.UnsupportedError, match="Frobnicate"):
        strida.backend.run_node(helper.make_node("Frobnicate", ["x"], ["y"]), [X])


def test_onnx_test_runner_drives_it():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some cases overflow on purpose.
        runner = onnx.backend.test.BackendTest(strida.backend, __name__)
    nodes = runner.test_cases["OnnxBackendNodeModelTest"]
    names = ["add_bcast", "top_k", "sequence_insert_at_back", "optional_has_element_empty_optional_input", "loop11"]
    result = unittest.TestResult()
    unittest.TestSuite(nodes(f"test_{name}_cpu") for name in names).run(result)
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (len(names), [], [], [])
