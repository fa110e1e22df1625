"""A damaged or inconsistent graph gives a ValueError that names the cause, and never a crash."""

import contextlib
import json
import random
import zipfile

import pytest
from support.graphs import assert_all_match, on
from support.saved import ARGUMENTS, model

import numkern as nk

NUMBERS = (-1, 0, 1, 2, 3, 4, 5, 8, 255, 2**31, 2**32, 2**62, -(2**63), 2**64)
OTHER_TYPES = (None, True, 1.5, "", "float64", "int8", "bool", [], {}, [[]])


@pytest.fixture(scope="module")
def graph():
    return nk.trace(model, *ARGUMENTS)


def node(document, kind):
    return next(n for n in document["graph"]["nodes"] if kind in n["operation"])


def fields(document, kind):
    return node(document, kind)["operation"][kind]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda d: d.update(version=99), "version 99.*upgrade"),
        (lambda d: d.pop("format"), "format"),
        (lambda d: d.pop("results"), "'results' is missing"),
        (lambda d: d.update(results="array"), "results do not match"),
        (lambda d: d.update(contents={}), "values stored for block"),
        (lambda d: d["graph"]["blocks"][0].update(bytes=4), "outside the 4 bytes"),
        (lambda d: node(d, "gemm")["inputs"][0].update(block=999), "no block 999"),
        (lambda d: node(d, "gemm")["inputs"][0].update(dtype="int32"), "mixes"),
        (lambda d: node(d, "gemm").update(operation={"shuffle": {}}), "'shuffle'.*does not know"),
        (
            lambda d: node(d, "map").update(
                operation={"fused_gemm": {"tail": fields(d, "map")["program"]}}
            ),
            "cannot be saved",
        ),
        (lambda d: fields(d, "convolution").update(groups=2), "groups=2"),
        (lambda d: fields(d, "pooling").update(size=[0, 2]), "kernel size"),
        (lambda d: fields(d, "gather").update(extent=99), "outside"),
        (lambda d: fields(d, "map")["program"].update(outputs=[99]), "program"),
        (lambda d: d["graph"]["nodes"].pop(0), "before anything writes"),
        (lambda d: d["graph"]["nodes"].pop(), "before anything writes"),
    ],
)
def test_the_cause_is_named(graph, damage, words):
    document = json.loads(graph.to_json())
    damage(document)
    with pytest.raises(ValueError, match=words):
        nk.Graph.from_json(json.dumps(document))


@pytest.mark.parametrize("text", ["", "{", "[]", "null", '{"a":' * 100_000], ids=lambda t: t[:8])
def test_not_a_graph(text, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValueError, match="not a usable graph"):
        nk.Graph.from_json(text)
    with pytest.raises(ValueError, match="file is not a usable graph"):
        nk.Graph.load(tmp_path / "file")


def test_compressed_members_are_refused(graph, tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("graph.json", graph.to_json())
    with pytest.raises(ValueError, match="compressed"):
        nk.Graph.load(tmp_path / "file")


def test_damaged_bytes_are_noticed_or_harmless(graph, tmp_path):
    path, rng = tmp_path / "file", random.Random(0)
    graph.save(path)
    whole = path.read_bytes()
    expected = graph(*on(None, ARGUMENTS))
    for attempt in range(400):
        data = bytearray(whole)
        # The archive's own records are at its ends.
        place = rng.choice([rng.randrange(len(data)), rng.randrange(-300, 60)])
        if attempt % 8:
            data[place] ^= 1 << rng.randrange(8)
        else:
            del data[place:]
        path.write_bytes(data)
        try:
            loaded = nk.Graph.load(path)
        except ValueError:
            continue
        assert_all_match(loaded(*on(None, ARGUMENTS)), expected, f"damage at byte {place}, result")


def places(tree):
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(item, dict | list):
            yield from places(item)


def edit_at_random(document, rng):
    every = list(places(document))
    container, key = rng.choice(every)
    value = container[key]
    if type(value) is int:
        container[key] = rng.choice([*NUMBERS, value - 1, value + 1, value * 2, -value])
    elif rng.random() < 0.7:
        container[key] = json.loads(json.dumps(rng.choice([c[k] for c, k in every if k == key])))
    elif rng.random() < 0.5:
        del container[key]
    else:
        container[key] = rng.choice(OTHER_TYPES)


@pytest.mark.parametrize("seed", range(4))
def test_edited_documents_are_refused_or_run(cpu, graph, seed):
    rng, text, accepted = random.Random(seed), graph.to_json(), 0
    for _ in range(150):
        document = json.loads(text)
        edit_at_random(document, rng)
        try:
            loaded = nk.Graph.from_json(json.dumps(document), device=cpu)
        except ValueError:
            continue
        accepted += 1
        assert nk.Graph.from_json(loaded.to_json()) == loaded
        assert str(loaded).startswith("graph(")
        # The edit may have changed the arguments that it takes, or a block's size.
        with contextlib.suppress(ValueError, TypeError, IndexError, MemoryError):
            loaded(*on(None, ARGUMENTS))
    assert 0 < accepted < 100
