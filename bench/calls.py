"""Times what nk.compile adds to a call: its guards, and the cost of running live.

Each result is checked against the plain function's, and each function's way against the row's.
"""

import argparse
import itertools
import sys
from collections.abc import Callable
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np
from comparison.timing import wait_for_idle_threads
from corpus.program import Array
from trial.check import compare
from trial.ways import ways

import numkern as nk

TURNS = 7
SAMPLE_SECONDS = 0.02
ROUNDS = 25
OPERATIONS = 4 * ROUNDS
JACOBI_STEPS = 50


def best_times(*calls: Callable[[], object]) -> list[float]:
    """Seconds for each call, timed in turn once it is warm."""
    timers = []
    for timer in map(Timer, calls):
        timer.timeit(3)
        count = 1
        while timer.timeit(count) < SAMPLE_SECONDS:
            count *= 2
        timers.append((timer, count))
    wait_for_idle_threads()
    turns = [[timer.timeit(count) / count for timer, count in timers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def checked(function: Callable[..., Any], *arguments: Any, device: str | None = None) -> Any:
    compiled = nk.compile(function, device=device)
    expected = {"result": function(*arguments)}
    compare({"result": compiled(*arguments)}, expected, f"in {function.__name__}")
    return compiled


def require(compiled: Any, way: str) -> None:
    if (found := ways(compiled)) != way:
        sys.exit(
            f"calls.py: this row needs a call that is {way}, not {found}\n{compiled.explain()}"
        )


def show(label: str, seconds: float, note: str = "") -> None:
    print(f"{label:<50}{1e6 * seconds:>12.2f} us  {note}".rstrip(), flush=True)


def verdict(is_met: bool, target: str) -> str:
    return f"{'meets' if is_met else 'MISSES'} {target}"


def show_beside_numpy(label: str, function: Callable[..., Any], *arguments: Any) -> None:
    compiled = checked(function, *arguments)
    ours, theirs = best_times(partial(compiled, *arguments), partial(function, *arguments))
    show(label, ours, f"NumPy takes {1e6 * theirs:.2f} us")


def one_line() -> None:
    show_beside_numpy("a one-line function", lambda x: 2 * x + 1, np.ones(16, np.float32))


class Layer:
    def __init__(self, rng: np.random.Generator) -> None:
        self.weight = rng.standard_normal((8, 8), np.float32) / 3
        self.bias = rng.standard_normal(8, np.float32)

    def __call__(self, x: Array) -> Array:
        return np.tanh(x @ self.weight + self.bias)


class Model:
    def __init__(self, rng: np.random.Generator) -> None:
        self.layers = [Layer(rng) for _ in range(12)]

    def forward(self, x: Array) -> Array:
        for layer in self.layers:
            x = layer(x)
        return x


def layers() -> None:
    model = Model(np.random.default_rng(0))
    show_beside_numpy("a model of 12 layer objects", model.forward, np.ones((4, 8), np.float32))


def chain(x: Array, y: Array) -> Array:
    for _ in range(ROUNDS):
        x = np.abs(x * y - 0.25) + y
    return x


def chain_after_a_read(x: Array, y: Array) -> Array:
    return chain(x, y) if y[0] > 0 else x


def live() -> None:
    for size in 16, 8192:
        x, y = np.random.default_rng(0).uniform(0.1, 0.9, (2, size)).astype(np.float32)
        reading = checked(chain_after_a_read, x, y, device="cpu")
        fixed = checked(chain, x, y, device="cpu")
        live_time, replayed_time = best_times(partial(reading, x, y), partial(fixed, x, y))
        require(reading, "live")
        require(fixed, "replayed")
        # The arithmetic on 16 elements is too little to take away.
        label, seconds = (
            ("each live operation", live_time)
            if size == 16
            else ("each live operation over a replay", live_time - replayed_time)
        )
        each = seconds / OPERATIONS
        show(f"{label}, {size} elements", each, verdict(each <= 1.5e-6, "1.5 us"))


def at_step(table: Array, x: Array, step: int) -> Array:
    return table[step % len(table)] * x + step


def changing_int() -> None:
    table = np.random.default_rng(0).random((4096, 16))
    x, steps = np.ones(16), itertools.count(1)
    changing, constant = (checked(at_step, table, x, 0, device="cpu") for _ in range(2))
    new, same = best_times(lambda: changing(table, x, next(steps)), lambda: constant(table, x, 0))
    step = next(steps)
    compare({"result": changing(table, x, step)}, {"result": at_step(table, x, step)}, "in at_step")
    show(
        "an int that is new at each call",
        new,
        f"{ways(changing)}; the same int takes {1e6 * same:.2f} us",
    )


def sweep(u: Array, f: Array) -> Array:
    new = u.copy()
    new[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] + f[1:-1, 1:-1]) / 4
    return new


def solve_counted(u: Array, f: Array) -> Array:
    for _ in range(JACOBI_STEPS):
        u = sweep(u, f)
    return u


def solve_tested(u: Array, f: Array) -> Array:
    """The test is never met in so few steps, so both solvers take as many."""
    for _ in range(JACOBI_STEPS):
        u, old = sweep(u, f), u
        if np.abs(u - old).max() < 1e-6:
            break
    return u


def jacobi(device: nk.Device, side: int) -> None:
    on_host = np.random.default_rng(0).random((2, side, side), np.float32)
    u, f = (nk.asarray(array, device=device) for array in on_host)
    tested, counted = nk.compile(solve_tested), nk.compile(solve_counted)
    expected = {"result": solve_counted(*on_host)}
    for solver in tested, counted:
        compare({"result": solver(u, f).numpy()}, expected, "in the Jacobi solver")

    def finish(solver: Callable[[Array, Array], Array]) -> None:
        # Reading a value waits for the device.
        float(solver(u, f)[1, 1])

    live_time, replayed_time = best_times(partial(finish, tested), partial(finish, counted))
    require(tested, "live")
    require(counted, "replayed")
    label, speed = f"Jacobi step, {side}x{side} on {device}", replayed_time / live_time
    show(f"{label}, replayed", replayed_time / JACOBI_STEPS)
    show(
        f"{label}, live",
        live_time / JACOBI_STEPS,
        f"{speed:.2f}x the speed, {verdict(speed >= 0.8, '0.8x')}",
    )


def main() -> None:
    rows: dict[str, Callable[[], None]] = {
        "one-line": one_line,
        "layers": layers,
        "live": live,
        "int": changing_int,
        "jacobi": lambda: jacobi(device, arguments.side),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"some of {', '.join(rows)}; by default all")
    parser.add_argument("--device", default="cpu", help="of the solver: cpu, cuda, wgpu, ...")
    parser.add_argument("--side", type=int, default=2048, help="of the solver's grid")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"there is no row {min(unknown)!r}")
    if arguments.side < 16:
        parser.error("--side must be at least 16")
    print(f"numkern {nk.__version__}, {nk.get_num_threads()} threads")
    for name in arguments.rows or rows:
        rows[name]()


if __name__ == "__main__":
    main()
