"""The programs' figures as a table, with the targets that they miss."""

from collections.abc import Mapping
from statistics import geometric_mean

from corpus import PROGRAMS

from trial.measure import Figures, Settings

NAME_WIDTH = max(map(len, PROGRAMS)) + 2
LEGEND = """\
The ratio is NumPy's time over the warm time. Memory is how far the first call raises the host's.
Targets on the CPU, which a row names if it misses them:
  warm    1.1x NumPy's time + 3 us
  first   10x NumPy's time + 0.5 s
  memory  NumPy's + 500 MB
  plain   above size S, only loops over single elements run plain"""
HEADER = (
    f"{'program':<{NAME_WIDTH}}{'way':<10}{'NumPy ms':>9}{'first ms':>10}{'warm ms':>10}"
    f"{'ratio':>9}{'NumPy MB':>10}{'MB':>6}{'fallbacks':>11}"
)


def misses(name: str, figures: Figures, settings: Settings) -> list[str]:
    if settings.device != "cpu":
        return []
    may_be_plain = settings.size == "S" or PROGRAMS[name].loops_over_elements
    missed = {
        "warm": figures.warm_time > 1.1 * figures.numpy_time + 3e-6,
        "first": figures.first_time > 10 * figures.numpy_time + 0.5,
        "memory": (figures.memory or 0) > (figures.numpy_memory or 0) + 500e6,
        "plain": "plain" in figures.way and not may_be_plain,
    }
    return [target for target, is_missed in missed.items() if is_missed]


def _megabytes(count: int | None) -> str:
    return "-" if count is None else f"{count / 1e6:.0f}"


def line(name: str, outcome: Figures | str, settings: Settings) -> str:
    if isinstance(outcome, str):
        return f"{name:<{NAME_WIDTH}}{outcome}"
    missed = misses(name, outcome, settings)
    return (
        f"{name:<{NAME_WIDTH}}{outcome.way:<10}{1e3 * outcome.numpy_time:>9.2f}"
        f"{1e3 * outcome.first_time:>10.1f}{1e3 * outcome.warm_time:>10.2f}"
        f"{outcome.numpy_time / outcome.warm_time:>8.2f}x"
        f"{_megabytes(outcome.numpy_memory):>10}{_megabytes(outcome.memory):>6}"
        f"{outcome.fallbacks:>11}" + (f"  MISSES {', '.join(missed)}" if missed else "")
    )


def summary(outcomes: Mapping[str, Figures | str], settings: Settings) -> str:
    right = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Figures)}
    text = f"{len(right)} of {len(outcomes)} programs are right."
    if ratios := [figures.numpy_time / figures.warm_time for figures in right.values()]:
        text += f" Geometric mean {geometric_mean(ratios):.2f}x; lowest {min(ratios):.2f}x."
    everyday = [figures for name, figures in right.items() if name.startswith("everyday.")]
    if 0 < len(everyday) < len(right):
        mean = geometric_mean(figures.numpy_time / figures.warm_time for figures in everyday)
        text += f" The {len(everyday)} everyday ones: {mean:.2f}x."
    if missing := sum(bool(misses(name, figures, settings)) for name, figures in right.items()):
        text += f" Rows that miss a target: {missing}."
    return text
