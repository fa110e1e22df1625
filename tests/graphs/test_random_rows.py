"""Fused rows equal unfused ones and NumPy, exactly, for programs that nobody thought of."""

import numpy as np
import pytest
from support.graphs import assert_all_match, passes
from support.row_programs import RowProgram

import numkern as nk

DTYPES = ("float32", "float16", "float32", "int32", "float64", "float32", "int8")


def check(program, device):
    """Gives the optimized graph's text."""
    __tracebackhide__ = True
    after = program.place(None)
    with np.errstate(all="ignore"):
        expected = program.function(*(x.array for x in after))
    for optimized in (False, True):
        placed = program.place(device)
        arguments = [x.array for x in placed]
        with passes(optimized):
            graph = nk.trace(program.function, *arguments)
        try:
            assert_all_match(graph(*arguments), expected, "result")
            assert_all_match([x.read() for x in placed], [x.read() for x in after], "argument")
            for x in placed:
                x.assert_guard_intact("argument")
        except AssertionError as error:
            error.add_note(f"seed {program.seed}, {program.layouts}:\n{program.source}\n{graph}")
            raise
    return str(graph)


def check_some(device, shape, axes, *, on_cpu=14, **options):
    """Gives how many of the programs had fused rows."""
    first = sum(shape)
    seeds = range(first, first + (on_cpu if device == "cpu" else 1))
    programs = [RowProgram(s, shape, axes, DTYPES[s % len(DTYPES)], **options) for s in seeds]
    return sum("= rows(" in check(program, device) for program in programs)


# Both sides of the widths of vectors, warps and workgroups, and of the CPU's groups and stretches.
@pytest.mark.parametrize(
    "shape",
    [(300, 17), (5, 32), (131, 33), (3, 7, 255), (19, 256), (17, 257), (5, 2049), (5, 4100)],
    ids=str,
)
def test_rows_that_are_held(device, shape):
    assert check_some(device, shape, (len(shape) - 1,)) > 0


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((9, 70), (0,)), ((3, 70, 33), (1,)), ((5, 6, 8), (1, 2)), ((777,), (0,))],
    ids=str,
)
def test_other_axes(device, shape, axes):
    assert check_some(device, shape, axes) > 0


@pytest.mark.parametrize("shape", [(0, 20), (5, 0), (40, 1), (1, 40), (2100, 2), (70, 3)], ids=str)
def test_empty_and_short_rows(device, shape):
    check_some(device, shape, (1,))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((40_001,), (0,)),
        ((2, 65_536), (1,)),
        ((190, 180), (0, 1)),
        ((9, 5, 900), (0, 2)),
    ],
    ids=str,
)
@pytest.mark.parametrize("one_pass", [True, False])
def test_long_rows(cpu, shape, axes, one_pass):
    fused = check_some(cpu, shape, axes, on_cpu=7, one_pass=one_pass)
    assert fused > 0 or not one_pass
