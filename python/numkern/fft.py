"""Fourier transforms, under the names of `numpy.fft`."""

from . import _functions as _functions
from ._dispatch.registry import public_functions as _public_functions

globals().update(_public_functions(__name__))
__all__ = sorted(_public_functions(__name__))
