"""Strida, an on-device neural-network inference engine.

strida.convert("model.onnx", "model.strida")
outputs = strida.Session("model.strida").run({"image": array})
"""

from . import _native
from ._convert import convert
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
from ._port import Port
from ._session import Session
from ._tensor import Tensor, tensor
from ._tensor_array import TensorArray

__version__: str = _native.version()

__all__ = [
    "CancelledError",
    "DeviceError",
    "Error",
    "FileError",
    "InvalidArgumentError",
    "InvalidModelError",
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
    "tensor",
]

# Tracebacks and pickles then use the public names.
for _class in (Error, *Error.__subclasses__(), Port, Session, Tensor, TensorArray):
    _class.__module__ = __name__
