"""The rules, by family. registry.py says how to write one."""

from . import (
    attention as attention,
    backward_kernels as backward_kernels,
    elementwise as elementwise,
    factorizations as factorizations,
    fourier as fourier,
    indexing as indexing,
    layers as layers,
    norms as norms,
    products as products,
    rearranging as rearranging,
    reductions as reductions,
    registry as registry,
    special as special,
    without_derivative as without_derivative,
    writes as writes,
)
