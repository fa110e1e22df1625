"""A saved graph with all that format version 2 adds. Never change the file or its function."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.graphs import assert_all_match, on
from support.saved import ramp

import numkern as nk

PATH = Path(__file__).with_name("format_2") / "indexing.json"
ARGUMENTS = ramp(3, 8), np.array([2, -1, 0, 2])


def indexing(x, i):
    order = np.argsort(x[0], stable=True)
    sums, products, largest, least, assigned = (x.copy() for _ in range(5))
    np.add.at(sums, i, x[1])
    np.multiply.at(products, i, x[1])
    np.maximum.at(largest, (i, i + 3), x[1, :4])
    np.minimum.at(least, i, 0)
    assigned[i[1:]] = x * 2
    assigned[i[0, ...]] = 7
    return [
        *(np.sort(x), order, np.partition(x, 3)[:, 3], np.median(x, axis=1)),
        *(np.searchsorted(x[0, order], x, side=side) for side in ("left", "right")),
        *(f.accumulate(x, 1) for f in (np.add, np.multiply, np.maximum, np.minimum)),
        *(sums, products, largest, least, assigned, x[0][np.arange(8) % 3 == 0]),
        *top_two(x),
    ]


def top_two(x):
    if isinstance(x, nk.Array):
        return nk.top_k(x, 2)
    order = np.argsort(-x, stable=True)[:, :2]
    return np.take_along_axis(x, order, 1), order


def operations(document):
    return [node["operation"] for node in document["graph"]["nodes"]]


def test_it_runs_as_numpy_does(device):
    graph = nk.Graph.from_json(PATH.read_text(), device=device)
    assert_all_match(graph(*on(device, ARGUMENTS)), indexing(*ARGUMENTS), "result", 1e-6)


def test_it_holds_every_new_kind():
    document = json.loads(PATH.read_text())
    kinds = {kind for operation in operations(document) for kind in operation}
    assert document["version"] == 2
    assert kinds >= {"sort", "search", "compact", "scatter", "scan"}


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("sort", {"first": 7}, "ranks lie outside"),
        ("sort", {"first": -1}, "ranks lie outside"),
        ("sort", {"pivots": [8]}, "pivots"),
        ("sort", {"gives": "both"}, "1 outputs"),
        ("scan", {"reduction": "argmax"}, "positions"),
    ],
    ids=str,
)
def test_a_damaged_operation_is_refused(kind, change, words):
    document = json.loads(PATH.read_text())
    next(operation[kind] for operation in operations(document) if kind in operation).update(change)
    with pytest.raises(ValueError, match=words):
        nk.Graph.from_json(json.dumps(document))


@pytest.mark.parametrize("kind", ["sort", "search", "compact", "scatter"])
def test_operands_that_do_not_suit_their_kind_are_refused(kind):
    document = json.loads(PATH.read_text())
    node = next(node for node in document["graph"]["nodes"] if kind in node["operation"])
    node["inputs"][0]["shape"][-1] -= 1
    with pytest.raises(ValueError, match=r"operation \d+"):
        nk.Graph.from_json(json.dumps(document))
