"""The rows of linalg: large matrices, and batches of small and medium ones."""

from collections.abc import Iterator
from typing import Any

from comparison.case import Case, Input, Spelling

SPELLINGS: dict[str, Spelling] = {
    "inv": lambda xp, a: xp.linalg.inv(a),
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "slogdet": lambda xp, a: xp.linalg.slogdet(a)[1],
    "solve": lambda xp, a, b: xp.linalg.solve(a, b),
    # The signs of vectors differ between libraries, so values are what is checked.
    "eigh": lambda xp, a: xp.linalg.eigh(a)[0],
    "svd": lambda xp, a: xp.linalg.svd(a, full_matrices=False)[1],
    "qr": lambda xp, a: abs(xp.linalg.qr(a)[1]),
}


def gram(x: Any) -> Any:
    """Positive definite and, if x is wide, well conditioned."""
    return x @ x.swapaxes(-1, -2)


def factorization(name: str, order: int, dtype: str, count: int = 0) -> Case:
    batch = (count,) if count else ()
    inputs = [Input((*batch, order, order + max(order // 2, 9)), dtype, view=gram)]
    if name == "solve":
        inputs.append(Input((*batch, order, 1), dtype, seed=1))
    many = f"2^{count.bit_length() - 1} of " if count else ""
    return Case(
        f"linalg {name} {many}{order}x{order} {dtype}",
        tuple(inputs),
        SPELLINGS[name],
        tolerance=1e-4 if dtype == "float32" else 1e-11,
    )


def cases() -> Iterator[Case]:
    yield from (factorization(name, 4096, "float64") for name in ("cholesky", "solve"))
    yield from (factorization(name, 512, "float64") for name in ("eigh", "svd", "qr"))
    yield from (factorization("inv", 3, dtype, 2**20) for dtype in ("float32", "float64"))
    for name in ("solve", "cholesky", "slogdet"):
        yield factorization(name, 16, "float32", 2**14)
    for name in ("inv", "cholesky", "eigh", "svd", "qr"):
        yield factorization(name, 64, "float32", 2**8)
