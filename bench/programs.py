"""Runs ordinary NumPy programs under nk.compile, checks them against NumPy, and times both.

The exit status is 1 if a program was wrong or did not run. A missed target is only marked.
"""

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from corpus import PROGRAMS
from corpus.program import SIZES
from trial import measure, peers, report

import numkern as nk


def beside_numpy(names: list[str], settings: measure.Settings, pool: ThreadPoolExecutor) -> int:
    print(f"{report.LEGEND}\n\n{report.HEADER}", flush=True)
    outcomes = {}
    runs = pool.map(partial(measure.run, settings=settings), names)
    for name, outcome in zip(names, runs, strict=True):
        outcomes[name] = outcome
        print(report.line(name, outcome, settings), flush=True)
    print("\n" + report.summary(outcomes, settings))
    return int(any(isinstance(outcome, str) for outcome in outcomes.values()))


def beside_peers(names: list[str], settings: measure.Settings, pool: ThreadPoolExecutor) -> int:
    print(f"{peers.LEGEND}\n\n{peers.header(settings.device)}", flush=True)
    outcomes = {}
    runs = pool.map(partial(peers.run, settings=settings), names)
    for name, times in zip(names, runs, strict=True):
        outcomes[name] = times
        print(peers.line(name, times), flush=True)
    print("\n" + peers.summary(outcomes, settings.device))
    return int(any(isinstance(times[peers.OURS], str) for times in outcomes.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run the programs whose names hold one of them")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, cuda:1, ...")
    parser.add_argument("--size", default="M", choices=SIZES)
    parser.add_argument("--turns", type=int, default=3, help="timed calls; more on a busy host")
    parser.add_argument(
        "--jobs",
        type=int,
        help="programs at once, which disturb one another's times; by default 1 on the CPU, "
        "and one for every four cores on a GPU",
    )
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each program")
    parser.add_argument(
        "--peers",
        action="store_true",
        help="compare with Numba and jax.jit, or on a GPU with CuPy, in place of NumPy",
    )
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
        patterns = [re.compile(pattern) for pattern in arguments.patterns or [""]]
    except (ValueError, re.error, nk.DeviceError) as error:
        parser.error(str(error))
    for pattern in patterns:
        if not any(map(pattern.search, PROGRAMS)):
            parser.error(f"no program's name holds {pattern.pattern!r}")
    jobs = arguments.jobs
    if jobs is None:
        jobs = 1 if device.kind == "cpu" else max(nk.get_num_threads() // 4, 1)
    if not min(jobs, arguments.turns, arguments.timeout) > 0:
        parser.error("--jobs, --turns and --timeout must be positive")

    names = [name for name in PROGRAMS if any(pattern.search(name) for pattern in patterns)]
    settings = measure.Settings(str(device), arguments.size, arguments.turns, arguments.timeout)
    print(
        f"{device}: {device.name}; {nk.get_num_threads()} threads; "
        f"size {settings.size}; {jobs} at a time"
    )
    with ThreadPoolExecutor(jobs) as pool:
        return (beside_peers if arguments.peers else beside_numpy)(names, settings, pool)


if __name__ == "__main__":
    sys.exit(main())
