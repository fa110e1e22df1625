"""Fits the polynomials of csrc/ops/math/special.cpp, which serve every device, and writes them.

Change an interval or a number of terms here, run this script, and then tests/math/test_special.py.
"""

import functools
import textwrap
from pathlib import Path

from fit_polynomials import FLOATS, ROOT, Function, Polynomial, Real, mp

Table = tuple[str, str, list[Polynomial]]

# The formulas in special.cpp have these numbers too.
ERFC_PIVOT = 4
ERFINV_PIVOT = 8
GAMMA_PIVOT = 3
STIRLING_START = 8
BESSEL_SPLIT = 8


def in_ratio(
    bits: int, terms: int, pivot: int, low: Real, high: Real, target: Function, weight: Function
) -> Polynomial:
    """In t = (x - pivot) / (x + pivot), which brings a long range of x near 0."""

    def of_ratio(function: Function) -> Function:
        return functools.cache(lambda t: function(pivot * (1 + t) / (1 - t)))

    ends = (mp.mpf(x - pivot) / (x + pivot) for x in (low, high))
    return Polynomial(bits, terms, of_ratio(target), next(ends), next(ends), of_ratio(weight))


def erfc_table() -> Table:
    @functools.cache
    def flattened(a: Real) -> Real:
        return mp.erfc(a) * mp.exp(a * a) * (1 + 2 * a)

    def target(a: Real) -> Real:
        return (flattened(a) - 1) * (1 + 2 * a) / (2 * a)

    def weight(a: Real) -> Real:
        return 2 * a / (1 + 2 * a) / flattened(a)

    return (
        "kErfc",
        "erfc(a) exp(a^2) = r + 2a r^2 P((a - 4) / (a + 4)) with r = 1 / (1 + 2a)",
        [
            in_ratio(bits, terms, ERFC_PIVOT, 0, limit, target, weight)
            for bits, terms, limit in ((32, 10, 11), (64, 22, 28))
        ],
    )


def erfinv_table() -> Table:
    @functools.cache
    def target(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(x) / x / (w + ERFINV_PIVOT)

    return (
        "kErfinv",
        "erfinv(x) = x (w + 8) P((w - 8) / (w + 8)) with w = -log(1 - x^2)",
        [
            in_ratio(bits, terms, ERFINV_PIVOT, 0, limit, target, lambda w: 1 / target(w))
            for bits, terms, limit in ((32, 15, 16), (64, 38, 36.05))
        ],
    )


def gamma_table() -> Table:
    @functools.cache
    def target(y: Real) -> Real:
        return mp.loggamma(y) / ((y - 1) * (y - 2)) * (y + GAMMA_PIVOT)

    return (
        "kLogGamma",
        "log(gamma(y)) = (y - 1) (y - 2) / (y + 3) P((y - 3) / (y + 3)) for y in [1, 8]",
        [
            in_ratio(bits, terms, GAMMA_PIVOT, 1, STIRLING_START, target, lambda y: 1 / target(y))
            for bits, terms in ((32, 12), (64, 27))
        ],
    )


def in_both(
    terms: tuple[int, int], target: Function, limit: Real, weight: Function
) -> list[Polynomial]:
    """From 0 to `limit`."""
    return [
        Polynomial(bits, count, functools.cache(target), 0, limit, functools.cache(weight))
        for bits, count in zip(FLOATS, terms, strict=True)
    ]


def stirling_table() -> Table:
    def target(z: Real) -> Real:
        y = 1 / mp.sqrt(z)
        return y * (mp.loggamma(y) - (y - 0.5) * mp.log(y) + y - mp.log(2 * mp.pi) / 2)

    def weight(z: Real) -> Real:
        return mp.sqrt(z) / mp.loggamma(1 / mp.sqrt(z))

    return (
        "kStirling",
        "log(gamma(y)) = (y - 1/2) log(y) - y + log(2 pi) / 2 + P(1 / y^2) / y for y >= 8",
        in_both((2, 5), target, mp.one / STIRLING_START**2, weight),
    )


def sinc_table() -> Table:
    def sinc(z: Real) -> Real:
        return mp.sincpi(mp.sqrt(z))

    return (
        "kSinc",
        "sin(pi r) / (pi r) = 1 + r^2 P(r^2) for |r| <= 1/2",
        in_both((4, 8), lambda z: (sinc(z) - 1) / z, 0.25, lambda z: z / sinc(z)),
    )


def bessel_tables() -> list[Table]:
    def near(z: Real) -> Real:
        return mp.hyp0f1(1, z / 4)

    @functools.cache
    def far(r: Real) -> Real:
        return mp.besseli(0, 1 / r) * mp.exp(BESSEL_SPLIT - 1 / r) / mp.sqrt(r)

    return [
        (
            "kBesselNear",
            "i0(a) = 1 + a^2 P(a^2) for a <= 8",
            in_both((9, 14), lambda z: (near(z) - 1) / z, BESSEL_SPLIT**2, lambda z: z / near(z)),
        ),
        (
            "kBesselFar",
            "i0(a) = exp(a - 8) P(1 / a) / sqrt(a) for a >= 8",
            in_both((6, 22), far, mp.one / BESSEL_SPLIT, lambda r: 1 / far(r)),
        ),
    ]


HEADER = """\
#pragma once

#include <initializer_list>

// Written by scripts/fit_special_functions.py.
//
// Polynomials P, lowest power first, fitted as those of backends/cpu/simd/coefficients.h are. The
// errors given are the largest relative ones of the whole formula, in float32 and in float64.
namespace nk::coefficients {{

struct Fit {{
  std::initializer_list<double> float32;
  std::initializer_list<double> float64;
}};

// clang-format off

{tables}

// clang-format on
}}  // namespace nk::coefficients
"""


def table_source(name: str, formula: str, polynomials: list[Polynomial]) -> str:
    errors, lists = [], []
    for polynomial in polynomials:
        coefficients = polynomial.fit_least_squares()
        errors.append(polynomial.error(coefficients))
        numbers = ", ".join(map(polynomial.literal, coefficients))
        lines = textwrap.wrap(numbers, 92, break_on_hyphens=False)
        lists.append("    {" + "\n     ".join(lines) + "}")
    comment = textwrap.fill(f"{formula}: {', '.join(errors)}.", 97).replace("\n", "\n// ")
    return f"// {comment}\ninline constexpr Fit {name}{{\n" + ",\n".join(lists) + "};"


def sources() -> dict[Path, str]:
    """The text of the file."""
    tables = [erfc_table(), erfinv_table(), gamma_table(), stirling_table(), sinc_table()]
    text = "\n\n".join(table_source(*table) for table in (*tables, *bessel_tables()))
    return {ROOT / "csrc/ops/math/special_coefficients.h": HEADER.format(tables=text)}


if __name__ == "__main__":
    for path, text in sources().items():
        path.write_text(text)
