"""A saved graph with both passes of attention. Never change the file or its function."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.attention import assert_near, expected
from support.graphs import on
from support.saved import ramp

import numkern as nk

PATH = Path(__file__).with_name("format_3") / "attention.json"
# The graph takes q, k, v, dy and a mask, and gives y, dq, dk and dv with these options.
OPTIONS = {"causal": "bottom_right", "scale": 0.75}
ARGUMENTS = ramp(4, 5, 8), ramp(2, 7, 8) ** 2, ramp(2, 7, 3), ramp(4, 5, 3), ramp(5, 7)


def test_it_runs_as_pytorch_does(device):
    graph = nk.Graph.from_json(PATH.read_text(), device=device)
    results = graph(*on(device, ARGUMENTS))
    for got, right in zip(results, expected(*ARGUMENTS, **OPTIONS), strict=True):
        assert_near(got, right, np.float32, "result")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda node: node["operation"]["attention"].update(causal="left"), "does not know"),
        (lambda node: node["operation"]["attention"].update(literal=True), "1 scalars"),
        (lambda node: node["outputs"].pop(), "2 outputs"),
        (lambda node: node["inputs"].append(node["inputs"][-1]), "its masks must be"),
        (lambda node: node["inputs"][-1].update(dtype="int32"), "its masks must be"),
        (lambda node: node["inputs"][1].update(shape=[2, 1, 6, 8]), "has shape"),
        (lambda node: node["inputs"][5].update(dtype="float16"), "mixes"),
        (lambda node: node["inputs"][0].update(shape=[5, 8], strides=[8, 1]), "groups of matrices"),
    ],
)
def test_a_damaged_node_is_refused(damage, words):
    document = json.loads(PATH.read_text())
    damage(document["graph"]["nodes"][-1])
    with pytest.raises(ValueError, match=words):
        nk.Graph.from_json(json.dumps(document))
