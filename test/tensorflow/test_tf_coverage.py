"""Every operator in the table has a test against its own framework."""

import runpy
from pathlib import Path

import test_tf_variables
import test_tf_version_1
import test_tflite_handmade
from operator_cases import CASES

RULES = runpy.run_path(str(Path(__file__).resolve().parents[2] / "docs/operator_table.py"))["read_rules"]()


def test_no_operator_lacks_a_test():
    """Each of these tests asserts that its model has the operators that it claims."""
    tested = {name for case in CASES for name in case.operators}
    tested |= {test_tflite_handmade.last_operator(made) for made in test_tflite_handmade.CASES}
    tested |= {"DENSIFY", "Convolution2DTransposeBias"}  # In that file too.
    tested |= {"QUANTIZE", "DEQUANTIZE"}  # In test_one_quantised_block.
    for module in (test_tf_variables, test_tf_version_1):
        tested |= {name for names in module.CLAIMS.values() for name in names.split()}
    assert tested == RULES["TFLite"] | RULES["TensorFlow"]


def test_there_are_enough_builtins():
    assert sum(name.isupper() for name in RULES["TFLite"]) >= 120
