"""Strida, an on-device neural-network inference engine.

strida.convert("model.onnx", "model.strida")
outputs = strida.Session("model.strida").run({"image": array})
"""

import numpy as _np

from . import _methods as _methods
from . import _native
from ._composite import *  # noqa: F403
from ._convert import convert
from ._creation import *  # noqa: F403
from ._creation import tensor
from ._devices import devices
from ._errors import (
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    InvalidModelError,
    OutOfMemoryError,
    TimedOutError,
    UnsupportedError,
)
from ._exchange import from_dlpack, from_numpy
from ._functions import *  # noqa: F403
from ._model import Model, join, trace
from ._native import Tensor
from ._port import Port
from ._session import Session
from ._tensor_array import TensorArray

__version__: str = _native.version()

float16 = half = _np.dtype("float16")
float32 = float = _np.dtype("float32")
float64 = double = _np.dtype("float64")
int8 = _np.dtype("int8")
int16 = short = _np.dtype("int16")
int32 = int = _np.dtype("int32")
int64 = long = _np.dtype("int64")
uint8 = _np.dtype("uint8")
uint16 = _np.dtype("uint16")
uint32 = _np.dtype("uint32")
uint64 = _np.dtype("uint64")
bool = _np.dtype("bool")

# The operators and types are left out, so that `from strida import *` does not replace Python's own `sum` or `int`.
__all__ = [
    "CancelledError",
    "DeviceError",
    "Error",
    "FileError",
    "InvalidArgumentError",
    "InvalidModelError",
    "Model",
    "OutOfMemoryError",
    "Port",
    "Session",
    "Tensor",
    "TensorArray",
    "TimedOutError",
    "UnsupportedError",
    "__version__",
    "convert",
    "devices",
    "from_dlpack",
    "from_numpy",
    "join",
    "tensor",
    "trace",
]

# Tracebacks and pickles then use the public names.
for _class in (Error, *Error.__subclasses__(), Model, Port, Session, Tensor, TensorArray):
    _class.__module__ = __name__
