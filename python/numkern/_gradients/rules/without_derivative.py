"""The primitives that have no derivative."""

import sys
from typing import Any

from ..._compile import bytecode
from ..._compile.origins import package_of
from .. import exits
from .registry import CONSTANT, REASONS, Function

_COMPARISONS = "eq ne lt le gt ge"
_BITWISE = "and or xor lshift rshift"

CONSTANT.update(
    """floor ceil round trunc floor_divide isnan isinf isfinite signbit spacing
    equal not_equal less less_equal greater greater_equal logical_not logical_and logical_or
    logical_xor bitwise_invert bitwise_and bitwise_or bitwise_xor bitwise_left_shift
    bitwise_right_shift bitwise_count gcd lcm relu_mask clip_mask argmax argmin any all
    blas.max_idx blas.iamax indexing.search indexing.nonzero indexing.checked
    empty zeros ones empty_like zeros_like ones_like Generator.bernoulli Generator.random
    Generator.standard_normal Generator.integers""".split()  # noqa: SIM905
)
CONSTANT.update(f"Array.__{name}__" for name in f"{_COMPARISONS} {_BITWISE}".split())
CONSTANT.update(f"Array.__{form}{name}__" for form in "ri" for name in _BITWISE.split())
CONSTANT.update(
    f"Array.__{name}__"
    for name in """floordiv rfloordiv invert bool int index len iter contains repr str
    format""".split()  # noqa: SIM905
)

REASONS.update(
    dict.fromkeys(
        ("Array.__float__", "Array.__complex__", "Array.item"),
        "becomes a Python number, as by float() or a function of the math module",
    )
)
REASONS.update(dict.fromkeys(("Array.numpy", "Array.__array__"), exits.TO_NUMPY))
REASONS.update(
    dict.fromkeys(
        ("exchange.to_capsule", "exchange.locate", "exchange.lend"),
        "is exported to another library",
    )
)
REASONS["arange"] = "is a bound of arange, unlike those of linspace"
REASONS["quantize"] = "is quantized"


def run_or_refuse(name: str, primitive: Function, args: Any, kwargs: Any) -> Any:
    if name == "Array.__float__":
        caller: Any = sys._getframe(1)
        while package_of(caller.f_globals.get("__name__")) == "numkern":
            caller = caller.f_back
        if bytecode.is_formatting(caller):
            return primitive(*args, **kwargs)
    exits.refuse(REASONS[name])
