"""The functions of the `nk` namespace. The stub beside this lists them."""

from . import _functions as _functions
from ._dispatch.registry import public_functions as _public_functions

globals().update(_public_functions("numkern"))
__all__ = list(_public_functions("numkern"))
