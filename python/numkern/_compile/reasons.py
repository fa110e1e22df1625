"""Why a function is not replayed, in the words that `explain` and `strict=True` give."""

import types
from typing import Any, NamedTuple

from . import origins

READS_VALUE = "use np.where for a branch and a fixed count for a loop, or read the value outside"
NO_KERNEL = "do it outside the function, or with what has kernels, such as np.where for a mask"
CHANGES_STATE = "update arrays in place, or return the new value and store it outside"
IMPURE = "use it outside the function, and pass in the result"
DRAWS = "draw from nk.random.default_rng(seed), made outside, or pass in the random numbers"
TOO_LONG = "compile the body of the loop, or work on whole arrays instead of single elements"
KEEPS_CHANGING = "keep it fixed; a changing number can be a float argument, an index a 0-d array"
CATCHES = "catch the error outside the function"
RETURNS_OBJECT = "return arrays, numbers and strings, in tuples, lists, dicts or dataclasses"
REWRITE = "rewrite that line, or leave the function live"


class Reason(NamedTuple):
    text: str
    remedy: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}. Remedy: {self.remedy}."


def definition_of(function: Any) -> tuple[str, int]:
    """Where a callable's code begins, through methods, partials, gradients and instances."""
    for _ in range(8):
        if isinstance(code := getattr(function, "__code__", None), types.CodeType):
            return code.co_filename, code.co_firstlineno
        inner = getattr(function, "func", None) or getattr(function, "_function", None)
        function = inner if callable(inner) else type(function).__call__
    return "<unknown>", 0


def here(text: str, remedy: str) -> Reason:
    """At the line of the user's code that is running."""
    frame = origins.user_frame()
    place = ("<unknown>", 0) if frame is None else (frame.f_code.co_filename, frame.f_lineno)
    return Reason(text, remedy, *place)


def raised_at(error: BaseException) -> tuple[str, int] | None:
    """The last line of the user's code in the error's traceback."""
    place, link = None, error.__traceback__
    while link is not None:
        if origins.of_globals(link.tb_frame.f_globals) is origins.Origin.USER:
            place = link.tb_frame.f_code.co_filename, link.tb_lineno
        link = link.tb_next
    return place
