"""What can be learnt of a function's names from its bytecode, which is only ever read."""

import dis
import functools
import types
from collections.abc import Iterator
from typing import NamedTuple

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_NAME_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME", *_ATTRIBUTE_LOADS)
_STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_SEE_THROUGH: dict[str, tuple[str, ...]] = {"LOAD_GLOBAL": ("id",), "STORE_ATTR": ("writeable",)}
_SEE_THROUGH |= dict.fromkeys(_ATTRIBUTE_LOADS, ("setflags",))

# These stand among a function's names for what it does. The first is for a use of an array that no
# stand-in can answer for, such as `id(x)`, `x.resize(...)` or `np.ndarray.sum(x)`.
NEEDS_REAL_ARRAYS = "<real arrays>"
IMPORTS_FRAMEWORK = "<framework>"
DIFFERENTIATES = "<gradients>"


class Names(NamedTuple):
    """Of a code object and those nested in it."""

    # Globals and attributes.
    used: frozenset[str]
    # Globals, cells and attributes that are loaded only to have their `append` called.
    only_appended: frozenset[str]
    # The dotted names, from a global or a cell, that stand beside `is`.
    compared: frozenset[tuple[str, ...]]
    imported: frozenset[str]


def _listings(code: types.CodeType) -> Iterator[list[dis.Instruction]]:
    yield [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _listings(constant)


def _operands_of_is(listing: list[dis.Instruction], position: int) -> Iterator[tuple[str, ...]]:
    if listing[position - 1].opname == "LOAD_CONST":
        return
    for _ in range(2):
        end, position = position, position - 1
        while listing[position].opname in _ATTRIBUTE_LOADS:
            position -= 1
        if listing[position].opname in _NAME_LOADS:
            yield tuple(step.argval for step in listing[position:end])


def _sees_through(listing: list[dis.Instruction], position: int) -> bool:
    before, step = listing[position - 1], listing[position]
    if step.opname in _ATTRIBUTE_LOADS:
        is_resized = step.argval == "resize" and before.opname.startswith("LOAD_FAST")
        if is_resized or (before.opname in _NAME_LOADS and before.argval == "ndarray"):
            return True
    return step.argval in _SEE_THROUGH.get(step.opname, ())


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> Names:
    used: set[str] = set()
    appended: set[str] = set()
    read: set[str] = set()
    imported: set[str] = set()
    compared: set[tuple[str, ...]] = set()
    for listing in _listings(code):
        for position, step in enumerate(listing):
            if step.opcode in dis.hasname:
                used.add(step.argval)
            if step.opname == "IS_OP":
                compared.update(_operands_of_is(listing, position))
            elif step.opname in _NAME_LOADS:
                following = listing[position + 1]
                appends = following.opname in _ATTRIBUTE_LOADS and following.argval == "append"
                (appended if appends else read).add(step.argval)
            if step.opname == "IMPORT_NAME":
                imported.add(step.argval)
            if _sees_through(listing, position):
                used.add(NEEDS_REAL_ARRAYS)
    return Names(
        frozenset(used), frozenset(appended - read), frozenset(compared), frozenset(imported)
    )


def line_of(codes: list[types.CodeType], name: str) -> tuple[str, int] | None:
    """Where one of the code objects assigns to the name, or else first uses it."""
    uses = [
        (step.opname not in _STORES, code.co_filename, step.positions.lineno)
        for code in codes
        for listing in _listings(code)
        for step in listing
        if step.argval == name and step.opname != "LOAD_CONST" and step.positions
        if step.positions.lineno is not None
    ]
    return min(uses, key=lambda use: use[0])[1:] if uses else None


def is_inside_try(frame: types.FrameType) -> bool:
    """Whether an exception would now meet a `try` in the frame, or a `with suppress(...)`."""
    code, offset = frame.f_code, frame.f_lasti
    if not code.co_exceptiontable:
        return False
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    # From each handler to the one around it. Comprehensions and generators have some too.
    while targets := [entry.target for entry in entries if entry.start <= offset < entry.end]:
        offset = targets[0]
        first, *rest = (dis.opname[op] for op in code.co_code[offset : offset + 4 : 2])
        only_exits = rest == ["WITH_EXCEPT_START"] and "suppress" not in code.co_names
        if first == "PUSH_EXC_INFO" and not only_exits:
            return True
    return False


def is_storing(frame: types.FrameType) -> bool:
    """Whether the frame is in the middle of `a[...] = value`."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("STORE_SUBSCR", "STORE_SLICE")


def is_formatting(frame: types.FrameType) -> bool:
    """Whether the frame is in the middle of a `%`, which reads a number only to format it."""
    steps = dis.get_instructions(frame.f_code)
    step = max((s for s in steps if s.offset <= frame.f_lasti), key=lambda s: s.offset)
    return step.opname == "BINARY_OP" and step.argrepr in ("%", "%=")
