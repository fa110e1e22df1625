"""The functions that are rows of csrc/core/scalar_ops.def. The stub beside this lists them."""

from . import _core

__all__ = list(_core.table_arities)
globals().update({name: getattr(_core, name) for name in __all__})
