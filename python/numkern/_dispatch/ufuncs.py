"""Calls of NumPy's and SciPy's ufuncs, and their methods."""

import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core as core
from .._core import calls
from .._gradients.exits import is_differentiated
from .._numpy_version import SINCE_2_6
from .operands import arrays, as_array, device_of, scalar_if_0d, shape_of, store, type_of
from .registry import COUNTERPARTS, FORMULAS, SCIPY_FORMULAS, Function, call, refuse, require

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)

# Ours have the same names and promote in the same way.
DIRECT: dict[np.ufunc, Function] = {
    getattr(np, name): getattr(core, name)
    for name in (*core.table_arities, "log")
    if isinstance(getattr(np, name, None), np.ufunc)
}


def dispatch_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """Runs `getattr(ufunc, method)`, with the arguments that `__array_ufunc__` is given."""
    if ufunc in _COMPARISONS and method == "__call__":
        inputs = _with_scalar_restored(*inputs)
    if ufunc is np.power and method == "__call__" and _is_numpys_root(*inputs):
        dtype = np.result_type(inputs[0].dtype, inputs[1])
        ufunc, inputs = np.sqrt, (inputs[0].astype(dtype, copy=False),)
    if method == "__call__" and not kwargs and ufunc in DIRECT:
        return DIRECT[ufunc](*inputs)

    name = name_of(ufunc, method)
    options = dict(kwargs)
    if "out" in options and ufunc.nout == 1:
        (options["out"],) = options["out"]
    # Since 2.6 a Python number takes the other operand's dtype here too, as in a plain call.
    if method == "outer" and not (SINCE_2_6 and () in map(shape_of, inputs)):
        a, b = arrays(*inputs)
        inputs = (core.reshape(a, a.shape + (1,) * b.ndim), b)
    if method in ("__call__", "outer"):
        if ufunc in COUNTERPARTS:
            return call(name, COUNTERPARTS[ufunc], inputs, options)
        if (function := _counterpart(ufunc)) is not None:
            return call(name, apply_elementwise, (ufunc, function, inputs), options)
    elif (function := COUNTERPARTS.get(getattr(ufunc, method))) is not None:
        if method != "at":
            options.setdefault("axis", 0)
        if options.get("dtype") is None:
            options.pop("dtype", None)
        return call(name, function, inputs, options)
    refuse(name)


def _is_numpys_root(base: Any, exponent: Any) -> bool:
    """NumPy's power takes a square root for these, which differs from pow at -0.0 and -inf."""
    # A stand-in for a scalar passes for a float, but may have a gradient or lie on a GPU.
    if type(base) is not core.Array or type(exponent) is core.Array:
        return False
    if not isinstance(exponent, float | np.floating):
        return False
    return bool(exponent == 0.5) and base.dtype.char in "fd" and calls.role(base)[0]


def _with_scalar_restored(a: Any, b: Any) -> tuple[Any, Any]:
    """NumPy makes a 0-d array of the scalar in `scalar < x`, which would tie it to the CPU."""
    if (
        type(a) is np.ndarray
        and a.ndim == 0
        and isinstance(b, core.Array)
        and b.device.kind != "cpu"
    ):
        return a[()], b
    return a, b


def _is_numpys(ufunc: np.ufunc) -> bool:
    return vars(np).get(ufunc.__name__) is ufunc


def _is_scipys(ufunc: np.ufunc) -> bool:
    """Under SCIPY_ARRAY_API=1, SciPy's name is that of a wrapper."""
    named = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None)
    return getattr(named, "__wrapped__", named) is ufunc


def name_of(ufunc: np.ufunc, method: str = "__call__") -> str:
    home = "numpy." if _is_numpys(ufunc) else "scipy.special." if _is_scipys(ufunc) else "ufunc "
    return home + ufunc.__name__ + ("" if method == "__call__" else f".{method}")


def _counterpart(ufunc: np.ufunc) -> Function | None:
    if _is_scipys(ufunc):
        return SCIPY_FORMULAS.get(ufunc.__name__)
    return DIRECT.get(ufunc) or FORMULAS.get(ufunc)


def with_options(ufunc: np.ufunc, formula: Function) -> Function:
    """The formula as a function with the ufunc's options."""

    def unary(
        x: Any,
        /,
        *,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
    ) -> Any:
        return apply_elementwise(ufunc, formula, (x,), out, where, dtype, casting)

    def binary(
        x1: Any,
        x2: Any,
        /,
        *,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
    ) -> Any:
        return apply_elementwise(ufunc, formula, (x1, x2), out, where, dtype, casting)

    return unary if ufunc.nin == 1 else binary


def _fills(out: Any, inputs: Sequence[Any]) -> bool:
    """Whether the inputs broadcast to the shape of `out` without its help."""
    shapes = [shape_of(x) for x in inputs]
    return bool(out.shape in shapes or out.shape == np.broadcast_shapes(*shapes))


def in_loop_dtypes(
    ufunc: np.ufunc,
    inputs: Sequence[Any],
    outs: Sequence[Any],
    where: Any,
    dtype: Any,
    casting: Any,
) -> Sequence[Any]:
    """The inputs, cast for the loop that NumPy picks. It also checks the casts."""
    types = (*map(type_of, inputs), *(None if out is None else out.dtype for out in outs))
    resolve = functools.partial(ufunc.resolve_dtypes, types, casting=casting)
    if dtype is None:
        loop = resolve()
    else:
        loop = resolve(signature=(*[None] * ufunc.nin, *[np.dtype(dtype)] * ufunc.nout))
    if ufunc in _COMPARISONS:
        return inputs
    device = device_of(*inputs, *outs, where)
    return [as_array(x, device, wanted) for x, wanted in zip(inputs, loop, strict=False)]


@functools.cache
def _has_loop(ufunc: np.ufunc, *dtypes: np.dtype[Any]) -> bool:
    """Whether operands of these dtypes need no cast."""
    loop = ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout))
    return loop[: len(dtypes)] == dtypes


def _are_ready(ufunc: np.ufunc, inputs: Sequence[Any]) -> bool:
    """Whether `in_loop_dtypes` would leave them alone, in a tenth of its time."""
    first, last = inputs[0], inputs[-1]
    if type(first) is not core.Array or type(last) is not core.Array or len(inputs) > 2:
        return False
    if len(inputs) == 1:
        return first.ndim > 0 and _has_loop(ufunc, first.dtype)
    return first.ndim > 0 and last.ndim > 0 and _has_loop(ufunc, first.dtype, last.dtype)


def apply_elementwise(
    ufunc: np.ufunc,
    function: Function,
    inputs: Sequence[Any],
    /,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    """`function` of the inputs, with the options of `ufunc`."""
    is_bare = out is None and where is True and dtype is None and subok is True
    if (
        is_bare
        and casting == "same_kind"
        and order == "K"
        and ufunc not in DIRECT
        and _are_ready(ufunc, inputs)
    ):
        return function(*inputs)
    if out is not None and not isinstance(out, core.Array | np.ndarray):
        raise TypeError(f"{ufunc.__name__}: out must be an array, not {type(out).__name__}")
    require(ufunc.__name__, "order", order, "K")
    require(ufunc.__name__, "subok", subok, True)
    if out is None and where is not True:
        refuse(f"{name_of(ufunc)} with where= but no out=")

    is_plain = ufunc in DIRECT and dtype is None and casting == "same_kind" and where is True
    if is_plain and (out is None or _fills(out, inputs)):
        return function(*inputs, out=out)

    inputs = in_loop_dtypes(ufunc, inputs, (out,), where, dtype, casting)
    if where is not True:
        # What is left out may be a pole, whose derivative would turn a gradient of 0 into NaN.
        inputs = [core.where(where, x, 1) if is_differentiated(x) else x for x in inputs]
    result = function(*inputs)
    if out is None:
        return scalar_if_0d(result)
    if len(shape_of(result)) > out.ndim:
        raise ValueError(f"{name_of(ufunc)}: out has shape {out.shape}, not {shape_of(result)}")
    return store(out, result, where)
