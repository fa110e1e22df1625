"""An older file gains the fields that were added since; a damaged one gains nothing."""

import json
import zipfile
from pathlib import Path

import pytest

import numkern as nk
from numkern._graphs import files

MODEL = Path(__file__).with_name("release_0_1") / "graphs/model.nkgraph"


@pytest.fixture
def graph():
    return nk.Graph.load(MODEL)


@pytest.fixture
def document(graph):
    return json.loads(graph.to_json())


@pytest.fixture
def add_version(monkeypatch, document):
    """Plays a later release, for which `document` is an old file."""

    def add(*fields):
        monkeypatch.setattr(files, "_MIGRATIONS", [*files._MIGRATIONS, files._Migration(*fields)])

    return add


def read(document):
    return nk.Graph.from_json(json.dumps(document))


def operation(document, kind):
    nodes = document["graph"]["nodes"]
    return next(node["operation"][kind] for node in nodes if kind in node["operation"])


def test_defaults_reach_every_record_of_their_name(graph, document, add_version):
    del operation(document, "gather")["labels"]
    del operation(document, "pooling")["window"]["dilation"]
    del operation(document, "reduce")["finish"]["outputs"]
    del document["graph"]["checks"]
    for view in *document["graph"]["arguments"], *document["graph"]["nodes"][0]["outputs"]:
        del view["offset"]
    with pytest.raises(ValueError, match="lacks the field"):
        read(document)

    outputs = operation(json.loads(graph.to_json()), "reduce")["finish"]["outputs"]
    add_version({"gather": {"labels": False}, "window": {"dilation": [1, 1]}})
    add_version({"graph": {"checks": []}, "view": {"offset": 0}, "program": {"outputs": outputs}})
    assert read(document) == graph


def test_a_file_of_the_fields_own_version_must_have_it(graph, document, add_version):
    add_version({"gather": {"labels": False}})
    newer = json.loads(graph.to_json())
    assert newer["version"] == document["version"] + 1
    del operation(newer, "gather")["labels"]
    with pytest.raises(ValueError, match="gather lacks the field 'labels'"):
        read(newer)


def test_rewrites_run_in_order_and_only_on_older_files(graph, document, add_version):
    def renaming(old, new):
        return lambda document, contents: document["graph"].update(
            {new: document["graph"].pop(old)}
        )

    renaming("nodes", "steps")(document, {})
    add_version({}, renaming("steps", "launches"))
    add_version({}, renaming("launches", "nodes"))
    assert read(document) == graph
    assert nk.Graph.from_json(graph.to_json()) == graph


def test_archives_are_migrated_too(add_version):
    add_version({}, lambda document, contents: contents.clear())
    with pytest.raises(ValueError, match="values stored for block"):
        nk.Graph.load(MODEL)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda gemm: gemm.pop("accumulate"), "lacks the field 'accumulate'"),
        (lambda gemm: gemm.update(colour=1), "has the unknown field 'colour'"),
        (lambda gemm: gemm.update(colour=gemm.pop("precision")), "lacks the field 'precision'"),
        (lambda gemm: gemm.update({"é" * 99: 1}), "has the unknown field 'é{59}$"),
    ],
)
def test_a_damaged_file_of_version_1_is_refused(damage, words):
    document = json.loads(zipfile.Path(MODEL, "graph.json").read_text()) | {"contents": {}}
    damage(operation(document, "gemm"))
    with pytest.raises(ValueError, match=rf"graph\.nodes\[\d+\]\.operation\.gemm {words}"):
        read(document)


@pytest.mark.parametrize("version", [0, -1, True, 1.0, "1", None])
def test_an_impossible_version_is_refused(document, version):
    with pytest.raises(ValueError, match="must be a positive integer"):
        read(document | {"version": version})


def test_a_later_version_asks_for_an_upgrade(document):
    with pytest.raises(ValueError, match="upgrade numkern"):
        read(document | {"version": document["version"] + 1})
