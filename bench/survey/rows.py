"""What the sweep times: a line of NumPy, for some dtypes, layouts and kinds of value.

In a line, `xp` is the library's own module, and `np` reaches it through NumPy's protocols. The
other names are those of operands.py. A line that gives nothing is judged by `out`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Row:
    code: str
    dtype: str
    layout: str
    values: str

    @property
    def name(self) -> str:
        layout = "" if self.layout == "flat" else self.layout
        return f"{self.code}: " + ", ".join(filter(None, [self.dtype, layout, self.values]))


def rows(lines: str, dtypes: str, layouts: str = "flat", values: str = "") -> Iterator[Row]:
    """Every combination. Semicolons part the lines, and commas the rest."""
    lists = [lines.split(";"), dtypes.split(","), layouts.split(","), values.split(",")]
    return (Row(*map(str.strip, parts)) for parts in product(*lists))


def calls(names: str, arguments: str = "x", module: str = "xp") -> str:
    return ";".join(f"{module}.{name}({arguments})" for name in names.split())


FLOATS = "float32, float64"
INTEGERS = "uint8, int16, int32, int64"


def elementwise() -> Iterator[Row]:
    cheap = "abs negative sign square sqrt reciprocal floor rint isnan isfinite signbit"
    yield from rows(calls(cheap), FLOATS)
    yield from rows(calls("exp expm1 exp2 log log1p log10 cbrt sin cos tan tanh sinh"), FLOATS)
    yield from rows(calls("arcsin arctan arcsinh arctanh frexp modf", module="np"), FLOATS)
    yield from rows("x + y; x * 2; x / y; x // y; x % y; x ** y; x ** 2; x < y; x > 0.5", FLOATS)
    yield from rows(calls("maximum fmax hypot arctan2 copysign logaddexp", "x, y", "np"), FLOATS)
    yield from rows("np.ldexp(x, powers); xp.where(mask, x, y); xp.clip(x, 0.2, 0.8)", FLOATS)
    yield from rows("xp.tanh(x, out=out); xp.exp(x, out=out); xp.add(x, y, out=out)", FLOATS)
    yield from rows("out += x; np.add(x, y, out=out, where=mask); np.round(x, 2)", "float32")
    yield from rows("x + x; x * y; x & y; x < y; x == 7; x << 2; x >> 2; x >> (y & 7)", INTEGERS)
    yield from rows("x // 7; x % 7; x // y; x % y; x / y; x ** 2; x ** 3; -x; abs(x)", INTEGERS)
    yield from rows("xp.maximum(x, y); xp.clip(x, 9, 80); xp.where(mask, x, y)", INTEGERS)
    yield from rows("xp.sign(x); np.gcd(x, y); np.bitwise_count(x)", "int8, int32, int64")
    yield from rows("x // 1000; x % 1000", "int16, uint32, int64, uint64", values="whole range")
    yield from rows("x & y; x ^ y; ~x; x == y; x + y; xp.where(mask, x, y)", "bool")
    yield from rows("x + y; x * 2; x < y; abs(x); -x; xp.exp(x); xp.isnan(x)", "float16")
    lines = "x + y; x * y; x / y; x * 2.0; abs(x); x == y; " + calls("conj exp sqrt log")
    yield from rows(lines + "; np.angle(x)", "complex64, complex128")


def awkward_values() -> Iterator[Row]:
    yield from rows(calls("sin cos tan") + "; x % y", FLOATS, values="near 1e9, near 1e30")
    yield from rows(calls("exp tanh log sinh"), FLOATS, values="near 1e9")
    small = calls("tanh exp expm1 sin tan log log1p sqrt sinh arctan arcsin", module="np")
    yield from rows(small + "; x * y; x.sum()", FLOATS, values="tiny, subnormal")
    lines = calls("exp log sin max argmax sort") + "; x % y; x ** y; xp.maximum(x, y)"
    yield from rows(lines, "float32", values="some NaN")


def casts_and_copies() -> Iterator[Row]:
    dtypes = "bool uint8 int16 int32 int64 float16 float32 float64"
    for target in dtypes.split():
        yield from rows(f"x.astype('{target}')", dtypes.replace(" ", ","))
    yield from rows("x.astype('complex128')", "float64, complex64")
    strided = "stride 2, stride 3, reversed, transposed, interior, Nx3 of 4"
    yield from rows("x.copy(order='C'); x + y", "uint8, float32, float64", strided)
    yield from rows("xp.add(x, y, out=out); xp.exp(x); x > 0.5", "float32", strided)
    yield from rows("x + row; x * column", "uint8, float32, float64", "square, Nx3, Nx10, 3xN")
    yield from rows("x.T.copy(order='C')", "uint8, float32, float64", "Nx2, Nx3, 3xN, image")
    yield from rows("out[...] = 1; out[...] = x; out[::2] = x[::2]", "uint8, float32, float64")
    lines = "xp.concatenate([x, y]); xp.stack([x, y], -1); xp.roll(x, 5); np.tile(x, 2)"
    yield from rows(lines + "; np.repeat(x, 3); np.pad(x, 2)", "uint8, float32", "flat, Nx3")
    yield from rows("np.hstack([x, y]); np.triu(x); x + y.T", "float64", "square")
    yield from rows(calls("zeros_like ones_like") + "; np.append(x, y)", "float64")


def reductions() -> Iterator[Row]:
    yield from rows(calls("sum max argmax mean any count_nonzero"), f"bool, {INTEGERS}, {FLOATS}")
    yield from rows(calls("sum max argmin"), "float16")
    yield from rows(calls("all any argmax argmin"), "bool", values="zeros, ones")
    yield from rows(calls("prod cumprod"), f"{FLOATS}, complex64, complex128", values="signs")
    yield from rows(calls("sum mean var cumsum"), "complex64, complex128")
    yield from rows(calls("var std ptp linalg.norm", module="np"), FLOATS)
    yield from rows(calls("sum max argmax"), "float32", "stride 2, reversed, interior, Nx3 of 4")
    shapes = "square, transposed, Nx2, Nx3, Nx10, 3xN"
    for axis in ("x, axis=0", "x, axis=-1"):
        yield from rows(calls("sum max argmax var cumsum", axis), "float32", shapes)
        yield from rows(calls("sum max", axis), "uint8, int64, float64", "square, Nx3, 3xN")
        yield from rows(calls("any all argmax sum", axis), "bool", "square, Nx3, 3xN")
    yield from rows("x.mean(axis=(0, 1)); x.max(axis=(0, 1))", "uint8, float32", "image")
    yield from rows(calls("cumsum maximum.accumulate", module="np"), f"bool, int32, {FLOATS}")
    nans = calls("nansum nanmean nanmax nanargmax nanstd nancumsum nan_to_num", module="np")
    yield from rows(nans, FLOATS, values="some NaN")
    yield from rows("np.nanmax(x, axis=0); np.nanmin(x, axis=1)", "float32", "square", "some NaN")
    yield from rows(calls("add.reduceat maximum.reduceat", "x, starts", "np"), f"int64, {FLOATS}")
    yield from rows("np.sum(x, where=mask); np.average(x, weights=y)", "float64")
    yield from rows(calls("allclose array_equal isclose", "x, y", "np"), "float64")


def products() -> Iterator[Row]:
    yield from rows("x @ y; np.vdot(x, y)", f"int32, {FLOATS}, complex128", "flat, stride 2")
    shapes = "square, transposed, Nx3, Nx10, 3xN"
    yield from rows("np.vecdot(x, y); x @ row; weights @ x", FLOATS, shapes)
    yield from rows("x @ matrix; x.T @ y; np.linalg.norm(x, axis=1)", FLOATS, "Nx3, Nx10")
    yield from rows("x @ y.T; np.cov(x)", FLOATS, "3xN")
    yield from rows("x @ y; x @ row; np.linalg.det(x)", FLOATS, "Nx3x3")
    yield from rows("np.cross(x, y); np.einsum('ij,ij->i', x, y)", FLOATS, "Nx3")
    yield from rows("x @ y; x.T @ y; x @ y.T; np.outer(weights, row)", FLOATS, "square")
    yield from rows("np.convolve(x, taps); np.fft.rfft(x); np.polyval(taps, x)", FLOATS)


def indexing() -> Iterator[Row]:
    lines = "x[index]; x[mask]; out[index] = x; out[mask] = 0"
    yield from rows(lines, "uint8, float32, float64", "flat, Nx3")
    yield from rows("x[index]; x[:, index]; out[index] = x", "float32", "square")
    lines = "np.take(x, index); np.take(x, index, mode='clip'); np.take(x, index, mode='wrap')"
    yield from rows(lines + "; table[labels]", FLOATS)
    yield from rows("table[x]; np.bincount(x)", "uint8, int64")
    yield from rows(calls("nonzero flatnonzero argwhere", module="np"), "bool", "flat, square")
    yield from rows("np.flatnonzero(x)", "bool", values="zeros, ones")
    yield from rows("np.bincount(labels, x); np.bincount(index, x); np.histogram(x, 50)", FLOATS)
    lines = "np.add.at(out, index, x); np.add.at(out, labels, x); np.maximum.at(out, index, x)"
    yield from rows(lines, f"int64, {FLOATS}")
    lines = "np.insert(x, 5, 1); np.insert(x, starts, 1); np.delete(x, 5); np.delete(x, starts)"
    yield from rows(lines + "; np.compress(mask, x); np.putmask(out, mask, x)", "float64")


def ordering() -> Iterator[Row]:
    lines = "np.sort(x); np.argsort(x, kind='stable'); np.unique(x); np.median(x)"
    yield from rows(lines, f"{INTEGERS}, {FLOATS}")
    yield from rows(lines, "float64", values="ascending")
    yield from rows("np.sort(x); np.median(x, axis=-1)", "float32", "square, transposed, Nx3, Nx10")
    yield from rows("np.partition(x, 100)[100]; np.percentile(x, 90)", FLOATS)
    yield from rows("np.searchsorted(table, x); np.isin(x, table)", "int64, float64")
    yield from rows("np.interp(x, table, table); np.digitize(x, table)", "float64")
    yield from rows(calls("diff gradient trapezoid", module="np"), "float64", "flat, Nx3")


FAMILIES = (elementwise, awkward_values, casts_and_copies, reductions, products, indexing, ordering)
ROWS = [row for family in FAMILIES for row in family()]
