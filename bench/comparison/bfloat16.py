"""The rows in bfloat16. NumPy's loops for it come from ml_dtypes, and are no peer for speed."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from comparison.case import Case, Input

# Twice the largest relative error of one rounding.
TOLERANCE = 2.0**-7


def narrowed(x: Any) -> Any:
    return x.bfloat16() if hasattr(x, "bfloat16") else x.astype(import_module("ml_dtypes").bfloat16)


def _squares(side: int) -> tuple[Input, ...]:
    return tuple(Input((side, side), seed=seed, view=narrowed) for seed in range(2))


def cases(side: int, product_side: int) -> Iterator[Case]:
    yield Case(
        f"add bfloat16 {side}x{side}",
        _squares(side),
        lambda module, x, y: module.add(x, y),
        bytes_moved=3 * 2 * side**2,
        tolerance=TOLERANCE,
        needs_torch=True,
    )
    yield Case(
        f"gemm bfloat16 NN {product_side}x{product_side}x{product_side}",
        _squares(product_side),
        lambda module, a, b: module.matmul(a, b),
        flops=2 * product_side**3,
        tolerance=TOLERANCE,
        needs_torch=True,
    )
