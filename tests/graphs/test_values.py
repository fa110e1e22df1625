"""Graphs compare, hash, print, and go through JSON, pickle and files."""

import copy
import errno
import os
import pickle
import re

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.graphs import assert_all_match, on, passes
from support.layouts import put
from support.saved import ARGUMENTS, model

import numkern as nk

X = whole_numbers((3, 4))


def check_model(graph, device):
    __tracebackhide__ = True
    ours, theirs = on(device, ARGUMENTS), on(None, ARGUMENTS)
    assert_all_match(graph(*ours), model(*theirs), "result", 1e-5)
    assert_all_match(ours, theirs, "argument", 1e-5)


def test_equality_and_hash(cpu):
    def graphs():
        return [
            nk.trace(lambda x: x + 1, X),
            nk.trace(lambda x: x + 2, X),
            nk.trace(lambda x: x - 1, X),
            nk.trace(lambda x: x + 1, X[1:]),
            nk.trace(lambda x: x + 1, X.astype("int32")),
            nk.trace(lambda x: [x + 1], X),
            nk.trace(lambda x: (x + 1, np.nan), X),
            nk.trace(lambda x: x + X, X.copy()),
            nk.trace(lambda x: x + 2 * X, X),
            nk.trace(lambda x, s: x + s, X, 1.0),
            nk.trace(lambda x, s: x + float(s), X, 1.0),
        ]

    first, second = graphs(), graphs()
    assert [[a == b for b in second] for a in first] == np.eye(len(first), dtype=bool).tolist()
    assert list(map(hash, first)) == list(map(hash, second))
    assert len({*first, *second}) == len(first)
    assert first[0] != "graph"


def test_equality_ignores_the_device_and_the_passes(device):
    with passes(on=False):
        plain = nk.trace(model, *ARGUMENTS)
    other = nk.trace(nk.compile(model, device=device), *ARGUMENTS)
    assert (other, hash(other)) == (plain, hash(plain))


def test_json_pickle_and_copies(device):
    graph = nk.trace(nk.compile(model, device=device), *ARGUMENTS)
    for again in (
        nk.Graph.from_json(graph.to_json()),
        pickle.loads(pickle.dumps(graph)),
        copy.deepcopy(graph),
    ):
        assert (again, again.device, again.to_json()) == (graph, graph.device, graph.to_json())
        check_model(again, device)


@pytest.mark.parametrize("freeze", [False, True])
def test_files_move_between_devices(device, freeze, tmp_path):
    for source, target in ("cpu", device), (device, "cpu"):
        graph = nk.trace(nk.compile(model, device=source, freeze=freeze), *ARGUMENTS)
        graph.save(tmp_path / "graph")
        assert nk.Graph.load(tmp_path / "graph").device.kind == source
        loaded = nk.Graph.load(str(tmp_path / "graph"), device=target)
        assert (loaded, loaded.device.kind) == (graph, target)
        check_model(loaded, target)
        check_model(loaded, None)


def test_a_file_holds_present_values_and_only_those_that_are_used(device, tmp_path):
    values = np.full((3, 4), 1234.5, np.float32)
    closed = put(values, device)
    graph = nk.trace(lambda x: x[:, :2] + closed[:, ::2], put(X, device))
    closed[:, ::2] = 7
    graph.save(tmp_path / "graph")
    closed[...] = 0
    assert_same(nk.Graph.load(tmp_path / "graph")(put(X, device)), X[:, :2] + 7)
    assert values[0, 0].tobytes() not in (tmp_path / "graph").read_bytes()


def test_structures_and_pins_are_saved(cpu):
    def function(state, rate, *, mode):
        state["x"] = state["x"] * (2 if rate > 0 else 3)
        return {1: [state["x"] + rate, np.inf], "mode": (mode, None, np.float16(2))}

    graph = nk.Graph.from_json(nk.trace(function, {"x": X}, 0.5, mode="a").to_json())
    state = {"x": X}
    result = graph(state, 0.5, mode="a")
    assert_all_match([state["x"], *result[1]], [X * 2, X * 2 + 0.5, np.inf], "leaf")
    assert result["mode"] == ("a", None, 2)
    with pytest.raises(ValueError, match="that value alone"):
        graph(state, -0.5, mode="a")


def test_a_graph_that_changes_closed_over_state_is_not_saved(device, tmp_path):
    total, rng = put(X, device), nk.random.default_rng(0, device=device)
    for function in (lambda x: nk.add(total, x, out=total), lambda x: x + rng.random(4)):
        graph = nk.trace(function, put(X, device))
        for attempt in (nk.Graph.to_json, pickle.dumps, lambda g: g.save(tmp_path / "graph")):
            with pytest.raises(ValueError, match="closed-over state"):
                attempt(graph)
    assert list(tmp_path.iterdir()) == []


def test_a_failed_save_leaves_the_old_file_whole(cpu, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path, old = tmp_path / "graph", nk.trace(abs, X)
    old.save(path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=re.escape(repr(str(path)))):
        nk.trace(model, *ARGUMENTS).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert nk.Graph.load(path) == old


def test_missing_files_and_folders_are_named(cpu, tmp_path):
    path = tmp_path / "absent" / "graph"
    for attempt in (nk.Graph.load, nk.trace(abs, X).save):
        with pytest.raises(FileNotFoundError, match=re.escape(repr(str(path)))):
            attempt(path)


def test_listing_and_dot(device):
    graph = nk.trace(lambda x, s: np.tanh(x @ x.T * s + 1.5).sum(axis=0), put(X, device), 0.5)
    listing = str(graph)
    for word in ("float32[3, 4]", device, "gemm(", "reduce(", "tanh(", "1.5", "scalar0", "return"):
        assert word in listing, listing
    assert f"kernel_count={graph.kernel_count}" in repr(graph)
    dot = graph.to_dot()
    assert (dot.split()[0], dot[-1]) == ("digraph", "}")
    edges = {("arg0", "kernel0"), ("kernel0", "kernel1"), ("kernel1", "result0")}
    assert set(re.findall(r"(\w+) -> (\w+)", dot)) == edges, dot
