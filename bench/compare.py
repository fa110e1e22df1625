"""Times numkern beside NumPy, PyTorch and other peers, after checking everyone's results.

A ratio is the fastest peer's time over numkern's, so above 1 numkern is faster.
The exit status is 1 if a result of numkern's was wrong.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from comparison import blas, cases, families, first_call, headlines, libraries, report
from comparison.runner import fastest_reader, run_case
from comparison.timing import TURNS

import numkern as nk


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, cuda:1, ...")
    parser.add_argument("--filter", default="", help="run the rows that this pattern is found in")
    parser.add_argument(
        "--turns", type=int, default=TURNS, help="of each library; more on a busy host"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the JSON to a file too")
    parser.add_argument(
        "--load",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="summarise saved runs, and time nothing",
    )
    parser.add_argument("--summary", action="store_true", help="print the manual's Markdown tables")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios: .svg or .png")
    arguments = parser.parse_args()
    if arguments.turns < 1:
        parser.error("--turns must be at least 1")
    if arguments.json and (arguments.summary or arguments.load):
        parser.error("--json goes with neither --summary nor --load")
    if arguments.load and arguments.save:
        parser.error("--load leaves nothing to --save")
    if arguments.chart and arguments.chart.suffix not in (".svg", ".png"):
        parser.error("--chart needs a name that ends in .svg or .png")
    for path in filter(None, [arguments.save, arguments.chart]):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    return arguments


def load(paths: list[Path], pattern: str) -> dict[str, Any]:
    """Several runs on one device, as one."""
    try:
        runs = [json.loads(path.read_text()) for path in paths]
        if len({(run["device"], run["name"], run["threads"]) for run in runs}) > 1:
            sys.exit("compare.py: the runs differ in their device or their number of threads")
        rows = [row for run in runs for row in run["cases"] if re.search(pattern, row["name"])]
        return {**runs[0], "cases": rows}
    except (OSError, ValueError, LookupError, TypeError, re.error) as error:
        sys.exit(f"compare.py: cannot load the runs: {error!r}")


def heading(run: dict[str, Any]) -> str:
    threads = f", {run['threads']} threads" if run["device"] == "cpu" else ""
    return f"{run['device']}: {run['name']}{threads}"


def measure(arguments: argparse.Namespace) -> dict[str, Any]:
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
    run = {"device": str(device), "name": device.name, "threads": threads, "versions": versions}
    if on_cpu:
        run["blas"] = blas.describe()

    copy = run_case(cases.copy(4096 if on_cpu else 8192), everyone, oracles, arguments.turns)
    if why := copy.wrong.get("numkern"):
        sys.exit(f"compare.py: numkern is WRONG in copy: {why}")
    copy_rate = copy.case.bytes_moved / min(copy.seconds.values()) if copy.seconds else None

    def show(text: str) -> None:
        if not arguments.json:
            print(text, flush=True)

    show(heading(run))
    show(", ".join(f"{name} {version}" for name, version in versions.items()))
    if on_cpu:
        show(str(run["blas"]))
    if copy_rate:
        show(f"The fastest copy moves {copy_rate / 1e9:.0f} GB/s, counting reads and writes.")
    if peers and any(case.only_reads for case in checkable):
        reader = fastest_reader(peers).name
        loop = " or a plain loop, if faster" if on_cpu else ""
        show(f"A read is {reader}'s sum of the whole input{loop}, timed in turn with the row.")
    show("\n" + report.header(names))
    outcomes = []
    for case in checkable:
        is_cold = case is first_call.CASE
        outcomes.append(
            first_call.run(str(device))
            if is_cold
            else run_case(case, everyone, oracles, arguments.turns)
        )
        show(report.line(outcomes[-1], names, copy_rate))
    show("\n" + report.summary(outcomes))
    return {
        **run,
        "copy_bytes_per_second": copy_rate,
        "cases": [report.record(outcome) for outcome in outcomes],
    }


def main() -> int:
    arguments = parse_arguments()
    run = load(arguments.load, arguments.filter) if arguments.load else measure(arguments)
    if arguments.json:
        print(json.dumps(run, indent=2))
    if arguments.save:
        arguments.save.write_text(json.dumps(run, indent=2) + "\n")
    groups = families.group(run["cases"])
    if arguments.summary or arguments.load:
        print(f"{families.table(groups)}\n\n{headlines.table(run['cases'])}".rstrip())
    if arguments.chart:
        if not groups:
            sys.exit("compare.py: no row has a ratio to draw")
        # Nothing else needs matplotlib.
        from comparison import chart

        chart.draw(groups, heading(run), arguments.chart)
    for row in run["cases"]:
        for peer in row.get("failed", ()):
            print(f"compare.py: {row['name']} lacks {peer}, which failed", file=sys.stderr)
    wrong = [row["name"] for row in run["cases"] if "numkern" in row["wrong"]]
    for name in wrong:
        print(f"compare.py: numkern is WRONG in {name}", file=sys.stderr)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
