"""nk.compile: a cache of traces by signature."""

import functools
import inspect
import threading
import types
import warnings
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from .._core import Device
from .._core.graphs import Constants, is_tracing, layout_key
from . import trees
from .recording import Arguments, Recording, record

_P = ParamSpec("_P")
_R = TypeVar("_R")

_MOST_SIGNATURES = 64
# For one signature, tied to different values of its floats.
_MOST_VARIANTS = 16
_TRACES_BEFORE_WARNING = 20


class CompiledFunction(Generic[_P, _R]):
    """What `nk.compile` gives."""

    def __init__(self, function: Callable[_P, _R], device: Device | None, freeze: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._device = device
        self._freeze = freeze
        self._constants = Constants() if freeze else None
        # Changed under the lock, and read without it.
        self._cache: dict[Any, tuple[Recording, ...]] = {}
        self._lock = threading.Lock()
        self._watch = _RetraceWatch()

    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        if is_tracing():
            return self._function(*args, **kwargs)
        arguments = (args, kwargs)
        arrays: list[Any] = []
        scalars: list[Any] = []
        # Not through the containers in `arguments`, which would take longer than a small kernel.
        positional = tuple([trees.flatten(argument, arrays, scalars) for argument in args])
        keywords = trees.flatten(kwargs, arrays, scalars) if kwargs else None
        key = (positional, keywords, layout_key(arrays))
        try:
            recordings = self._cache.get(key, ())
        except TypeError as error:
            raise TypeError(
                "compile: an argument must be an array, a number, a hashable value, or a tuple, "
                f"list or dict of those ({error})"
            ) from None
        for recording in recordings:
            outputs = recording.executable.run(arrays, scalars)
            if outputs is not None:
                self._watch.hits += 1
                break
        else:
            recording = self._trace(key, arguments)
            outputs = recording.executable.run(arrays, scalars)
            assert outputs is not None
        return recording.deliver(outputs, arguments)  # type: ignore[no-any-return]

    def _trace(self, key: Any, arguments: Arguments) -> Recording:
        recording = record(self._function, arguments, self._device, self._freeze, self._constants)
        with self._lock:
            self._cache[key] = (recording, *self._cache.pop(key, ()))[:_MOST_VARIANTS]
            if len(self._cache) > _MOST_SIGNATURES:
                del self._cache[next(iter(self._cache))]
        self._watch.note_trace(self._function, arguments)
        return recording

    def clear_cache(self) -> None:
        """Forget every trace, and free what only they keep alive."""
        with self._lock:
            self._cache.clear()
            self._constants = Constants() if self._freeze else None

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


class _RetraceWatch:
    """Warns, once, when a function is traced more often than a trace is used again."""

    def __init__(self) -> None:
        self.hits = 0
        self._traces = 0
        self._has_warned = False
        self._last: dict[str, tuple[Any, list[Any]]] = {}

    def note_trace(self, function: Callable[..., Any], arguments: Arguments) -> None:
        self._traces += 1
        if self._has_warned or self._traces < _TRACES_BEFORE_WARNING - 1:
            return
        now = {name: _signature(value) for name, value in _by_name(function, arguments).items()}
        last, self._last = self._last, now
        if not last or self._traces < self.hits:
            return
        # A new float matters only if nothing else explains the trace.
        culprits = [n for n in now if n not in last or now[n][0] != last[n][0]] or [
            n for n in now if now[n][1] != last[n][1]
        ]
        self._has_warned = True
        self._last = {}
        warnings.warn(
            f"compile: {getattr(function, '__name__', function)} has been traced {self._traces} "
            f"times, because {' and '.join(culprits) or 'an argument'} keeps changing. Keep shapes "
            "fixed, pass a changing number as a float, and do not branch on it.",
            RuntimeWarning,
            stacklevel=4,
        )


def _signature(value: Any) -> tuple[Any, list[Any]]:
    arrays: list[Any] = []
    scalars: list[Any] = []
    return (trees.flatten(value, arrays, scalars), layout_key(arrays)), scalars


def _by_name(function: Callable[..., Any], arguments: Arguments) -> dict[str, Any]:
    args, kwargs = arguments
    try:
        named = inspect.signature(function).bind(*args, **kwargs).arguments
    except ValueError:
        return {f"argument {key!r}": value for key, value in (*enumerate(args), *kwargs.items())}
    return {f"argument {name!r}": value for name, value in named.items()}


@overload
def compile(
    fn: Callable[_P, _R], /, *, device: str | Device | None = None, freeze: bool = False
) -> CompiledFunction[_P, _R]: ...
@overload
def compile(
    *, device: str | Device | None = None, freeze: bool = False
) -> Callable[[Callable[_P, _R]], CompiledFunction[_P, _R]]: ...
def compile(
    fn: Callable[..., Any] | None = None,
    /,
    *,
    device: str | Device | None = None,
    freeze: bool = False,
) -> Any:
    """Make a function of arrays, written with NumPy or numkern, run as fused kernels.

    It is traced once for each signature: Python work that touches no traced value runs only then.
    With `device`, NumPy arrays go up to it and results come back. `freeze=True` declares the arrays
    that it closes over constant; otherwise they are read again at every call.
    """
    if fn is None:
        return functools.partial(compile, device=device, freeze=freeze)
    if not callable(fn):
        raise TypeError(f"compile: needs a function, not {type(fn).__name__}")
    return CompiledFunction(fn, None if device is None else Device(device), freeze)
