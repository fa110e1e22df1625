"""Looks for cliffs: times everyday calls over dtypes, layouts, shapes and awkward values.

The peer is NumPy on the CPU, where both get one thread, and the faster of CuPy and PyTorch on a
GPU. A ratio is the peer's time over numkern's, so above 1 numkern is faster. The worst rows come
first. The exit status is 1 if a result of numkern's was wrong.
"""

import argparse
import re
import sys
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np
from comparison import libraries
from comparison.libraries import Library
from comparison.report import duration
from survey.measure import NUMPY, Outcome, run_row
from survey.rows import ROWS
from threadpoolctl import threadpool_limits

import numkern as nk

# Rows that seem slow are timed again later, since a busy host can spoil a whole run of them.
RETRIES = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, cuda:1, ...")
    parser.add_argument("--filter", default="", help="run the rows that this pattern is found in")
    parser.add_argument(
        "--sizes",
        type=int,
        nargs="+",
        choices=range(10, 29),
        metavar="POWER",
        help="of two, from 10 to 28; by default 16 and 20, or on a GPU 16 and 24",
    )
    parser.add_argument("--compiled", action="store_true", help="run numkern under nk.compile")
    parser.add_argument("--all", action="store_true", help="list every row, not only slow ones")
    return parser.parse_args()


def libraries_on(device: nk.Device) -> list[Library]:
    if device.kind != "cpu":
        peers = libraries.gpu_peers(device.index if device.kind == "cuda" else 0)
        return [libraries.numkern_on(str(device)), *peers]
    threadpool_limits(1)
    nk.set_num_threads(1)
    return [replace(libraries.numkern_on("cpu"), upload=nk.asarray), NUMPY]


def line(outcome: Outcome) -> str:
    seconds = [outcome.seconds.get("numkern"), outcome.peer_seconds if outcome.ratio else None]
    times = "".join(f"{duration(time):>12}" for time in seconds)
    ratio = f"{outcome.ratio:.2f}x" if outcome.ratio else "-"
    note = ", with subnormals flushed to zero" if outcome.flushed else ""
    return f"{ratio:>8}{times}  {outcome.name}{note}"


def report(outcomes: list[Outcome], bar: float, lists_all: bool) -> None:
    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio]
    print(f"{'ratio':>8}{'numkern':>12}{'peer':>12}")
    for outcome in sorted(outcomes, key=lambda outcome: outcome.ratio or np.inf):
        if outcome.wrong or outcome.refused:
            verdict = "WRONG" if outcome.wrong else "refused"
            print(f"{verdict:>8}{'':24}  {outcome.name}: {outcome.wrong or outcome.refused}")
        elif lists_all or outcome.flushed or not ratios or (outcome.ratio or bar) < bar:
            print(line(outcome))
    if not ratios:
        print("No row has a peer to compare with.")
        return
    print(
        f"{sum(ratio < bar for ratio in ratios)} of {len(ratios)} rows are under {bar}x; "
        f"geometric mean {geometric_mean(ratios):.2f}x; lowest {min(ratios):.2f}x."
    )


def main() -> int:
    arguments = parse_arguments()
    try:
        device = nk.empty(0, device=arguments.device).device
        pattern = re.compile(arguments.filter)
    except (ValueError, re.error, nk.DeviceError) as error:
        sys.exit(f"sweep.py: {error}")
    chosen = [row for row in ROWS if pattern.search(row.name)]
    if not chosen:
        sys.exit(f"sweep.py: no row's name holds {arguments.filter!r}")
    on_cpu = device.kind == "cpu"
    bar = 0.8 if on_cpu else 0.5
    everyone = libraries_on(device)
    wrap = nk.compile if arguments.compiled else lambda function: function
    print(f"{device}: {device.name}")
    print(", ".join(f"{library.name} {library.module.__version__}" for library in everyone))

    sizes = arguments.sizes or (16, 20 if on_cpu else 24)
    runs = [partial(run_row, row, power, everyone, wrap) for power in sizes for row in chosen]
    with np.errstate(all="ignore"):
        outcomes = [run() for run in runs]
        for _ in range(RETRIES):
            for run, outcome in zip(runs, outcomes, strict=True):
                if (outcome.ratio or bar) < bar:
                    outcome.keep_best(run())
    report(outcomes, bar, arguments.all)
    return int(any(outcome.wrong for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
