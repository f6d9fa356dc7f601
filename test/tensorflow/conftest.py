import os

import pytest

# These are read on import. oneDNN rounds otherwise than TensorFlow's own kernels.
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["KERAS_BACKEND"] = "tensorflow"


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    import beside_tensorflow  # Only now, since it imports TensorFlow.

    beside_tensorflow.reseed()
