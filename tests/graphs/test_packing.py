"""A small part of a large array costs its own size, not its span."""

import numpy as np
import pytest
from support.compare import assert_same
from support.graphs import assert_all_match
from support.layouts import put

import numkern as nk

SIDE = 600
COLUMN_BYTES = 4 * SIDE
X = np.arange(SIDE, dtype=np.float32)

USES = {
    "column": lambda m: m[:, 7],
    "reversed": lambda m: m[::-1, 7],
    "band": lambda m: m[:, 4:7].sum(axis=1),
    "far_columns": lambda m: m[:, 1] - m[:, -2],
    "row_and_column": lambda m: m[3] * 2 + m[:, 3],
    "shifted": lambda m: (m[1:, 7] - m[:-1, 7]).max(),
    "elements": lambda m: sum(m[i, 7] for i in range(0, SIDE, 12)),
    "gathered": lambda m: np.take(m[::-1, 7], (m[:4, 7] % 9 - 4).astype("int32")).max(),
    "corner": lambda m: m[::40, ::-40].T.sum(axis=0).max(),
    "product": lambda m: (m[:3, 5:7] @ m[:2, :4]).max(),
}


def matrix():
    return (np.arange(SIDE * SIDE, dtype=np.float32) % 1009).reshape(SIDE, SIDE)


def moved_bytes(profile):
    return sum(row.bytes for row in profile.rows if row.kernel in ("upload", "download"))


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_file_holds_only_the_part_that_is_used(device, use, freeze):
    closed = put(matrix(), device)
    graph = nk.trace(nk.compile(lambda x: x + use(closed), freeze=freeze), put(X, device))
    stored = graph._recording.executable.contents().values()
    assert sum(map(len, stored)) <= 3 * COLUMN_BYTES
    loaded = nk.Graph.from_json(graph.to_json())
    assert loaded == graph
    for function in (graph, loaded):
        assert_same(function(put(X, device)), X + use(matrix()))


@pytest.mark.parametrize("freeze", [False, True])
def test_a_closed_over_numpy_column(device, freeze, tmp_path):
    column = matrix()[:, 7]
    first = X + column
    before = nk.memory.stats(device).in_use
    graph = nk.trace(nk.compile(lambda x: x + column, device=device, freeze=freeze), X)
    column += 1
    with nk.profile() as profile:
        assert_same(graph(X), first if freeze else first + 1)
    assert moved_bytes(profile) <= 3 * COLUMN_BYTES
    assert nk.memory.stats(device).in_use - before <= 2 * COLUMN_BYTES
    graph.save(tmp_path / "graph")
    assert (tmp_path / "graph").stat().st_size < 2 * COLUMN_BYTES
    assert_same(nk.Graph.load(tmp_path / "graph")(X), first if freeze else first + 1)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_only_the_part_of_an_argument_that_is_used_goes_up(device, use):
    compiled = nk.compile(lambda x, m: x + use(m), device=device)
    graph = nk.trace(compiled, X, matrix())
    with nk.profile() as profile:
        assert_same(graph(X, matrix()), X + use(matrix()))
    assert moved_bytes(profile) <= 5 * COLUMN_BYTES
    assert_same(graph(put(X, device), put(matrix(), device)), X + use(matrix()))


def update(a, b):
    a += b
    b[1:] *= 2
    return a - b


@pytest.mark.parametrize(
    ("cut", "is_small"),
    [
        pytest.param(lambda m: (m[:, 7], X.copy()), True, id="column"),
        pytest.param(lambda m: (m[::-1, 7], m[:, 300]), True, id="two_columns"),
        pytest.param(lambda m: (m[:, 7], m[:, 7]), True, id="one_column_twice"),
        pytest.param(lambda m: (m[1:, 7], m[:-1, 7]), True, id="shifted"),
        pytest.param(lambda m: (m[:, 7], m[7]), False, id="crossing"),
    ],
)
def test_columns_that_are_written_come_back(device, cut, is_small):
    ours, theirs = matrix(), matrix()
    graph = nk.trace(nk.compile(update, device=device), *cut(ours))
    with nk.profile() as profile:
        result = graph(*cut(ours))
    assert_all_match([result, ours], [update(*cut(theirs)), theirs], "array")
    assert not is_small or moved_bytes(profile) <= 6 * COLUMN_BYTES


def test_a_graph_traced_on_a_column_takes_a_vector_without_the_span(device):
    graph = nk.trace(update, put(matrix(), device)[:, 7], put(X, device))
    ours, theirs = [put(X, device), put(X + 1, device)], [X.copy(), X + 1]
    nk.memory.empty_cache(device)
    assert_all_match([graph(*ours), ours], [update(*theirs), theirs], "array")
    assert nk.memory.stats(device).cached < 10 * COLUMN_BYTES
