"""Float, complex and NumPy scalar arguments while a function is traced."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array
from .._core.graphs import Symbol

_SYMBOLIC_UFUNCS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "truediv",
    np.power: "pow",
}
_REAL_TYPES = (float, np.float16, np.float32, np.float64)
_COMPLEX_TYPES = (complex, np.complex64, np.complex128)


class TracedScalar(Symbol):
    """Stands for a number that may differ at each call.

    Kernels and arithmetic take it as it is. Anything else gets its present value, which ties
    the graph to that value. It is no subclass of float, whose value C code reads unseen.
    """

    def __init__(self, value: Any, *origin: Any) -> None:
        super().__init__(value, *origin)
        self._value = value

    def _look(self) -> Any:
        self._pin()
        return self._value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(rate, float)` answers as it would outside a trace."""
        return type(self._value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if type(self._value) in _COMPLEX_TYPES:
            if name in ("real", "imag"):
                return TracedScalar(getattr(self._value, name), name, self, self)
            if name in ("conj", "conjugate"):
                value = getattr(self._value, name)()
                return lambda: TracedScalar(value, "complex", self.real, -self.imag)
        return getattr(self._value if name in ("dtype", "shape", "ndim") else self._look(), name)

    def __neg__(self) -> Any:
        if isinstance(self._value, float | np.floating):
            return _calculate("mul", operator.mul, self, -1)
        if type(self._value) in _COMPLEX_TYPES:
            return TracedScalar(-self._value, "complex", -self.real, -self.imag)
        return -self._look()

    def __complex__(self) -> complex:
        return complex(self._look())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._look(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        operands = (*inputs, *kwargs.get("out", ()))
        if any(isinstance(x, Array) for x in operands):
            return NotImplemented
        if method == "__call__" and not kwargs:
            # A real array, which a kernel then reads at every call.
            if any(type(x) is np.ndarray and x.ndim > 0 for x in inputs):
                return Array.__array_ufunc__(self, ufunc, method, *inputs)  # type: ignore[arg-type]
            if ufunc in _SYMBOLIC_UFUNCS:
                return _calculate(_SYMBOLIC_UFUNCS[ufunc], ufunc, *inputs)
        return getattr(ufunc, method)(*map(looked_at, inputs), **kwargs)


def looked_at(x: Any) -> Any:
    return x._look() if type(x) is TracedScalar else x


def _calculate(name: str, function: Callable[..., Any], a: Any, b: Any) -> Any:
    values = [x._value if type(x) is TracedScalar else x for x in (a, b)]
    if all(isinstance(x, int | float | complex | np.integer | np.inexact) for x in values):
        result = function(*values)
        # A power of Python's floats is complex only for some values.
        has_complex = any(type(x) in _COMPLEX_TYPES for x in values)
        if type(result) in (_COMPLEX_TYPES if has_complex else _REAL_TYPES):
            traced = TracedScalar(result, name, a, b)
            if name != "pow" or type(result) is not float or _stays_real(traced, a, b):
                return traced
    return function(looked_at(a), looked_at(b))


def _stays_real(power: Any, base: Any, exponent: Any) -> bool:
    """Ties the graph to the values for which a power of Python's floats is real, if it can."""
    is_whole = type(exponent) is not TracedScalar and exponent % 1 == 0
    if is_whole or (type(base) is not TracedScalar and base >= 0):
        return True
    if math.isnan(power._value):
        return False
    # A replay finds NaN where Python's power is complex. This is 0 for every other value.
    TracedScalar(0.0, "pow", 0.0, power * power + 1)._pin()
    return True


def _binary(name: str, reflected: bool) -> Callable[[TracedScalar, Any], Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")

    def method(self: TracedScalar, other: Any) -> Any:
        if isinstance(other, Array | np.ndarray):
            return NotImplemented
        a, b = (other, self) if reflected else (self, other)
        if name in _SYMBOLIC_UFUNCS.values():
            return _calculate(name, function, a, b)
        return function(looked_at(a), looked_at(b))

    return method


def _looking(name: str) -> Callable[..., Any]:
    def method(self: TracedScalar, *args: Any) -> Any:
        function = getattr(self._look(), name, None)
        if function is None:
            raise TypeError(f"{type(self._value).__name__} does not support {name}")
        return function(*args)

    return method


for _name in "add sub mul truediv pow floordiv mod divmod and or xor lshift rshift".split():  # noqa: SIM905
    setattr(TracedScalar, f"__{_name}__", _binary(_name, reflected=False))
    setattr(TracedScalar, f"__r{_name}__", _binary(_name, reflected=True))
for _name in "eq ne lt le gt ge".split():  # noqa: SIM905
    setattr(TracedScalar, f"__{_name}__", _binary(_name, reflected=False))
for (
    _name
) in "bool int float index hash abs pos invert round trunc floor ceil repr str format".split():  # noqa: SIM905
    setattr(TracedScalar, f"__{_name}__", _looking(f"__{_name}__"))
