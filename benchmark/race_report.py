"""What a race found, and its tables."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field

import cases
from compare import MIB, US, Result

WORST_TARGET = 1 / 1.05  # No more than 5% slower.
ARENA_TARGET = 1.1


@dataclass
class Start:
    """Medians over fresh processes."""

    first_result_seconds: float
    peak_bytes: int
    peak_over_imports_bytes: int


@dataclass
class Heat:
    """One workload at one thread count."""

    threads: int
    result: Result
    starts: dict[str, Start] = field(default_factory=dict)  # Ours and the fastest peer's.
    arena_bytes: int | None = None
    live_bytes: int | None = None

    @property
    def fastest_peer(self) -> str:
        """Empty if none finished."""
        return min((engine for engine in self.result.engines if engine != US), key=self.result.seconds, default="")

    @property
    def round_speed_ups(self) -> list[float]:
        peer = self.fastest_peer
        return [1 / ratio for ratio in self.result.ratios(peer)] if self.result.has_ratio(peer) else []

    @property
    def speed_up(self) -> float | None:
        return statistics.median(self.round_speed_ups) if self.round_speed_ups else None


@dataclass
class Race:
    versions: dict[str, str]  # By engine, with ours first.
    processor: str
    target: float  # For the geometric mean.
    heats: list[Heat] = field(default_factory=list)

    def by_threads(self) -> dict[int, list[Heat]]:
        return {each.threads: [heat for heat in self.heats if heat.threads == each.threads] for each in self.heats}


def geometric_mean(heats: list[Heat]) -> float | None:
    """None if we failed a workload, since a mean of the rest would flatter us."""
    speed_ups = [heat.speed_up for heat in heats if heat.speed_up]
    failed = any(US in heat.result.failures for heat in heats)
    return statistics.geometric_mean(speed_ups) if speed_ups and not failed else None


def threads_label(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def brief(heat: Heat) -> str:
    times = ", ".join(f"{engine} {heat.result.time_cell(engine)}" for engine in heat.result.engines)
    return f"{times} ms; speed-up {heat.speed_up:.2f}" if heat.speed_up else "no speed-up to give"


def speed_table(race: Race, heats: list[Heat]) -> str:
    header = [f"Network, {threads_label(heats[0].threads)}", *(f"{engine} ms" for engine in race.versions)]
    rows = [
        [
            heat.result.name,
            *map(heat.result.time_cell, race.versions),
            heat.fastest_peer,
            heat.result.ratio_cell(heat.fastest_peer, as_speed_up=True),
        ]
        for heat in heats
    ]
    return cases.markdown_table([*header, "Fastest peer", "Our speed-up (range)"], rows)


def verdict(race: Race, heats: list[Heat]) -> str:
    mean = geometric_mean(heats)
    if mean is None:
        return "There is no geometric mean, since Strida failed a workload or no peer finished any."
    ranked = sorted((heat.speed_up, heat.result.name) for heat in heats if heat.speed_up)
    return (
        f"The geometric mean of the speed-ups, on {len(ranked)} of {len(heats)} networks, is {mean:.2f} "
        f"(target: {race.target}). The worst is {ranked[0][0]:.2f}, on {ranked[0][1]} (target: {WORST_TARGET:.2f})."
    )


def start_table(heats: list[Heat]) -> str:
    def row(heat: Heat) -> list[str]:
        starts = [heat.starts.get(engine) for engine in (US, heat.fastest_peer)]
        times = [f"{s.first_result_seconds * 1e3:.1f}" if s else "" for s in starts]
        peaks = [f"{s.peak_bytes / MIB:.0f} ({s.peak_over_imports_bytes / MIB:.0f})" if s else "" for s in starts]
        arena = f"{heat.arena_bytes / heat.live_bytes:.2f}" if heat.arena_bytes and heat.live_bytes else ""
        return [heat.result.name, heat.fastest_peer, *times, *peaks, arena]

    header = [f"Network, {threads_label(heats[0].threads)}", "Fastest peer", "Our first result, ms", "The peer's"]
    header += ["Our peak MiB (less imports)", "The peer's", f"Arena ÷ live tensors (target: {ARENA_TARGET})"]
    return cases.markdown_table(header, map(row, heats))


def failures(race: Race) -> str:
    lines = (
        f"- {heat.result.name}, {engine}: {failure.kind}: {' '.join(failure.detail.split())}"
        for heat in race.heats
        for engine, failure in heat.result.failures.items()
    )
    return "\n".join(dict.fromkeys(lines))


def markdown(race: Race) -> str:
    parts = [f"{', '.join(' '.join(pair) for pair in race.versions.items())}; float32; {race.processor}"]
    for heats in race.by_threads().values():
        parts += [speed_table(race, heats), verdict(race, heats)]
    parts += [*map(start_table, race.by_threads().values()), failures(race)]
    return "\n\n".join(filter(None, parts))
