"""Times conversion and planning on graphs of 10,000 and 100,000 nodes, whose costs should be in proportion."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

import strida

X = np.array([[0.5, -1, 2, 0.25]], np.float32)
Array = NDArray[Any]


class Sketch:
    """An ONNX graph of the input x."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, value: Any) -> str:
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def save(self, path: Path, output: str) -> None:
        x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("x", output))
        graph = helper.make_graph(self.nodes, "g", [x], [y], self.constants)
        onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path)


# Each adds about n nodes, and returns the output with what it must be.


def elementwise(g: Sketch, n: int) -> tuple[str, Array]:
    y = "x"
    for _ in range(n // 2):
        y = g.add("Neg", g.add("Abs", y))
    return y, -abs(X)


def layers(g: Sketch, n: int) -> tuple[str, Array]:
    y = "x"
    for _ in range(n // 2):
        y = g.add("Relu", g.add("MatMul", y, g.constant(np.eye(4, dtype="f4"))))
    return y, np.maximum(X, 0)


def convolutions(g: Sketch, n: int) -> tuple[str, Array]:
    y = g.add("Reshape", "x", g.constant([1, 1, 2, 2]))
    for _ in range(n):
        y = g.add("Conv", y, g.constant(np.ones((1, 1, 1, 1), "f4")))
    return y, X.reshape(1, 1, 2, 2)


def views(g: Sketch, n: int) -> tuple[str, Array]:
    y, shape = "x", g.constant([1, 4])
    for _ in range(n // 2):
        y = g.add("Reshape", g.add("Transpose", y, perm=[1, 0]), shape)
    return y, X


def folded(g: Sketch, n: int) -> tuple[str, Array]:
    total, one = g.constant(np.float32(0)), g.constant(np.float32(1))
    for _ in range(n):
        total = g.add("Add", total, one)
    return g.add("Add", "x", total), X + n


def fan(g: Sketch, n: int) -> tuple[str, Array]:
    parts = [g.add("Add", "x", g.constant(np.float32(i))) for i in range(n // 2)]
    parts = [g.add("ReduceMax", part) for part in parts]
    return g.add("Concat", *parts, axis=0), X.max() + np.arange(n // 2)[:, None]


def concats(g: Sketch, n: int) -> tuple[str, Array]:
    y, other = "x", g.add("Neg", "x")
    signs = [1, *(1 - 2 * (i.bit_count() % 2) for i in range(n))]  # They have no period, so few regions merge.
    for sign in signs[1:]:
        y = g.add("Concat", y, "x" if sign > 0 else other, axis=0)
    return y, np.array(signs, np.float32)[:, None] * X


def sequence(g: Sketch, n: int) -> tuple[str, Array]:
    items, y = g.add("SequenceEmpty"), "x"
    for _ in range(n // 3):
        items = g.add("SequenceInsert", items, "x", g.constant(0))
    for i in range(n // 3):
        y = g.add("Max", y, g.add("SequenceAt", items, g.constant(i)))
    return y, X


def branches(g: Sketch, n: int) -> tuple[str, Array]:
    y, condition = "x", g.add("Greater", g.add("ReduceMax", "x"), g.constant(np.float32(0)))
    for i in range(n // 3):
        result = [helper.make_tensor_value_info(f"b{i}", onnx.TensorProto.FLOAT, None)]
        then, other = (
            helper.make_graph([helper.make_node(op, [y], [f"b{i}"])], op, [], result) for op in ("Abs", "Neg")
        )
        y = g.add("If", condition, then_branch=then, else_branch=other)
    return y, abs(X)


GRAPHS: dict[str, Callable[[Sketch, int], tuple[str, Array]]] = {
    graph.__name__: graph
    for graph in (elementwise, layers, convolutions, views, folded, fan, concats, sequence, branches)
}


def measure(source: Path, expected: Array) -> tuple[float, float]:
    """The seconds to convert, and from opening the result to the end of its first run."""
    start = time.perf_counter()
    strida.convert(source, source.with_suffix(".strida"))
    converted = time.perf_counter()
    session = strida.Session(source.with_suffix(".strida"), threads=1)
    (output,) = session.run({"x": X}).values()
    seconds = converted - start, time.perf_counter() - converted
    np.testing.assert_array_equal(output, expected)
    return seconds


def count_instructions(source: Path) -> int:
    """Those of `strida convert`. Unlike its time, they do not depend on how much of the graph the caches hold."""
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={source}.counts"]
    command = [*valgrind, os.environ.get("STRIDA_COMMAND", "strida"), "convert", str(source), "-o", f"{source}.strida"]
    subprocess.run(command, check=True, capture_output=True)
    return int(Path(f"{source}.counts").read_text().rpartition("summary:")[2])


def compare_times(models: list[tuple[Path, Array]], rounds: int) -> list[str]:
    times, cells = [[measure(*model) for model in models] for _ in range(rounds)], []
    for stage in range(2):
        ratios = [large[stage] / small[stage] for small, large in times]
        cells += [f"{1000 * statistics.median(r[size][stage] for r in times):.0f}" for size in range(2)]
        cells.append(f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})")
    return cells


def compare_instructions(models: list[tuple[Path, Array]]) -> list[str]:
    small, large = (count_instructions(path) for path, _ in models)
    return [f"{small / 1e6:,.0f}", f"{large / 1e6:,.0f}", f"{large / small:.1f}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(GRAPHS)} (default: all)")
    parser.add_argument("--nodes", type=int, default=10_000, help="the smaller graph's (default: 10,000)")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--count", action="store_true", help="count the conversions' instructions, with Valgrind")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(GRAPHS):
        parser.error(f"there is no graph {unknown.pop()}")
    counts, rows = (arguments.nodes, 10 * arguments.nodes), []
    for name in arguments.names or GRAPHS:
        print(name, file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            models = []
            for count in counts:
                output, expected = GRAPHS[name](sketch := Sketch(), count)
                sketch.save(path := Path(folder, f"{count}.onnx"), output)
                models.append((path, expected))
            cells = compare_instructions(models) if arguments.count else compare_times(models, arguments.rounds)
        rows.append([name, *cells])
    if arguments.count:
        header = [*(f"Convert {n:,}, millions" for n in counts), "Ratio"]
    else:
        stages = ("Convert", "Plan")
        header = [cell for stage in stages for cell in (*(f"{stage} {n:,}, ms" for n in counts), "Ratio (range)")]
    print(cases.markdown_table(["Graph", *header], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
