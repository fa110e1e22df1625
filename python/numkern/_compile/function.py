"""nk.compile."""

import functools
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self, TypeVar, overload

from .._core import Device, calls
from . import origins
from .dispatcher import Dispatcher

_P = ParamSpec("_P")
_R = TypeVar("_R")


class CompiledFunction(Generic[_P, _R]):
    """What `nk.compile` gives."""

    def __init__(
        self,
        function: Callable[_P, _R],
        device: Device | None,
        freeze: bool,
        strict: bool,
        allow_float32: bool,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        origins.claim_package_of(function)
        self._function = function
        self._device = device
        self._freeze = freeze
        self._strict = strict
        self._allow_float32 = allow_float32
        self.clear_cache()

    if TYPE_CHECKING:

        def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    else:
        # It tries the replays of the signature's case, and else turns to `Dispatcher.call`.
        __call__ = calls.call_method()

    def clear_cache(self) -> None:
        """Forget every trace and plan, and free what only they keep alive."""
        self._dispatcher = Dispatcher(self._device, self._freeze, self._strict, self._allow_float32)

    def explain(self) -> str:
        """For each signature seen: how its calls run, and why, with the line and a remedy."""
        name = getattr(self, "__name__", type(self._function).__name__)
        cases = list(self._dispatcher.cases.values())
        return "\n".join(case.explain(name) for case in cases) or f"{name} has not been called"

    def __get__(self, instance: object, owner: type | None = None) -> Self | Callable[..., _R]:
        return self if instance is None else types.MethodType(self, instance)

    @functools.cached_property
    def _source(self) -> Callable[_P, _R]:
        """A twin of the decorated function, for pickles: its own name now leads to this object."""
        function: Any = self._function
        twin = types.FunctionType(
            function.__code__,
            function.__globals__,
            None,
            function.__defaults__,
            function.__closure__,
        )
        twin.__kwdefaults__ = function.__kwdefaults__
        twin.__dict__.update(function.__dict__)
        twin.__module__, twin.__name__, twin.__doc__ = (
            self.__module__,
            function.__name__,
            self.__doc__,
        )
        twin.__qualname__ = f"{function.__qualname__}._source"
        return twin

    def __repr__(self) -> str:
        return f"nk.compile({self._function!r})"


@overload
def compile(
    fn: Callable[_P, _R],
    /,
    *,
    device: str | Device | None = None,
    freeze: bool = False,
    strict: bool = False,
    allow_float32: bool = False,
) -> CompiledFunction[_P, _R]: ...
@overload
def compile(
    *,
    device: str | Device | None = None,
    freeze: bool = False,
    strict: bool = False,
    allow_float32: bool = False,
) -> Callable[[Callable[_P, _R]], CompiledFunction[_P, _R]]: ...
def compile(
    fn: Callable[..., Any] | None = None,
    /,
    *,
    device: str | Device | None = None,
    freeze: bool = False,
    strict: bool = False,
    allow_float32: bool = False,
) -> Any:
    """Make a function of arrays, written with NumPy or numkern, run as fused kernels.

    It does what the plain function does. A call is replayed from a trace while all that the
    function reads is unchanged, and otherwise runs its Python; `explain()` says which, and why.
    With `device`, NumPy arrays go up to it and results come back. `freeze=True` declares the
    contents of closed-over arrays constant. With `strict=True`, a function that cannot be replayed
    is a TypeError. `allow_float32=True` lets a wgpu adapter that has no float64 compute float64
    work in float32.
    """
    if fn is None:
        return functools.partial(
            compile, device=device, freeze=freeze, strict=strict, allow_float32=allow_float32
        )
    if not callable(fn):
        raise TypeError(f"compile: needs a function, not {type(fn).__name__}")
    return CompiledFunction(
        fn, None if device is None else Device(device), freeze, strict, allow_float32
    )
