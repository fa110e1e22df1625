"""The decorators by which one definition becomes an `nk` name, a NumPy spelling and a method.

Each gives back the definition as it is, so one composite calls another at no further cost.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import _default_device
from .._compile import host
from .._core import Array, calls, functions
from . import members, registry, ufuncs
from .registry import Function

_F = TypeVar("_F", bound=Function)


def function(
    *spellings: Function | None,
    primitive: Function | None = None,
    method: bool = False,
    module: str = "numkern",
) -> Callable[[_F], _F]:
    """Defines a public function. Its parameters are NumPy's, with the operands positional-only.

    `spellings` are NumPy's functions that it stands in for, such as `np.max`, `np.linalg.norm` or
    `np.add.reduce`; None is for one that this NumPy lacks. It is public under its own name and
    theirs, and those of `np.linalg` are in `nk.linalg`.
    `primitive` takes the calls that fit its signature, which then never reach Python.
    `method` also makes it a method of nk.Array. `module` is the home of one with no spelling.
    """
    present = [spelling for spelling in spellings if spelling is not None]
    named = [f for f in present if not isinstance(getattr(f, "__self__", None), np.ufunc)]
    names = [("numkern" + registry.module_of(f).removeprefix("numpy"), f.__name__) for f in named]

    def define(definition: _F) -> _F:
        if primitive is not None and definition.__doc__ is None:
            definition.__doc__ = primitive.__doc__
        first_home = names[0][0] if names else module
        public = _public(definition, first_home, named[0] if named else None, primitive)
        for home, name in ((first_home, definition.__name__), *names):
            registry.PUBLIC.setdefault(home, {})[name] = public, definition
        implements(*present)(definition)
        if primitive is not None:
            registry.PRIMITIVES[definition] = primitive
        if method:
            _add_method(definition, primitive)
        return definition

    return define


def creator(module: str = "numkern") -> Callable[[_F], _F]:
    """Defines a public function that makes an nk.Array, by default on the default device."""

    def define(definition: _F) -> _F:
        def public(*args: Any, **kwargs: Any) -> Any:
            if _default_device.gpu is not None:
                # A primitive takes its device by name only.
                if code := getattr(definition, "__code__", None):
                    places = code.co_varnames[: code.co_argcount]
                    if len(args) == len(places) and places[-1] == "device":
                        args, kwargs["device"] = args[:-1], args[-1]
                if _default_device.applies(args, kwargs):
                    kwargs["device"] = _default_device.gpu
            return definition(*args, **kwargs)

        entry = _named_as(definition, public, module), definition
        registry.PUBLIC.setdefault(module, {})[definition.__name__] = entry
        return definition

    return define


def implements(*spellings: Function | None) -> Callable[[_F], _F]:
    """Defines only NumPy's spelling, for one whose parameters or meaning the `nk` name lacks."""

    def define(definition: _F) -> _F:
        registry.COUNTERPARTS.update(dict.fromkeys(filter(None, spellings), definition))
        return definition

    return define


def ufunc(*spellings: np.ufunc) -> Callable[[_F], _F]:
    """Defines an elementwise ufunc by a formula, whose operands come in the dtype of NumPy's loop.

    The public function gains `out`, `where`, `dtype` and `casting`.
    """

    def define(formula: _F) -> _F:
        registry.FORMULAS.update(dict.fromkeys(spellings, formula))
        names = [formula.__name__, *(spelling.__name__ for spelling in spellings)]
        _export_ufunc(names, spellings[0], formula, None)
        return formula

    return define


def scipy_ufunc(*names: str) -> Callable[[_F], _F]:
    """The same for scipy.special's ufuncs of these names. They gain no `nk` name."""

    def define(formula: _F) -> _F:
        registry.SCIPY_FORMULAS.update(dict.fromkeys(names, formula))
        return formula

    return define


def export(*primitives: Function) -> None:
    """Makes primitives public as they are. One that stands in for a ufunc gains its options."""
    twins = {primitive: spelling for spelling, primitive in ufuncs.DIRECT.items()}
    for primitive in primitives:
        if primitive in twins:
            _export_ufunc([primitive.__name__], twins[primitive], primitive, primitive)
        else:
            registry.PUBLIC.setdefault("numkern", {})[primitive.__name__] = primitive, primitive


def method(*, primitive: Function | None = None) -> Callable[[_F], _F]:
    """Defines only a method of nk.Array, for one that no function has the parameters of."""

    def define(definition: _F) -> _F:
        _add_method(definition, primitive)
        return definition

    return define


def attribute(getter: _F) -> _F:
    """Defines a read-only attribute of nk.Array."""
    registry.MEMBERS[getter.__name__] = member = property(getter)
    setattr(Array, getter.__name__, member)
    return getter


def settable_attribute(setter: Function) -> Callable[[_F], _F]:
    """Defines an attribute of nk.Array that can be assigned to."""

    def define(getter: _F) -> _F:
        registry.MEMBERS[getter.__name__] = member = property(getter, setter)
        setattr(Array, getter.__name__, member)
        return getter

    return define


def _add_method(definition: Function, primitive: Function | None) -> None:
    name = definition.__name__
    registry.MEMBERS[name] = member = definition
    # Python's own protocols are written with NumPy's, which see to stand-ins and missing kernels.
    if not name.startswith("__"):
        member = _named_as(definition, members.as_method(name, definition), "numkern")
    if primitive is not None:
        member = functions.with_fast_path(member, primitive, _builtin_doc(definition), True)
    setattr(Array, name, member)


def _public(
    definition: Function, module: str, spelling: Function | None, primitive: Function | None
) -> Function:
    """Gives NumPy's arrays for NumPy's, and turns to NumPy wherever its spelling would."""

    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            result = definition(*args, **kwargs)
        except host.NoKernelError as error:
            if spelling is None or not host.should_retry(error, (args, kwargs)):
                raise
            refusal = error.with_traceback(None)
        else:
            # Asking for a device makes the result an nk.Array.
            has_device = kwargs.get("device") is not None
            return result if has_device else calls.as_callers(result, (args, kwargs))
        return host.call(registry.function_name(spelling), spelling, args, kwargs, refusal)

    general = _named_as(definition, public, module)
    if primitive is None:
        return general
    return functions.with_fast_path(general, primitive, _builtin_doc(definition), False)


def _export_ufunc(
    names: list[str], spelling: np.ufunc, formula: Function, primitive: Function | None
) -> None:
    definition = ufuncs.with_options(spelling, formula)
    definition.__name__ = definition.__qualname__ = names[0]
    definition.__doc__ = formula.__doc__
    public = _public(definition, "numkern", spelling, primitive)
    registry.PUBLIC.setdefault("numkern", {}).update(dict.fromkeys(names, (public, spelling)))


def _named_as(definition: Function, wrapper: Any, module: str) -> Function:
    """For help() and pickle. It takes a fraction of the time of `functools.wraps`."""
    wrapper.__name__ = wrapper.__qualname__ = definition.__name__
    wrapper.__doc__, wrapper.__module__ = definition.__doc__, module
    wrapper.__wrapped__ = definition
    return wrapper  # type: ignore[no-any-return]


def _builtin_doc(definition: Function) -> str:
    """The docstring, after the signature as CPython reads it. `inspect` would slow the import."""
    code, defaults = definition.__code__, definition.__defaults__ or ()
    count = code.co_argcount + code.co_kwonlyargcount
    positional = code.co_varnames[: code.co_argcount]
    values = dict(zip(positional[::-1], defaults[::-1], strict=False))
    values |= definition.__kwdefaults__ or {}
    parts = [f"{n}={values[n]!r}" if n in values else n for n in code.co_varnames[:count]]
    if code.co_flags & inspect.CO_VARARGS:
        parts.insert(code.co_argcount, f"*{code.co_varnames[count]}")
    elif code.co_kwonlyargcount:
        parts.insert(code.co_argcount, "*")
    if code.co_posonlyargcount:
        parts.insert(code.co_posonlyargcount, "/")
    return f"{definition.__name__}({', '.join(parts)})\n--\n\n{definition.__doc__}"
