"""References for the complex functions that are the same on every system.

NumPy's own depend on the C library, and on Windows have other special values and no wider type.
Run this module on Linux to write the table of special values again.
"""

import functools
import itertools
import json
from pathlib import Path

import mpmath
import numpy as np

SPECIAL_PARTS = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, np.inf, -np.inf, np.nan]
EXPONENTS = [0, 1, 2, 3, 4, -1, -2, 7, 0.5, -0.5, 1 + 1j, -1 + 1j, np.nan]
TABLE = Path(__file__).with_name("complex_special_values.json")
HAS_LONG_DOUBLE = np.finfo(np.longdouble).eps < np.finfo(np.float64).eps

TABULATED = """sqrt exp exp2 expm1 log log1p log2 log10 sin cos tan arcsin arccos arctan sinh cosh
tanh arcsinh arccosh arctanh""".split()  # noqa: SIM905
IN_MPMATH = {
    "sign": mpmath.sign,
    "reciprocal": lambda z: 1 / z,
    "exp2": lambda z: 2**z,
    "log2": lambda z: mpmath.log(z, 2),
    "multiply": mpmath.fmul,
    "divide": mpmath.fdiv,
    "power": mpmath.power,
}


def numbers(real, imag, dtype):
    z = np.empty(np.broadcast(real, imag).shape, dtype)
    z.real, z.imag = real, imag
    return z


def special_values(dtype):
    return numbers(*np.array(list(itertools.product(SPECIAL_PARTS, repeat=2))).T, dtype)


def widened(z):
    return z.astype(np.complex128 if z.dtype == np.complex64 else np.clongdouble)


def by_numpy(name, *operands):
    """NumPy's log1p loses small numbers, and its expm1 lacks the standard's special values."""
    z = operands[0]
    if name == "log1p":
        w = numbers(1 + z.real, z.imag, z.dtype)
        is_small = (abs(z) < 0.1) & (z != 0)
        return np.where(is_small, np.where(w == 1, z, np.log(w) * (z / (w - 1))), np.log(w))
    if name == "expm1":
        return np.where(np.isfinite(z) & (z.real < 1), np.expm1(z), np.exp(z) - 1)
    return getattr(np, name)(*operands)


def exact(name, *operands):
    """For finite operands with no part of zero, whose sign mpmath would lose."""
    if HAS_LONG_DOUBLE or not (name in TABULATED or name in IN_MPMATH):
        return by_numpy(name, *map(widened, operands))
    function = IN_MPMATH.get(name) or getattr(mpmath, name.replace("arc", "a"))
    # Enough to hold 1 plus the least subnormal number.
    with mpmath.workprec(1200):
        points = zip(*(x.tolist() for x in operands), strict=True)
        return np.array([complex(function(*map(mpmath.mpc, point))) for point in points])


@np.errstate(all="ignore")
def tabulate():
    z = special_values(np.clongdouble)
    table = {name: by_numpy(name, z) for name in TABULATED}
    table |= {f"power {w}": np.power(z, np.clongdouble(w)) for w in EXPONENTS}
    return {name: values.astype(np.complex128) for name, values in table.items()}


@functools.cache
def tabulated():
    """What NumPy gives with glibc, for each of `special_values`."""
    rows = json.loads(TABLE.read_text())
    return {name: np.array([complex(z) for z in row.split()]) for name, row in rows.items()}


if __name__ == "__main__":
    rows = {name: " ".join(map(str, values.tolist())) for name, values in tabulate().items()}
    TABLE.write_text(json.dumps(rows, indent=0) + "\n")
