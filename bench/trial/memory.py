"""How far a call raises the process's resident memory, as Linux reports it."""

import re
from pathlib import Path


def _peak() -> int | None:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(found[1]) if found else None


def reset_peak() -> int | None:
    """The bytes that are resident now, or None on a system that cannot reset its peak."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
        return _peak()
    except OSError:
        return None


def peak_above(start: int | None) -> int | None:
    if start is None or (peak := _peak()) is None:
        return None
    return max(peak - start, 0)
