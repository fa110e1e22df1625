"""BLAS on row-major views of any stride."""

from ._core.blas import asum, axpy, copy, dot, gemm, gemv, iamax, max_idx, nrm2, scal

__all__ = ["asum", "axpy", "copy", "dot", "gemm", "gemv", "iamax", "max_idx", "nrm2", "scal"]
