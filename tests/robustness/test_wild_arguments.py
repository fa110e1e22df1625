"""Any shape, axis or geometry gives the right result or a clear error, in little memory.

NUMKERN_FUZZ_ROUNDS makes the run longer.
"""

import os

import pytest
from support.check import describe, noted
from support.graphs import assert_all_match, leaves
from support.layouts import fetch
from support.wild_calls import CALLS, Wild

import numkern as nk

ROUNDS = int(os.environ.get("NUMKERN_FUZZ_ROUNDS", "400"))
REFUSALS = (ValueError, TypeError, IndexError, OverflowError, MemoryError, nk.UnsupportedError)


@pytest.fixture
def little_memory(device):
    for capped in {device, "cpu"}:
        nk.memory.set_limit(nk.memory.stats(capped).in_use + (16 << 20), capped)
    yield
    for capped in {device, "cpu"}:
        nk.memory.set_limit(None, capped)


def outcome(function, arguments, options, errors):
    try:
        return [fetch(x) for x in leaves(function(*arguments, **options))]
    except errors as error:
        return error


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("name", CALLS)
def test_right_or_refused(device, name):
    function, oracle, make_arguments, make_options = CALLS[name]
    wild, computed = Wild(name), 0
    # Each new layout costs a GPU a compilation.
    for _ in range(ROUNDS if device == "cpu" else ROUNDS // 10):
        wild.start()
        arguments, values = zip(*[wild.place(x, device) for x in make_arguments(wild)], strict=True)
        options = make_options(wild)
        what = f"{name}({describe(values, options)})"
        with noted(what):
            got = outcome(function, arguments, options, REFUSALS)
        if isinstance(got, Exception):
            assert len(str(got).split()) > 3, f"{what} says only {got!r}"
            # With wild numbers the oracle could take for ever, and we have limits that it lacks.
            if wild.is_tame:
                expected = outcome(oracle, values, options, (*REFUSALS, ZeroDivisionError))
                assert isinstance(expected, Exception), f"{what} raised {got!r}"
        # NumPy may walk along the huge axes of an empty array.
        elif wild.is_tame or any(x.size for x in got):
            computed += 1
            with noted(what):
                assert_all_match(got, oracle(*values, **options), what, 1e-6)
    assert computed > 0
