"""What a model can run on."""

import json
from typing import Any

from . import _native


def devices() -> dict[str, Any]:
    """Describes "cpu", and lists the devices of "opencl" and "vulkan", whose drivers it loads.

    A missing driver is no error: that API's "devices" is empty, and its "unavailable" says why.
    """
    report: dict[str, Any] = json.loads(_native.devices_json())
    return report
