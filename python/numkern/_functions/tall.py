"""The SVD of one matrix with far more rows than columns, in matrix products.

Householder's reflections would pass over such a matrix once for each column. Here its rows are
reduced to a square matrix through their Gram matrix, twice over, as in CholeskyQR2: the second
round repairs what the first lost to rounding, and shows whether that could be repaired.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, graphs
from .._gradients.exits import is_differentiated
from .views import diagonal

# Runs a factorisation by its name.
Run = Callable[..., list[Any]]

_LEAST_ASPECT = 16
_LEAST_ELEMENTS = 1 << 18
# A product adds in sequence, so a Gram matrix is summed from those of blocks of so many rows.
_ROWS_IN_A_BLOCK = 2048
# After one round, the Gram matrix's eigenvalues must be within this ratio.
_LEAST_RATIO = 0.25


def is_tall(x: Array) -> bool:
    """A trace is left out, since the method reads values.

    So is a gradient, which would have to pass through the vectors of nearly equal eigenvalues.
    """
    is_large = x.ndim == 2 and x.size >= _LEAST_ELEMENTS
    is_followed = graphs.is_tracing() or is_differentiated(x)
    return is_large and x.shape[0] >= _LEAST_ASPECT * x.shape[1] and not is_followed


def _adjoint(x: Any) -> Any:
    return core.matrix_transpose(core.conj(x) if x.dtype.kind == "c" else x)


def _gram(x: Array) -> Any:
    rows = max(_ROWS_IN_A_BLOCK, 8 * x.shape[1])
    count = x.shape[0] // rows
    blocks, rest = core.reshape(x[: count * rows], (count, rows, x.shape[1])), x[count * rows :]
    return core.sum(core.matmul(_adjoint(blocks), blocks), 0) + core.matmul(_adjoint(rest), rest)


def _square_factor(x: Array, least_ratio: float, run: Run) -> tuple[Any, Any] | None:
    """A matrix and its inverse, such that the columns of x @ inverse are orthonormal.

    None if the Gram matrix is too close to singular for that, or not finite.
    """
    gram = _gram(x)
    lengths = core.sqrt(core.abs(diagonal(gram)))
    # Columns of unlike sizes would otherwise count as ill-conditioning.
    gram = gram / lengths / lengths[:, None]
    if not core.all(core.isfinite(gram)):
        return None
    [values], vectors = run("eigh", gram, vectors="reduced")
    if not values[0] > least_ratio * values[-1]:
        return None
    roots = core.sqrt(values)
    return roots[:, None] * _adjoint(vectors) * lengths, vectors / roots / lengths[:, None]


def svd(x: Array, with_vectors: bool, run: Run) -> list[Any] | None:
    """What run("svd") gives, with reduced vectors; None if x is too ill-conditioned for this."""
    x, n = core.asarray(x), x.shape[1]
    # The first rows are kept as they are, since they decide the signs of LAPACK's vectors.
    top, rest = x[:n], x[n:]
    if (first := _square_factor(rest, float(np.finfo(x.dtype).eps), run)) is None:
        return None
    rest = core.matmul(rest, first[1])
    if (second := _square_factor(rest, _LEAST_RATIO, run)) is None:
        return None
    short = core.concat([top, core.matmul(second[0], first[0])])
    if not with_vectors:
        return run("svd", short)
    s, short_u, vh = run("svd", short, vectors="reduced")
    u = core.empty(x.shape, dtype=x.dtype, device=short.device)
    u[:n] = short_u[:n]
    core.matmul(rest, core.matmul(second[1], short_u[n:]), out=u[n:])
    return [s, u, vh]
