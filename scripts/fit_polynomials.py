"""Fits the polynomials of the CPU's and wgpu's elementary functions, and writes their files.

Change an interval or a number of terms here, run this script, and then tests/math/test_accuracy.py.
"""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
mp = mpmath.mp.clone()
mp.dps = 60

Real = Any  # mpmath has no annotations.
Function = Callable[[Real], Real]
FLOATS: dict[int, type[np.floating[Any]]] = {32: np.float32, 64: np.float64}
# More nodes change no bit of a least-squares fit.
FIT_NODES = 100
ERROR_NODES = 500


@dataclass(frozen=True)
class Polynomial:
    """Stands for `target` on [low, high], in floats of this many bits."""

    bits: int
    terms: int
    target: Function
    low: Real
    high: Real
    # What an error of 1 in the polynomial counts for.
    weight: Function

    def nodes(self, count: int) -> list[Real]:
        middle, radius = mp.mpf(self.high + self.low) / 2, mp.mpf(self.high - self.low) / 2
        return [middle + radius * mp.cospi(mp.mpf(2 * k + 1) / (2 * count)) for k in range(count)]

    def rounded(self, values: Iterable[Real]) -> list[float]:
        return [float(FLOATS[self.bits](float(value))) for value in values]

    def interpolate(self) -> list[float]:
        nodes = self.nodes(self.terms)
        powers = [[x**k for k in range(self.terms)] for x in nodes]
        return self.rounded(mp.lu_solve(powers, [self.target(x) for x in nodes]))

    def fit_least_squares(self) -> list[float]:
        """Rounds from the lowest power up, and fits the rest again to make up for each rounding."""
        nodes = self.nodes(FIT_NODES)
        targets = [self.target(x) for x in nodes]
        weighted = [self.weight(x) ** 2 for x in nodes]
        # The normal equations: the sum over j of moments[i + j] c[j] is right[i].
        moments, right = [], []
        for _ in range(2 * self.terms - 1):
            moments.append(mp.fsum(weighted))
            right.append(mp.fdot(weighted, targets))
            weighted = [w * x for w, x in zip(weighted, nodes, strict=True)]
        fixed: list[float] = []
        while free := range(len(fixed), self.terms):
            solution = mp.lu_solve(
                [[moments[i + j] for j in free] for i in free],
                [right[i] - mp.fdot(fixed, moments[i : i + len(fixed)]) for i in free],
            )
            # A long polynomial's high terms hardly feel a rounding, so they go two at a time.
            fixed += self.rounded(solution)[: 2 if self.terms > 12 and len(fixed) >= 10 else 1]
        return fixed

    def error(self, coefficients: Sequence[float]) -> str:
        def at(x: Real) -> Real:
            value = mp.zero
            for coefficient in reversed(coefficients):
                value = value * x + coefficient
            return abs((value - self.target(x)) * self.weight(x))

        return f"{float(max(map(at, self.nodes(ERROR_NODES)))):.1e}"

    def literal(self, coefficient: float) -> str:
        """The shortest digits that give the same float."""
        return repr(float(str(FLOATS[self.bits](coefficient))))


def exp_rest(r: Real) -> Real:
    """(exp(r) - 1 - r) / r^2, at 0 too."""
    return mp.hyp1f1(1, 3, r) / 2


def odd_rest(function: Function) -> Function:
    """(f(r) - r) / r^3 as a function of r^2."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def log_rest(z: Real) -> Real:
    """(2 atanh(s) - 2s - 2s^3/3) / s^5 with z = s^2."""
    return 2 * (odd_rest(mp.atanh)(z) - mp.one / 3) / z


def scaled_erfc(t: Real) -> Real:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def in_both(terms: tuple[int, int], *rest: Any) -> list[Polynomial]:
    return [Polynomial(bits, count, *rest) for bits, count in zip(FLOATS, terms, strict=True)]


def odd_series(terms: tuple[int, int], function: Function, limit: Real) -> list[Polynomial]:
    def weight(z: Real) -> Real:
        return z * mp.sqrt(z) / function(mp.sqrt(z))

    return in_both(terms, odd_rest(function), 0, limit**2, weight)


def erf_exponent(bits: int, terms: int, limit: int) -> Polynomial:
    def target(a: Real) -> Real:
        return -mp.log(mp.erfc(a)) / a - 1

    return Polynomial(bits, terms, target, 0, limit, lambda a: a * mp.erfc(a) / mp.erf(a))


def cpu_tables() -> list[tuple[str, str, list[Polynomial]]]:
    """Each table's name, its formula, and its polynomials for float, double or both."""
    # Rounding in the range reduction can take an argument a little outside its interval.
    margin = mp.mpf("1.001")
    wide, narrow = margin * mp.ln2 / 2, margin * mp.ln2 / 32
    root = mp.sqrt(2)
    s_squared = margin * ((root - 1) / (root + 1)) ** 2
    log_of_float = Polynomial(
        32,
        8,
        lambda f: (mp.log1p(f) - f) / f**2,
        1 / root - 1,
        root - 1,
        lambda f: f**2 / mp.log1p(f),
    )
    # The next two take log(1 + f) as 2s in their weights, which is right to 1%.
    log_of_double = Polynomial(
        64, 7, lambda z: 2 * odd_rest(mp.atanh)(z), 0, s_squared, lambda z: z / 2
    )
    precise_log = in_both((3, 7), log_rest, 0, s_squared, lambda z: z**2 / 2)
    return [
        (
            "kExp",
            "expm1(r) = r + r^2 P(r) for |r| <= log(2) / 2",
            in_both((5, 10), exp_rest, -wide, wide, lambda r: r**2 / mp.expm1(r)),
        ),
        (
            "kNarrowExp",
            "exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 32",
            in_both((2, 5), exp_rest, -narrow, narrow, lambda r: r**2 / mp.exp(r)),
        ),
        (
            "kLogFloat",
            "log(1 + f) = f + f^2 P(f) for 1 + f in [sqrt(1/2), sqrt(2)]",
            [log_of_float],
        ),
        (
            "kLogDouble",
            "log(1 + f) = 2s + s^3 P(s^2) with s = f / (2 + f), on the same interval",
            [log_of_double],
        ),
        ("kPreciseLog", "log(1 + f) = 2s + 2s^3 / 3 + s^5 P(s^2), likewise", precise_log),
        (
            "kSin",
            "sin(r) = r + r^3 P(r^2) for |r| <= 1.004 pi / 2",
            odd_series((4, 8), mp.sin, mp.mpf("1.004") * mp.pi / 2),
        ),
        (
            "kTan",
            "tan(r) = r + r^3 P(r^2) for |r| <= 1.008 pi / 4",
            odd_series((6, 14), mp.tan, mp.mpf("1.008") * mp.pi / 4),
        ),
        ("kAsin", "asin(r) = r + r^3 P(r^2) for |r| <= 1/2", odd_series((5, 12), mp.asin, 0.5)),
        ("kAtan", "atan(r) = r + r^3 P(r^2) for |r| <= 1", odd_series((8, 20), mp.atan, 1)),
        (
            "kErf",
            "erf(a) = 1 - exp(-a - a P(a)) for a in [0, 4] and in [0, 6]",
            [erf_exponent(32, 8, 4), erf_exponent(64, 23, 6)],
        ),
    ]


CPU_HEADER = """\
#pragma once

#include <array>

#include "backends/cpu/simd/primitives.h"

// Written by scripts/fit_polynomials.py.
//
// Polynomials P, lowest power first. Each is a least-squares fit at Chebyshev nodes, weighted by
// the relative error of the whole formula, in which the coefficients were rounded in turn and the
// rest fitted again. The errors given are the largest relative ones, for float and for double.
namespace nk::cpu::NK_ISA::coefficients {{
// clang-format off

{tables}

// clang-format on
}}  // namespace nk::cpu::NK_ISA::coefficients
"""


def cpu_table(name: str, formula: str, polynomials: list[Polynomial]) -> str:
    errors, arrays = [], []
    for polynomial in polynomials:
        coefficients = polynomial.fit_least_squares()
        errors.append(polynomial.error(coefficients))
        suffix = "F" if polynomial.bits == 32 else ""
        numbers = ", ".join(polynomial.literal(c) + suffix for c in coefficients)
        lines = textwrap.wrap(numbers, 82, break_on_hyphens=False)
        arrays.append("    std::array{" + ("\n" + " " * 15).join(lines) + "}")
    comment = f"// {formula}: {', '.join(errors)}.\n"
    if len(arrays) == 1:
        return f"{comment}inline constexpr auto {name} =\n{arrays[0]};"
    both = ",\n".join(arrays)
    return f"{comment}template <class T>\ninline constexpr auto {name} = by_type<T>(\n{both});"


@dataclass(frozen=True)
class WgslFunction:
    name: str
    variable: str
    formula: str
    target: Function
    low: float
    high: float
    # In float32 and in float64.
    terms: tuple[int, int]

    def source(self, bits: int) -> str:
        terms = self.terms[list(FLOATS).index(bits)]
        polynomial = Polynomial(
            bits, terms, self.target, self.low, self.high, lambda x: 1 / self.target(x)
        )
        coefficients = polynomial.interpolate()
        error = polynomial.error(coefficients)
        x, real = self.variable, f"f{bits}"
        steps = [
            f"p * {x} {'-' if c < 0 else '+'} {polynomial.literal(abs(c))};"
            for c in reversed(coefficients[:-1])
        ]
        lines = [
            f"// {self.formula} on [{self.low}, {self.high}]; error {error}.",
            f"fn {self.name}_polynomial_{real}({x}: {real}) -> {real} {{",
            f"  var p: {real} = {polynomial.literal(coefficients[-1])};",
            *(f"  p = {step}" for step in steps[:-1]),
            f"  return {steps[-1]}",
        ]
        return "\n".join(lines) + "\n}\n"


def cos_rest(z: Real) -> Real:
    return (mp.cos(mp.sqrt(z)) - 1) / z


def erf_ratio(z: Real) -> Real:
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z)


LOG_FORMULA = "(2 atanh(s) - 2s - 2s^3/3) / s^5 with z = s^2"
ERFC_FORMULA = "erfc(x) exp(x^2) (x + 3) with t = (x - 3) / (x + 3)"
sin_rest, atan_rest = odd_rest(mp.sin), odd_rest(mp.atan)
WGSL_FUNCTIONS = [
    WgslFunction("exp", "r", "(exp(r) - 1 - r) / r^2", exp_rest, -0.35, 0.35, (5, 11)),
    WgslFunction("log", "z", LOG_FORMULA, log_rest, 0, 0.0295, (3, 8)),
    WgslFunction("sin", "z", "(sin(r) - r) / r^3 with z = r^2", sin_rest, 0, 0.62, (3, 6)),
    WgslFunction("cos", "z", "(cos(r) - 1) / r^2 with z = r^2", cos_rest, 0, 0.62, (4, 7)),
    WgslFunction("atan", "z", "(atan(t) - t) / t^3 with z = t^2", atan_rest, 0, 1, (9, 21)),
    WgslFunction("erf", "z", "erf(x) / x with z = x^2", erf_ratio, 0, 1, (7, 12)),
    WgslFunction("erfc", "t", ERFC_FORMULA, scaled_erfc, -1, 0.87, (10, 24)),
]

WGSL_HEADER = """\
// Written by scripts/fit_polynomials.py.
//
// Polynomials in float{bits}. Each interpolates its function at the Chebyshev nodes of its
// interval. The error is the largest relative one with the coefficients rounded as here.
"""


def sources() -> dict[Path, str]:
    """The text of each file."""
    tables = "\n\n".join(cpu_table(*table) for table in cpu_tables())
    files = {ROOT / "csrc/backends/cpu/simd/coefficients.h": CPU_HEADER.format(tables=tables)}
    for bits in FLOATS:
        parts = [WGSL_HEADER.format(bits=bits), *(f.source(bits) for f in WGSL_FUNCTIONS)]
        files[ROOT / f"kernels_wgsl/scalar/polynomials_f{bits}.wgsl"] = "\n".join(parts)
    return files


if __name__ == "__main__":
    for path, text in sources().items():
        path.write_text(text)
