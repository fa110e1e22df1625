"""Outcomes as a table or as JSON records."""

from statistics import geometric_mean

from comparison.runner import Outcome

NAME_WIDTH = 49


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"


def _rate(outcome: Outcome, copy_rate: float | None) -> str:
    case, seconds = outcome.case, outcome.seconds.get("numkern")
    if seconds and case.flops:
        rate = case.flops / seconds
        return f"{rate / 1e12:.2f} TFLOP/s" if rate >= 1e12 else f"{rate / 1e9:.1f} GFLOP/s"
    if seconds and case.bytes_moved:
        rate = case.bytes_moved / seconds
        name, ceiling = ("read", outcome.read_rate) if case.only_reads else ("copy", copy_rate)
        return f"{rate / 1e9:.0f} GB/s" + (f", {rate / ceiling:.0%} of {name}" if ceiling else "")
    return ""


def header(libraries: list[str]) -> str:
    times = "".join(f"{name:>12}" for name in libraries)
    return f"{'case':<{NAME_WIDTH}}{times}{'ratio':>8}  numkern's rate"


def line(outcome: Outcome, libraries: list[str], copy_rate: float | None) -> str:
    times = "".join(f"{duration(outcome.seconds.get(name)):>12}" for name in libraries)
    ratio = "-" if outcome.ratio is None else f"{outcome.ratio:.2f}x"
    lines = [f"{outcome.case.name:<{NAME_WIDTH}}{times}{ratio:>8}  {_rate(outcome, copy_rate)}"]
    others = (name for name in outcome.seconds if name not in libraries)
    lines += [f"    {name} takes {duration(outcome.seconds[name])}" for name in others]
    lines += [f"    {name} is WRONG: {why}" for name, why in outcome.wrong.items()]
    lines += [f"    {name} does not support it: {why}" for name, why in outcome.unsupported.items()]
    lines += [f"    {name} FAILED: {why}" for name, why in outcome.failed.items()]
    return "\n".join(text.rstrip() for text in lines)


def summary(outcomes: list[Outcome]) -> str:
    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio is not None]
    if not ratios:
        return "No row has a peer to compare with."
    return (
        f"Geometric mean {geometric_mean(ratios):.2f}x; numkern loses "
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)} rows; lowest {min(ratios):.2f}x."
    )


def record(outcome: Outcome) -> dict[str, object]:
    return {
        "name": outcome.case.name,
        "bytes": outcome.case.bytes_moved,
        "flops": outcome.case.flops,
        "seconds": outcome.seconds,
        "read_bytes_per_second": outcome.read_rate,
        "ratio": outcome.ratio,
        "wrong": outcome.wrong,
        "unsupported": outcome.unsupported,
        "failed": outcome.failed,
    }
