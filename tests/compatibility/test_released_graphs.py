"""Graphs that release 0.1 saved still load, and give what they gave then."""

import collections
import json
import pickle
import pickletools
import zipfile
from pathlib import Path

import numpy as np
import pytest
from graph_cases import BINARY, BITWISE, CASES, DTYPES, UNARY, outcome
from support.compare import assert_close, assert_form
from support.layouts import put

import numkern as nk

GRAPHS = Path(__file__).with_name("release_0_1") / "graphs"

BOTH = {False, True}
PRECISIONS = {"full", "tf32", "split"}
ACTIVATIONS = {"none", "relu", "sigmoid"}
KINDS = {"map", "reduce", "softmax", "scan", "gemm", "gather", "convolution", "pooling", "random"}
# Every choice in format version 1, by record and field.
CHOICES = {
    "blocks.role": {"temporary", "argument", "captured", "constant"},
    "symbols.kind": {"argument", "constant", "add", "subtract", "multiply", "divide", "pow"},
    # The other two kinds count from a closed-over generator, and such a graph cannot be saved.
    "scalars.kind": {"constant", "symbol"},
    "inputs.dtype": set(DTYPES),
    "outputs.dtype": set(DTYPES),
    "instructions.dtype": set(DTYPES),
    "instructions.kind": {"input", "scalar", "index", "cast", "select", "apply"},
    "instructions.op": {*UNARY, *BINARY, *BITWISE, "bitwise_invert", "gelu_tanh", "multiply_high"},
    "reduce.reduction": {"sum", "prod", "max", "min", "argmax", "argmin"},
    "softmax.logarithm": BOTH,
    "softmax.accumulate": BOTH,
    "gemm.precision": PRECISIONS,
    "gemm.activation": ACTIVATIONS,
    "gemm.accumulate": BOTH,
    "gather.labels": BOTH,
    "convolution.pass": {"forward", "backward_data", "backward_filter"},
    "convolution.precision": PRECISIONS,
    "convolution.activation": ACTIVATIONS,
    "convolution.accumulate": BOTH,
    "pooling.mode": {"max", "average_with_padding", "average"},
    "pooling.backward": BOTH,
}


def load(path):
    if path.suffix == ".nkgraph":
        return nk.Graph.load(path)
    if path.suffix == ".json":
        return nk.Graph.from_json(path.read_text())
    return pickle.loads(path.read_bytes())


def document_in(path):
    """As it is stored, without numkern's help."""
    if path.suffix == ".nkgraph":
        return json.loads(zipfile.Path(path, "graph.json").read_text())
    if path.suffix == ".json":
        return json.loads(path.read_text())
    strings = (value for _, value, _ in pickletools.genops(path.read_bytes()) if type(value) is str)
    return json.loads(max(strings, key=len))


def records(data, key):
    if isinstance(data, list):
        for item in data:
            yield from records(item, key)
    elif isinstance(data, dict):
        yield key, data
        for name, item in data.items():
            yield from records(item, name)


def check_outcome(got, path, tolerance):
    __tracebackhide__ = True
    with np.load(path.with_suffix(".npz")) as recorded:
        for ours, (what, theirs) in zip(got, recorded.items(), strict=True):
            assert_form(ours, theirs.shape, theirs.dtype, what)
            if theirs.dtype.kind == "f":
                assert_close(ours, theirs, rtol=tolerance, atol=tolerance, what=what)
            else:
                assert ours.tolist() == theirs.tolist(), what


@pytest.mark.parametrize("name", CASES)
def test_runs_as_it_was_saved(cpu, name):
    check_outcome(outcome(load(GRAPHS / name), CASES[name][1]), GRAPHS / name, 1e-5)


@pytest.mark.parametrize("name", CASES)
def test_runs_on_any_device_when_saved_again(device, name):
    graph = nk.Graph.from_json(load(GRAPHS / name).to_json(), device=device)
    got = outcome(graph, CASES[name][1], lambda x: put(x, device))
    is_narrowed = device == "cuda" and name in ("products.pickle", "images.nkgraph")
    check_outcome(got, GRAPHS / name, 1e-2 if is_narrowed else 2e-5)


def test_pins_and_checks_still_hold():
    graph = load(GRAPHS / "scalars.pickle")
    state, rate, step, scale, mode = CASES["scalars.pickle"][1]
    with pytest.raises(ValueError, match="that value alone"):
        graph(dict(state), rate, -step, scale, mode)
    with pytest.raises(ValueError, match="positive and finite"):
        graph(dict(state), rate, step, np.zeros_like(scale), mode)


def test_the_files_hold_all_of_format_version_1():
    documents = [document_in(GRAPHS / name) for name in CASES]
    assert {document["version"] for document in documents} == {1}
    seen, kinds = collections.defaultdict(set), set()
    for key, record in records([document["graph"] for document in documents], "graph"):
        if key == "operation":
            kinds |= set(record)
        for field, value in record.items():
            # Every instruction has an `op`, but only one kind means it.
            if f"{key}.{field}" in CHOICES and (field != "op" or record["kind"] == "apply"):
                seen[f"{key}.{field}"].add(value)
    assert (kinds, seen) == (KINDS, CHOICES)
