"""Stand-ins for what a trace cannot know or repeat: generators, clocks, files, frameworks."""

from collections.abc import Callable
from typing import Any, NoReturn

_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHER_SPECIALS = """abs array bool bytes complex contains delattr delitem dir enter eq exit float
    format fspath ge getitem gt hash index int invert iter le len lt ne neg next pos reduce_ex repr
    reversed round setattr setitem str"""


class Tripwire:
    """It can be passed around and asked for its class. Any other use ends the trace."""

    __slots__ = ("_original", "_trip")

    def __init__(self, original: Any, trip: Callable[[], NoReturn]) -> None:
        object.__setattr__(self, "_original", original)
        object.__setattr__(self, "_trip", trip)

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return type(original_of(self))
        _trip(self)

    def __instancecheck__(self, instance: Any) -> bool:
        return isinstance(instance, original_of(self))

    def __subclasscheck__(self, kind: type) -> bool:
        return issubclass(kind, original_of(self))


class CallableTripwire(Tripwire):
    __slots__ = ()


def _trip(self: Tripwire, /, *args: Any, **kwargs: Any) -> NoReturn:
    object.__getattribute__(self, "_trip")()
    raise AssertionError("a tripwire must end the trace")


for _name in (*_OTHER_SPECIALS.split(), *(p + op for op in _OPERATORS.split() for p in ("", "r"))):
    setattr(Tripwire, f"__{_name}__", _trip)
for _name in ("__call__", "__get__"):
    setattr(CallableTripwire, _name, _trip)


def tripwire(original: Any, trip: Callable[[], NoReturn]) -> Tripwire:
    return (CallableTripwire if callable(original) else Tripwire)(original, trip)


def is_tripwire(value: Any) -> bool:
    return issubclass(type(value), Tripwire)


def original_of(wire: Tripwire) -> Any:
    return object.__getattribute__(wire, "_original")


def disarm(wire: Tripwire) -> None:
    """Lets go of the original."""
    object.__setattr__(wire, "_original", None)
