"""Times everyday lines of NumPy on 16 values: with NumPy's arrays, and with nk.Arrays on the CPU.

At this size a call is all overhead. Each result is checked against NumPy's. A ratio is numkern's
time over NumPy's, so below 1 numkern is faster.
"""

import argparse
import math
import sys
from timeit import Timer
from typing import Any

import numpy as np

import numkern as nk

TURNS = 9
SAMPLE_SECONDS = 0.0005
MOST_RATIO = 2

# In the names that `operands` gives, and the scalar `k`. A statement may write only to `w`.
LINES = """
a[3]; m[1, 2]; m[1]; a[2:10]; m[:, 1]; a[k]; a[i]; m[j]; a[[1, 5]]; a[mask]
float(a[3]); a[3] * 2.0; a[3] + b[4]
bool(a[3] > 0); a[3].item(); list(a); len(a); a.shape; a.tolist()
w[3] = 1.5; w[3] = b[4]; w[2:10] = 0; w[:] = b; w[mask] = 0; w += b; w *= 1.0; w[3] += 1.0
a + b; a * 2; 1 - a; a / b; a ** 2; -a; a > 0.5; i + 1; m + row; m.T * m; a[1:] - a[:-1]
np.add(a, b); np.add(a, b, out=w); np.exp(a); np.sqrt(a); np.maximum(a, 0); np.where(mask, a, b)
np.clip(a, 0.2, 0.8); m.T; a.reshape(4, 4); m.ravel(); a[:, None]; a.astype(np.float32); a.copy()
a.sum(); np.sum(a); m.sum(axis=0); a.mean(); a.std(); a.max(); a.argmax(); mask.any(); np.cumsum(a)
np.dot(a, b); a @ b; r @ r; m @ row; np.outer(row, row); np.linalg.norm(a); np.sort(a)
np.concatenate([a, b]); np.stack([a, b]); np.zeros_like(a)
"""


def operands() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    return {
        **{name: rng.random(16) for name in "abw"},
        "m": rng.random((4, 4)),
        "r": rng.random((3, 3)),
        "row": rng.random(4),
        "i": rng.permutation(16),
        "j": rng.permutation(4),
        "mask": rng.random(16) > 0.5,
    }


def outcome(line: str, names: dict[str, Any]) -> Any:
    if line.startswith(("w[", "w ")):
        exec(line, names)
        return np.asarray(names["w"])
    return np.asarray(eval(line, names))


def measure(line: str) -> list[float]:
    """The best seconds per call of numkern and of NumPy."""
    sides = [{name: nk.asarray(x) for name, x in operands().items()}, operands()]
    for names in sides:
        names["k"] = names["a"].argmax()
    ours, theirs = (outcome(line, {"np": np, **names}) for names in sides)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape) or not np.allclose(ours, theirs):
        sys.exit(f"small_calls.py: the result of {line} is WRONG")
    timers = []
    for names in sides:
        # The setup makes them local names, which a statement may assign to.
        setup = f"{', '.join(names)} = given"
        timer = Timer(line, setup, globals={"np": np, "given": names.values()})
        timers.append((timer, math.ceil(SAMPLE_SECONDS * 20 / min(timer.repeat(2, 20)))))
    turns = [[timer.timeit(count) / count for timer, count in timers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", help="time only the lines that hold one of them")
    texts = parser.parse_args().texts or [""]
    lines = [line for group in LINES.strip().splitlines() for line in group.split("; ")]
    if not (lines := [line for line in lines if any(text in line for text in texts)]):
        parser.error("no line holds any of those texts")
    print(f"{'float64':26}{'numkern':>11}{'NumPy':>11}{'ratio':>8}")
    ratios = []
    for line in lines:
        ours, theirs = measure(line)
        ratios.append(ours / theirs)
        print(f"{line:26}{ours * 1e9:8.0f} ns{theirs * 1e9:8.0f} ns{ratios[-1]:7.2f}x", flush=True)
    mean, within = np.exp(np.log(ratios).mean()), sum(ratio <= MOST_RATIO for ratio in ratios)
    print(f"geometric mean {mean:.2f}x; {within} of {len(ratios)} are within {MOST_RATIO}x")


if __name__ == "__main__":
    main()
