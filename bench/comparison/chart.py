"""Draws every row's ratio, by family."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from comparison.families import Family

WIN, LOSS = "#2a6fb0", "#d1362b"


def draw(families: list[Family], title: str, path: Path) -> None:
    """The path's suffix chooses the format."""
    figure = Figure(figsize=(7.5, 1.5 + 0.27 * len(families)), layout="constrained")
    axes = figure.subplots()
    ratios = np.array([ratio for family in families for ratio in family.ratios.values()])
    lines = np.repeat(range(len(families)), [len(family.ratios) for family in families])
    # Steps of the golden ratio spread a family's dots evenly over its line.
    heights = lines + 0.5 * (np.arange(len(ratios)) * 0.618 % 1 - 0.5)
    left, right = min(0.5, ratios.min() / 1.2), max(4, ratios.max() * 1.2)

    axes.axvspan(left, 1, color=LOSS, alpha=0.06, linewidth=0)
    axes.axvline(1, color="black", linewidth=0.8)
    for chosen, color, label in [(ratios >= 1, WIN, "faster"), (ratios < 1, LOSS, "slower")]:
        label = f"numkern is {label} ({chosen.sum()} of {len(ratios)} rows)"
        axes.plot(ratios[chosen], heights[chosen], ".", color=color, alpha=0.65, mew=0, label=label)
    means = [family.mean for family in families]
    axes.plot(means, range(len(families)), "k|", markersize=13, mew=2, label="geometric mean")

    axes.set_xscale("log")
    ticks = [2.0**power for power in range(-10, 11) if left <= 2.0**power <= right]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_yticks(range(len(families)), [family.name for family in families])
    axes.set(xlim=(left, right), ylim=(len(families) - 0.4, -0.6))
    axes.set_xlabel("The fastest peer's time over numkern's")
    axes.minorticks_off()
    axes.grid(color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(title, fontsize=11)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9, markerscale=1.2)
    # Text stays text, which keeps an SVG small, and equal runs give equal files.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "numkern"}):
        figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)
