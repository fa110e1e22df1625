# Written by `make docs`.
# ruff: noqa
# fmt: off

from ._functions.linalg import cross as cross
from ._functions.linalg import diagonal as diagonal
from ._functions.products import matmul as matmul
from ._functions.linalg import matrix_norm as matrix_norm
from ._functions.shapes import matrix_transpose as matrix_transpose
from ._functions.linalg import norm as norm
from ._functions.linalg import outer as outer
from ._functions.products import tensordot as tensordot
from ._functions.linalg import trace as trace
from ._functions.products import vecdot as vecdot
from ._functions.linalg import vector_norm as vector_norm

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_norm",
    "matrix_transpose",
    "norm",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
