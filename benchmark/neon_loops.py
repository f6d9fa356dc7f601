"""Estimate the speed of the inner loops of arm64 objects with llvm-mca. Fails if a full-size matmul tile spills."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

CORES = ["cortex-a53", "cortex-a55", "cortex-a76"]
ITERATIONS = 100
FULL_TILE_FMAS = 16  # Sums in half of the 32 registers.
BARE_FMAS = [f"fmla v{n}.4s, v30.4s, v31.4s" for n in range(30)]

FMA = r"fml[as] "
BRANCH = r"(b|b\.\w+|[ct]bn?z) "
ON_STACK = r"(ld|st).*\[(sp|x29)\b"
TARGET = re.compile(r"0x([0-9a-f]+) <.*")

Code = dict[int, str]  # Instructions by address.


@dataclass
class Loop:
    place: str
    body: list[str]

    def count(self, pattern: str) -> int:
        return sum(bool(re.match(pattern, instruction)) for instruction in self.body)

    @property
    def is_full_tile(self) -> bool:
        """Whether it only adds an outer product to many sums. Names play no part, so kernels may change theirs."""
        fmas = self.count(FMA)
        vector_loads = self.count(rf"(?!{ON_STACK})ld\w+ [{{qds]")
        other_work = self.count(rf"(?!{FMA}|fmov|{ON_STACK})(f|st)")
        broadcasts = self.count(rf"ld1r |dup |{FMA}.*\]")
        straight = self.count(BRANCH) <= 1
        return fmas >= max(FULL_TILE_FMAS, 2 * vector_loads) and broadcasts > 0 and other_work == 0 and straight


def functions(path: Path) -> Iterator[tuple[str, Code]]:
    text = subprocess.check_output(
        ["llvm-objdump", "--disassemble", "--demangle", "--no-show-raw-insn", path], text=True
    )
    parts = re.split(r"^[0-9a-f]+ <(.*)>:$", text, flags=re.MULTILINE)
    for name, listing in zip(parts[1::2], parts[2::2], strict=True):
        lines = re.findall(r"^ *([0-9a-f]+):\s+(.*?)(?://.*)?$", listing, flags=re.MULTILINE)
        yield name, {int(address, 16): " ".join(instruction.split()) for address, instruction in lines}


def short_name(name: str) -> str:
    """Without the result type, the namespaces and the parameters."""
    name = re.sub(r"\(anonymous namespace\)::|\b[a-z_][a-z_0-9]*::|^void ", "", name).replace("&(", "")
    return re.sub(r"(?<=[\w>])\(.*", "", name)[:60]


def branch_target(instruction: str) -> int | None:
    found = TARGET.search(instruction) if re.match(BRANCH, instruction) else None
    return int(found[1], 16) if found else None


def cycle(code: Code, first: int, last: int) -> set[int]:
    """The addresses on the forward paths from `first` to `last`. With none, a jump back from `last` closes no loop."""
    successors = {}
    reached = {first}
    for address in range(first, last + 1, 4):
        if address in reached:
            falls_through = not re.match(r"(b|br|ret)( |$)", code[address])
            successors[address] = {address + 4 * falls_through, branch_target(code[address]) or 0}
            reached |= successors[address]
    on_path = {last} & successors.keys()
    for address in reversed(successors):
        if successors[address] & on_path:
            on_path.add(address)
    return on_path


def inner_loops(code: Code) -> list[list[int]]:
    """The loops with multiply-adds that have no other such loop inside. Those that share code count as one."""
    jumps = [(branch_target(instruction), address) for address, instruction in code.items()]
    cycles = [cycle(code, first, last) for first, last in jumps if first is not None and first in code and first < last]
    hot = [addresses for addresses in cycles if any(re.match(FMA, code[address]) for address in addresses)]
    loops: list[set[int]] = []
    for addresses in hot:
        if not any(inner < addresses for inner in hot):
            merged = addresses.union(*(loop for loop in loops if loop & addresses))
            loops = [*(loop for loop in loops if not loop & addresses), merged]
    return sorted(map(sorted, loops))


def find_loops(path: Path) -> Iterator[Loop]:
    for name, code in functions(path):
        for addresses in inner_loops(code):
            place = f"{path.name.partition('.')[0]}: {short_name(name)} +{addresses[0] - min(code):#x}"
            yield Loop(place, [code[address] for address in addresses])


def simulate(core: str, bodies: Sequence[list[str]]) -> tuple[str, list[float]]:
    """The scheduling model that LLVM uses for a core, and the cycles of an iteration of each body."""
    lines = [line for body in bodies for line in ["# LLVM-MCA-BEGIN", *body, "# LLVM-MCA-END"]]
    source = "\n".join(TARGET.sub(".", line) for line in lines) + "\n"
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", "-instruction-info=false"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    cycles = [int(total) / ITERATIONS for total in re.findall(r"Total Cycles: +(\d+)", done.stdout)]
    model = re.search(r"\[0[.\d]*\] +- (\w+?)Unit", done.stdout)
    # It skips an instruction that it cannot read, and still exits with 0.
    if model is None or len(cycles) != len(bodies) or "error" in done.stderr:
        sys.exit(f"llvm-mca failed for {core}:\n{done.stderr}")
    return model[1], cycles


def report(loops: Sequence[Loop]) -> None:
    rows = [["Loop", "Instructions", "FMAs", "Loads", "Spills"]]
    for loop in loops:
        marks = " (tile)" * loop.is_full_tile + " (branches)" * (loop.count(BRANCH) > 1)
        rows.append([loop.place + marks, *(str(loop.count(pattern)) for pattern in ["", FMA, "ld", ON_STACK])])
    for core in CORES:
        model, (bare, *cycles) = simulate(core, [BARE_FMAS, *(loop.body for loop in loops)])
        peak = len(BARE_FMAS) / bare
        print(f"{core}: LLVM's {model} model, which peaks at {peak:.2f} vector FMAs a cycle")
        rows[0].append(core)
        for row, loop, each in zip(rows[1:], loops, cycles, strict=True):
            row.append(f"{each:.1f} {loop.count(FMA) / each / peak:4.0%}")
    print("\nUnder each core: the cycles of an iteration, and the share of that model's peak.\n")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for place, *figures in rows:
        print(place.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+", type=Path, help="arm64 object files")
    parser.add_argument("--only", default="", metavar="REGEX", help="report only the loops whose names match")
    parser.add_argument("--list", action="store_true", help="also print their instructions")
    arguments = parser.parse_args()

    loops = [loop for path in arguments.objects for loop in find_loops(path)]
    chosen = [loop for loop in loops if re.search(arguments.only, loop.place)]
    report(chosen)
    for loop in chosen if arguments.list else []:
        print(f"\n{loop.place}", *(TARGET.sub(r"0x\1", instruction) for instruction in loop.body), sep="\n    ")

    tiles = [loop for loop in loops if loop.is_full_tile]
    if not tiles:
        sys.exit("No loop looks like a full-size matmul tile, so its sums may have left the registers")
    if spilling := [loop.place for loop in tiles if loop.count(ON_STACK)]:
        sys.exit("These matmul tiles spill: " + "; ".join(spilling))
    print(f"\nNone of the {len(tiles)} full-size matmul tiles spills")


if __name__ == "__main__":
    main()
