"""The single rows that the README and the manual quote, as a Markdown table."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from comparison.families import ratio_cell
from comparison.report import duration

# Each matches a whole name. Large arrays have one size on the CPU and another on a GPU.
PATTERNS = (
    r"tanh float32 2\^2\d( out=)?",
    r"(add|sum all|transposing copy) \d+x\d+( out=)?",
    r"softmax axis 1 \d+x1024( out=)?",
    r"gemm float(16|32|64) NN (2048x2048x2048|4096x4096x4096)",
    r"gemm float32 split 4096x4096x4096",
    r"conv forward NCHW (8|64)x64x56x56 3x3/1 to 64",
    r"compile .*",
    r"small add 16",
    r"(up|down)load .*",
)


def _line(row: Mapping[str, Any]) -> str:
    peers = dict(row["seconds"])
    ours = duration(peers.pop("numkern"))
    if not peers:
        return f"| {row['name']} | {ours} | | |"
    best = min(peers, key=peers.__getitem__)
    theirs = f"{best}, {duration(peers[best])}"
    return f"| {row['name']} | {ours} | {theirs} | {ratio_cell(row['ratio'])} |"


def table(records: Iterable[Mapping[str, Any]]) -> str:
    """Empty if the run has none of the rows. Of two with one name, the later counts."""
    lines = [
        _line(row)
        for name, row in {record["name"]: record for record in records}.items()
        if "numkern" in row["seconds"] and re.fullmatch("|".join(PATTERNS), name)
    ]
    header = ["| Row | numkern | Fastest peer | Ratio |", "|---|---|---|---|"]
    return "\n".join(header + lines) if lines else ""
