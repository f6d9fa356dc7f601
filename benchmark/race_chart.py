"""A race as a bar chart of our speed-up over each network's fastest peer."""

from __future__ import annotations

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from race_report import Heat, Race, geometric_mean, threads_label

# Text stays text, which keeps the file small, and the same figures give the same bytes.
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "race", "font.size": 9, "font.family": "sans-serif"}


def draw(axes: Any, heats: list[Heat], target: float) -> None:
    mean = geometric_mean(heats)
    values = [*(heat.speed_up or 0 for heat in heats), mean or 0]
    labels = [f"{heat.speed_up:.2f} {heat.fastest_peer}" if heat.speed_up else "no result" for heat in heats]
    names = [*(heat.result.name for heat in heats), "geometric mean"]
    bars = axes.barh(names, values, color=[*["#6a9fd0"] * len(heats), "#1f4e79"])
    axes.bar_label(bars, [*labels, f"{mean:.2f} (target: {target})" if mean else "none"], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title(threads_label(heats[0].threads))
    axes.spines[["top", "right"]].set_visible(False)


def svg(race: Race) -> str:
    panels = list(race.by_threads().values())
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(1.6 + 3.4 * len(panels), 1.3 + 0.24 * len(panels[0])), layout="constrained")
        (row,) = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
        for axes, heats in zip(row, panels, strict=True):
            draw(axes, heats, race.target)
        row[0].invert_yaxis()
        row[0].set_xlim(0, 1.5 * max(1, *(heat.speed_up or 0 for heat in race.heats)))  # With room for the labels.
        figure.supxlabel("Strida's speed over that of the fastest peer, in float32", fontsize=9)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
