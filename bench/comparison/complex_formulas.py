"""The rows of complex elementwise work, eager and compiled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from comparison import compiled
from comparison.case import Case, Input


def mix(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return a * xp.conj(b) + (0.5 - 2j) * c


def propagate(xp: Any, wave: Any, potential: Any) -> Any:
    """Half of a split step of the nonlinear Schrödinger equation."""
    return wave * xp.exp(-0.1j * (potential + wave.real**2 + wave.imag**2))


def deconvolve(xp: Any, signal: Any, response: Any) -> Any:
    """Wiener's filter."""
    return signal * xp.conj(response) / (abs(response) ** 2 + 0.01)


def eager(name: str, size: str, *inputs: Input, result_bytes: int) -> Case:
    return Case(
        f"complex {name} {size}",
        inputs,
        lambda xp, *arrays: getattr(xp, name)(*arrays),
        bytes_moved=sum(x.nbytes for x in inputs) + result_bytes,
    )


def cases(power: int, *, small_power: int | None = None) -> Iterator[Case]:
    for each in filter(None, (small_power, power)):
        a, b = (Input((2**each,), "complex64", seed=seed) for seed in (0, 1))
        for name in ("add", "multiply", "divide"):
            yield eager(name, f"2^{each}", a, b, result_bytes=a.nbytes)
        yield eager("abs", f"2^{each}", a, result_bytes=a.nbytes // 2)
        yield eager("exp", f"2^{each}", a, result_bytes=a.nbytes)

    a, b, c = (Input((2**power,), "complex64", seed=seed) for seed in range(3))
    for formula, *inputs in ((mix, a, b, c), (propagate, a, Input(a.shape)), (deconvolve, a, b)):
        row = compiled.row(formula, f"2^{power}", *inputs)
        yield replace(
            row,
            name=f"complex {row.name}",
            bytes_moved=a.nbytes + sum(x.nbytes for x in inputs),
            compilers={"jax.jit": row.compilers["jax.jit"]},
        )
