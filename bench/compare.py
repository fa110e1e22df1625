"""Times numkern beside NumPy, SciPy, PyTorch and CuPy, after checking everyone's results.

A ratio is the fastest peer's time over numkern's, so above 1 numkern is faster.
The exit status is 1 if a result of numkern's was wrong.
"""

import argparse
import json
import re
import sys

from comparison import cases, first_call, libraries, report
from comparison.runner import run_case

import numkern as nk


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, cuda:1, ...")
    parser.add_argument("--filter", default="", help="run the rows that this pattern is found in")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    try:
        device = nk.empty(0, device=arguments.device).device
        pattern = re.compile(arguments.filter)
    except (ValueError, re.error, nk.DeviceError) as error:
        sys.exit(f"compare.py: {error}")
    on_cpu = device.kind == "cpu"
    table = cases.cpu_cases() if on_cpu else cases.gpu_cases()
    chosen = [case for case in (*table, first_call.CASE) if pattern.search(case.name)]
    if not chosen:
        sys.exit(f"compare.py: no row's name holds {arguments.filter!r}")

    threads = nk.get_num_threads()
    if on_cpu:
        peers = libraries.cpu_peers(threads)
    else:
        peers = libraries.gpu_peers(device.index if device.kind == "cuda" else 0)
    everyone = [libraries.numkern_on("cpu" if on_cpu else str(device)), *peers]
    oracles = peers or libraries.cpu_peers(threads)
    checkable = [case for case in chosen if any(map(case.runs_on, oracles))]
    if unchecked := len(chosen) - len(checkable):
        print(f"compare.py: leaving out {unchecked} rows that need PyTorch", file=sys.stderr)
    names = [library.name for library in everyone]
    versions = {library.name: str(library.module.__version__) for library in everyone}

    copy = run_case(cases.copy(4096 if on_cpu else 8192), everyone, oracles)
    copy_rate = copy.case.bytes_moved / min(copy.seconds.values()) if copy.seconds else None

    def show(text: str) -> None:
        if not arguments.json:
            print(text, flush=True)

    show(f"{device}: {device.name}" + (f", {threads} threads" if on_cpu else ""))
    show(", ".join(f"{name} {version}" for name, version in versions.items()))
    if copy_rate:
        show(f"The fastest copy moves {copy_rate / 1e9:.0f} GB/s, counting reads and writes.")
    show("\n" + report.header(names))
    outcomes = []
    for case in checkable:
        is_cold = case is first_call.CASE
        outcomes.append(
            first_call.run(str(device)) if is_cold else run_case(case, everyone, oracles)
        )
        show(report.line(outcomes[-1], names, copy_rate))
    show("\n" + report.summary(outcomes))

    if arguments.json:
        document = {
            "device": str(device),
            "name": device.name,
            "threads": threads,
            "versions": versions,
            "copy_bytes_per_second": copy_rate,
            "cases": [report.record(outcome) for outcome in outcomes],
        }
        print(json.dumps(document, indent=2))
    return int(any("numkern" in outcome.wrong for outcome in [copy, *outcomes]))


if __name__ == "__main__":
    sys.exit(main())
