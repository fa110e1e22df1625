# Written by `make docs`.
# ruff: noqa
# fmt: off

from numpy.linalg import LinAlgError as LinAlgError
from ._functions.factorizations import cholesky as cholesky
from ._functions.solvers import cond as cond
from ._functions.linalg import cross as cross
from ._functions.factorizations import det as det
from ._functions.linalg import diagonal as diagonal
from ._functions.factorizations import eig as eig
from ._functions.factorizations import eigh as eigh
from ._functions.factorizations import eigvals as eigvals
from ._functions.factorizations import eigvalsh as eigvalsh
from ._functions.factorizations import inv as inv
from ._functions.solvers import lstsq as lstsq
from ._functions.products import matmul as matmul
from ._functions.linalg import matrix_norm as matrix_norm
from ._functions.solvers import matrix_power as matrix_power
from ._functions.solvers import matrix_rank as matrix_rank
from ._functions.shapes import matrix_transpose as matrix_transpose
from ._functions.solvers import multi_dot as multi_dot
from ._functions.linalg import norm as norm
from ._functions.linalg import outer as outer
from ._functions.solvers import pinv as pinv
from ._functions.factorizations import qr as qr
from ._functions.factorizations import slogdet as slogdet
from ._functions.factorizations import solve as solve
from ._functions.factorizations import svd as svd
from ._functions.factorizations import svdvals as svdvals
from ._functions.products import tensordot as tensordot
from ._functions.solvers import tensorinv as tensorinv
from ._functions.solvers import tensorsolve as tensorsolve
from ._functions.linalg import trace as trace
from ._functions.products import vecdot as vecdot
from ._functions.linalg import vector_norm as vector_norm

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]
