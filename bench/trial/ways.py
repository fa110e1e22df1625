"""Reads from `explain()` how a compiled function's calls have run."""

import re
from typing import Any


def ways(compiled: Any) -> str:
    """One of replayed, live and plain, or several joined by "+" if its signatures differ."""
    text = compiled.explain()
    found = re.findall(r"^\S.*\): (replayed|live|plain)\b", text, re.MULTILINE)
    if not found:
        raise ValueError(f"explain() names no way: {text!r}")
    return "+".join(dict.fromkeys(found))
