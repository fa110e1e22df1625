"""The sweep's rows at a small size, and the check that keeps a wrong result from being timed."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import numkern as nk

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from comparison.libraries import numkern_on
from survey.measure import run_row
from survey.rows import ROWS, Row

OURS = replace(numkern_on("cpu"), upload=nk.asarray)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_row_is_right(cpu):
    outcomes = [run_row(row, 10, [OURS], lambda function: function) for row in ROWS]
    assert [(x.name, x.wrong, x.refused) for x in outcomes if "numkern" not in x.seconds] == []


@pytest.mark.parametrize(
    "spoil", [lambda y: y * 1.001, lambda y: y[1:], lambda y: y.astype(float), lambda y: y * np.nan]
)
def test_a_wrong_result_is_not_timed(cpu, spoil):
    row = Row("x + y", "float32", "flat", "")
    outcome = run_row(row, 10, [OURS], lambda function: lambda x, y: spoil(function(x, y)))
    assert outcome.wrong
    assert not outcome.seconds
