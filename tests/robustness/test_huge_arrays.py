"""Whole arrays past 2^31 elements, or 2^32 on CUDA: `pytest -m huge`, with 10 GB free."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same

import numkern as nk

pytestmark = [pytest.mark.huge, pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)]
COLUMNS = 1 << 16


@pytest.fixture
def marked(device):
    """Zeros but for a 2 near the start and a 3 in the last row, which lies past the limit."""
    rows = ((1 << 31 if device == "cpu" else 1 << 32) // COLUMNS) + 1
    x = nk.zeros((rows, COLUMNS), dtype=nk.float16, device=device)
    x[1, 2] = 2
    x[-1, -5] = 3
    yield x
    del x
    nk.memory.empty_cache(device)


def test_map(marked):
    y = marked * 2
    y += 1
    assert_same(y[-1, -6:], np.float16([1, 7, 1, 1, 1, 1]))
    assert (y.min().item(), y[1, 2].item()) == (1, 5)


def test_reductions(marked):
    assert marked.sum().item() == 5
    assert marked.argmax().item() == marked.size - 5
    assert_same(marked.argmax(axis=0)[[2, -5]], np.int64([1, len(marked) - 1]))
    assert_same(marked.sum(axis=1)[-2:], np.float16([0, 3]))


def test_transposing_copy(marked):
    y = nk.copy(marked.T, order="C")
    assert (y[-5, -1].item(), y[2, 1].item(), y.sum().item()) == (3, 2, 5)


def test_softmax(marked):
    last = nk.log_softmax(marked)[-1, -6:-4].numpy()
    assert_close(last, np.array([0, 3]) - np.log(COLUMNS - 1 + np.exp(3)), rtol=1e-3)
    marked[-1, -5] = 30
    assert_same(
        nk.softmax(marked.reshape(-1))[-6:-4],
        np.float16([0, np.float16(1 / (1 + marked.size / np.exp(30)))]),
    )
