"""The exceptions, one for each status of the C API."""


class Error(Exception):
    """The base of all of Strida's errors."""


class InvalidArgumentError(Error, ValueError):
    """An input or option is wrong, or an operator cannot take what the inputs led to."""


class InvalidModelError(Error):
    """The file is damaged, or is not a model."""


class UnsupportedError(Error):
    """The request is valid, but this version cannot do it."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class CancelledError(Error):
    """`Session.cancel` stopped the run."""


class TimedOutError(Error, TimeoutError):
    """The run lasted longer than its timeout."""


class DeviceError(Error):
    """There is no GPU driver or device, or one has failed."""


class BadIndexError(InvalidArgumentError, IndexError):
    """The key of `tensor[key]` is out of range, or is not an index."""


class SharingError(InvalidArgumentError, BufferError):
    """Memory cannot be shared with another library, and no copy was allowed."""


_BY_STATUS: dict[int, type[Error]] = {
    -1: BadIndexError,  # The native module's own.
    1: InvalidArgumentError,
    2: InvalidModelError,
    3: UnsupportedError,
    4: FileError,
    5: OutOfMemoryError,
    7: CancelledError,
    8: TimedOutError,
    9: DeviceError,
}


def from_status(status: int, message: bytes) -> Error:
    """Makes the exception that the native module raises."""
    return _BY_STATUS.get(status, Error)(message.decode(errors="backslashreplace"))
