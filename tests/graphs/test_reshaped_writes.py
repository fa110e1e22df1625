"""Whether a write to a reshape reaches an argument depends on that argument's layout."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.graphs import assert_all_match
from support.layouts import WRITABLE_LAYOUTS, Placed, put

import numkern as nk

X = whole_numbers((3, 4, 6))


def through(reshape, index=...):
    def function(x):
        reshape(x)[index] += 1

    return function


RESHAPES = {
    "flat": through(lambda x: x.reshape(-1)),
    "every_other": through(lambda x: x.reshape(-1), np.s_[::2]),
    "first_element": through(lambda x: x.reshape(-1), 0),
    "there_and_back": through(lambda x: x.reshape(12, 6).reshape(3, 4, 6), 1),
    "across_rows": through(lambda x: x.reshape(-1), np.s_[5:7]),
    "leading_axes": through(lambda x: x.reshape(12, 6)),
    "trailing_axes": through(lambda x: x.reshape(3, 24)),
    "one_matrix": through(lambda x: x[1].reshape(-1)),
}


@pytest.mark.parametrize("traced", ["contiguous", "transposed"])
@pytest.mark.parametrize("function", RESHAPES.values(), ids=RESHAPES)
def test_a_graph_writes_as_the_function_does_or_refuses(device, function, traced):
    graph = nk.trace(function, Placed(X, device, traced).array)
    as_traced = Placed(X, None, traced)
    function(as_traced.array)
    for layout in WRITABLE_LAYOUTS:
        ours, theirs = Placed(X, device, layout), Placed(X, None, layout)
        function(theirs.array)
        if np.array_equal(theirs.read(), as_traced.read()):
            graph(ours.array)
            assert_same(ours.read(), theirs.read(), layout)
        else:
            with pytest.raises(ValueError, match=r"reshape of array 0.*trace it again"):
                graph(ours.array)
            ours.assert_unchanged(layout)


def test_a_loaded_graph_refuses_too(device):
    text = nk.trace(RESHAPES["flat"], put(X, device)).to_json()
    with pytest.raises(ValueError, match="reshape"):
        nk.Graph.from_json(text)(np.asfortranarray(X))


def flatten_and_update(x):
    y = x.flatten()
    y[::5] = 0
    return y


@pytest.mark.parametrize("traced", ["contiguous", "transposed"])
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(through(lambda x: x, np.s_[1:, ::-2, 3]), id="slice"),
        pytest.param(through(lambda x: x.transpose(2, 0, 1), 1), id="transpose"),
        pytest.param(through(lambda x: x.reshape(3, 2, 2, 6), np.s_[:, 1]), id="split"),
        pytest.param(lambda x: nk.softmax(x, axis=(1, 2), out=x), id="softmax"),
        flatten_and_update,
    ],
)
def test_other_writes_take_any_layout(device, function, traced):
    graph = nk.trace(function, Placed(X, device, traced).array)
    for layout in WRITABLE_LAYOUTS:
        ours, theirs = Placed(X, device, layout), X.copy()
        result, expected = graph(ours.array), function(theirs)
        assert_all_match(ours.read(), theirs, layout, 1e-6)
        if expected is not None:
            assert_all_match(result, expected, layout, 1e-6)
