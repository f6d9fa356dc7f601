"""What the scripts that run a model in its own framework share. The command holds their text, and calls them so:

    SCRIPT FOLDER         writes the file `version` there
    SCRIPT FOLDER MODEL   reads request.json and inputs.npz, and writes counts.json and outputs.npz

Element j of the i-th input or output is the array "i/j".
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# From a model and the request, whose inputs have gained their "elements", each output: an array, a list or None.
Run = Callable[[Path, dict[str, Any]], list[Any]]


def answer(folder: Path, model: Path, run: Run) -> None:
    request = json.loads((folder / "request.json").read_text())
    with np.load(folder / "inputs.npz") as archive:
        for i, port in enumerate(request["inputs"]):
            port["elements"] = [archive[f"{i}/{j}"] for j in range(port["count"])]
    lists = [result if result is None or isinstance(result, list) else [result] for result in run(model, request)]
    arrays = {f"{i}/{j}": array for i, elements in enumerate(lists) for j, array in enumerate(elements or [])}
    np.savez(folder / "outputs.npz", **arrays)
    (folder / "counts.json").write_text(json.dumps([None if elements is None else len(elements) for elements in lists]))


def serve(version: str, run: Run) -> None:
    folder = Path(sys.argv[1])
    if len(sys.argv) == 2:
        (folder / "version").write_text(version)
        return
    try:
        answer(folder, Path(sys.argv[2]), run)
    except Exception as error:  # The command shows the message, for which a traceback would be noise.
        sys.exit(str(error))


def choose_signature(keys: list[str], request: dict[str, Any]) -> str | None:
    """As the converter does."""
    key = request["signature"] or (keys[0] if len(keys) == 1 else "serving_default")
    return key if key in keys else None
