"""Reads einsum's subscripts, and checks them against the operands' shapes."""

import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

# In the order of NumPy's numbers for them, which is also that of an implicit output.
LETTERS = string.ascii_uppercase + string.ascii_lowercase
_ELLIPSIS = "..."
# The axes that an ellipsis stands for take labels from here on, which no subscript can spell.
_FIRST_HIDDEN_LABEL = 0x100


class Equation(NamedTuple):
    """With one character for each axis."""

    inputs: list[str]
    output: str
    extents: dict[str, int]


def _spelled(sublist: Any) -> str:
    def spell(item: Any) -> str:
        if item is ...:
            return _ELLIPSIS
        if isinstance(item, bool) or not hasattr(item, "__index__"):
            raise TypeError(f"einsum: a sublist holds integers and ..., not {item!r}")
        if not 0 <= item < len(LETTERS):
            raise ValueError(f"einsum: the label {item} is not in [0, {len(LETTERS)})")
        return LETTERS[operator.index(item)]

    return "".join(map(spell, sublist))


def split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts as text, and the operands, from either form of the call."""
    if len(arguments) < 2:
        raise ValueError("einsum: needs subscripts and an operand, or an operand and its sublist")
    first = arguments[0]
    if isinstance(first, str | bytes):
        return first if isinstance(first, str) else first.decode(), arguments[1:]
    subscripts = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2:
        return f"{subscripts}->{_spelled(arguments[-1])}", arguments[:-1:2]
    return subscripts, arguments[::2]


def _around_ellipsis(term: str) -> tuple[str, str, str]:
    before, ellipsis, after = (part.replace(" ", "") for part in term.partition(_ELLIPSIS))
    for label in before + after:
        if label not in LETTERS:
            raise ValueError(
                f"einsum: {label!r} in {term!r} is no label; write letters, and at most one '...'"
            )
    return before, ellipsis, after


def _hidden_labels(count: int) -> str:
    """They are counted from the last axis, as broadcasting aligns them."""
    return "".join(chr(_FIRST_HIDDEN_LABEL + i) for i in reversed(range(count)))


def _input_labels(term: str, shape: tuple[int, ...]) -> str:
    before, ellipsis, after = _around_ellipsis(term)
    spare = len(shape) - len(before + after)
    if spare < 0 or (spare and not ellipsis):
        raise ValueError(
            f"einsum: {term!r} does not fit shape {shape}; give each axis a label, or write '...'"
        )
    return before + _hidden_labels(spare) + after


def _extents(inputs: list[str], shapes: Sequence[tuple[int, ...]]) -> dict[str, int]:
    """An extent of 1 broadcasts against another operand's, but not along a diagonal."""
    extents: dict[str, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, extent in zip(labels, shape, strict=True):
            if shape[labels.index(label)] != extent:
                raise ValueError(
                    f"einsum: the axes {label!r} of shape {shape} differ in length, so they have "
                    "no diagonal"
                )
            if extents.get(label, 1) == 1:
                extents[label] = extent
            elif extent not in (1, extents[label]):
                raise ValueError(
                    f"einsum: shapes {', '.join(map(str, shapes))} do not broadcast: "
                    f"{label if label in LETTERS else _ELLIPSIS!r} has the lengths "
                    f"{extents[label]} and {extent}"
                )
    return extents


def parse(subscripts: str, shapes: Sequence[tuple[int, ...]], may_sum_ellipsis: bool) -> Equation:
    left, arrow, right = subscripts.partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} is for {len(terms)} operands, not {len(shapes)}")
    inputs = list(map(_input_labels, terms, shapes))
    extents = _extents(inputs, shapes)
    hidden = _hidden_labels(sum(label not in LETTERS for label in extents))
    if not arrow:
        once = [label for label in LETTERS if left.count(label) == 1]
        return Equation(inputs, hidden + "".join(once), extents)

    before, ellipsis, after = _around_ellipsis(right)
    for label in before + after:
        if label not in extents or right.count(label) > 1:
            raise ValueError(
                f"einsum: the output of {subscripts!r} may have {label!r} only once, and only if "
                "an operand has it"
            )
    if hidden and not ellipsis and not may_sum_ellipsis:
        raise ValueError(
            f"einsum: the output of {subscripts!r} needs a '...', for the {len(hidden)} axes that "
            "it stands for in the operands"
        )
    return Equation(inputs, before + (hidden if ellipsis else "") + after, extents)
