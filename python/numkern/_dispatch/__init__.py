"""NumPy's functions on nk.Array, by way of its two override protocols.

Everything here is composed of numkern's own functions and reads no values, so it can be traced.
"""

from . import creation, elementwise, joining, methods, products, rearranging, reductions, shapes
from .registry import dispatch_function
from .ufuncs import dispatch_ufunc

__all__ = [
    "creation",
    "dispatch_function",
    "dispatch_ufunc",
    "elementwise",
    "joining",
    "methods",
    "products",
    "rearranging",
    "reductions",
    "shapes",
]
