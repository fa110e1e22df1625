"""Each operation, traced, saved and loaded, gives what its eager call gives."""

import numpy as np
import pytest
from support.cases import ROWS
from support.graphs import assert_all_match, leaves, on, passes
from support.other_cases import OTHERS

import numkern as nk
from numkern import nn


def check_round_trip(function, arguments, device, tolerance):
    """The graph is traced on the cpu and loaded on the device."""
    __tracebackhide__ = True
    after = on(device, arguments)
    expected = function(*after)
    graph = nk.trace(function, *on("cpu", arguments))
    for optimized in (False, True):
        with passes(optimized):
            loaded = nk.Graph.from_json(graph.to_json(), device=device)
        assert loaded == graph
        placed = on(device, arguments)
        assert_all_match(loaded(*placed), expected, f"{loaded}\nresult", tolerance)
        assert_all_match(placed, after, f"{loaded}\nargument", tolerance)
        assert loaded.to_dot().count("[label=") >= loaded.kernel_count


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case.name)
def test_row(device, case):
    usual = case.usual_dtype
    for dtype in case.dtypes if device == "cpu" else [usual]:
        arguments = case.arguments(dtype)
        is_array = [isinstance(leaves(x)[0], np.ndarray) for x in arguments]

        def function(*arrays, arguments=arguments, is_array=is_array):
            given = iter(arrays)
            every = (next(given) if a else x for a, x in zip(is_array, arguments, strict=True))
            return case.function(*every, **case.options)

        arrays = [x for a, x in zip(is_array, arguments, strict=True) if a]
        try:
            function(*arrays)
        except TypeError:
            with pytest.raises(TypeError):
                nk.trace(function, *arrays)
            continue
        tolerance = 0 if case.elementwise else 2e-3 if dtype == "float16" else 1e-6
        check_round_trip(function, arrays, device, tolerance)


@pytest.mark.parametrize("name", OTHERS)
def test_other(device, name):
    function, *arguments = OTHERS[name]
    check_round_trip(function, arguments, device, 1e-5)


def test_every_layer_is_listed():
    layers = {name for name in nn.__all__ if name.islower()}
    # A graph that draws cannot be saved.
    assert layers - set(OTHERS) == {"dropout"}
