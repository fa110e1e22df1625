"""The pool, through nk.memory."""

import gc

import numpy as np
import psutil
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import put
from support.process import run_python

import numkern as nk

MIB = 1 << 20


@pytest.fixture
def in_use(device):
    """The bytes that other tests still hold, in a pool with nothing cached."""
    gc.collect()
    nk.memory.empty_cache(device)
    yield nk.memory.stats(device).in_use
    nk.memory.set_limit(None, device)


def block(size, device):
    return nk.empty(size, dtype=nk.uint8, device=device)


def test_statistics(device, in_use):
    allocations = nk.memory.stats(device).system_allocations
    x = block(MIB, device)
    stats = nk.memory.stats(device)
    assert (stats.in_use, stats.cached) == (in_use + MIB, 0)
    assert stats.system_allocations == allocations + 1
    view = x[5:]
    del x
    assert nk.memory.stats(device) == stats
    del view
    stats = nk.memory.stats(device)
    assert (stats.in_use, stats.cached) == (in_use, MIB)
    assert stats.peak >= in_use + MIB
    nk.memory.empty_cache()
    assert nk.memory.stats(device).cached == 0


def test_numpy_result_returns_to_the_pool():
    before = nk.memory.stats().in_use
    result = nk.negative(np.ones(MIB, np.int8))
    assert nk.memory.stats().in_use == before + MIB
    del result
    assert nk.memory.stats().in_use == before


def test_steady_loop_makes_no_system_allocation(device):
    values = sample((300, 200))
    counts = []
    for _ in range(8):
        x = put(values, device)
        nk.var(nk.softmax(x @ x.T + 1)[::2]).item()
        counts.append(nk.memory.stats(device).system_allocations)
    assert counts[2] == counts[-1]


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_growing_results_are_not_hoarded(device, in_use, compiled):
    one = nk.ones(1, dtype=nk.int32, device=device)
    for step in range(40):
        negate = nk.compile(lambda x: -x) if compiled else nk.negative
        largest = negate(nk.broadcast_to(one, (int(50_000 * 1.1**step),))).nbytes
    # Three times the peak, and a block may be an eighth larger than its array.
    assert largest <= nk.memory.stats(device).cached <= 3 * (in_use + largest * 9 / 8)


@pytest.mark.parametrize(
    "sizes",
    [(8, 1), (1, 2, 3, 4, 5, 6, 7, 8), (15, 14, 13, 12, 11, 10, 9, 8), (8,) * 50 + (7, 6, 5) * 9],
    ids=["two", "rising", "falling", "phases"],
)
def test_loop_over_several_sizes_makes_no_system_allocation(device, in_use, sizes):
    counts = []
    for _ in range(100):
        for size in sizes:
            block(size * MIB, device)
        counts.append(nk.memory.stats(device).system_allocations)
    assert counts[1] == counts[-1]


def test_loop_over_many_sizes_is_not_hoarded(device, in_use):
    for _ in range(4):
        for step in range(40):
            block(int(8 * MIB / 1.1**step), device)
            assert nk.memory.stats(device).cached <= 8 * (in_use + 8 * MIB)


def test_old_peak_is_forgotten(device):
    code = f"""
        nk.empty(32 << 20, dtype=nk.uint8, device="{device}")
        for count in (100, 5000):
            for _ in range(count):
                nk.empty(1 << 20, dtype=nk.uint8, device="{device}")
            print(nk.memory.stats("{device}").cached >> 20)
    """
    assert run_python(code).split() == ["33", "1"]


def test_nearby_sizes_share_a_block(device, in_use):
    block(MIB, device)
    allocations = nk.memory.stats(device).system_allocations
    block(MIB - 1000, device)
    assert nk.memory.stats(device).system_allocations == allocations


def test_queued_work_survives_the_reuse_and_release_of_its_blocks(device):
    results = []
    for value in range(20):
        results.append(put(np.full(50_000, value, np.float32), device) + 1)
        if value % 3 == 0:
            nk.memory.empty_cache(device)
    for value, result in enumerate(results):
        assert_same(result, np.full(50_000, value + 1, np.float32))


def test_limit(device, in_use):
    nk.memory.set_limit(in_use + 3 * MIB, device)
    held = block(2 * MIB, device)
    with pytest.raises(MemoryError, match=f"{device}.*limit"):
        nk.add(held, 1)
    assert nk.memory.stats(device).in_use == in_use + held.nbytes
    nk.memory.set_limit(None, device)
    assert nk.add(held, 1).nbytes == 2 * MIB


def test_cache_gives_way_under_the_limit(device, in_use):
    block(4 * MIB, device)
    nk.memory.set_limit(in_use + 3 * MIB, device)
    assert nk.memory.stats(device).cached == 0
    block(2 * MIB, device)
    held = block(3 * MIB, device)
    stats = nk.memory.stats(device)
    assert (stats.in_use, stats.cached) == (in_use + held.nbytes, 0)


def test_bad_limit():
    with pytest.raises(ValueError, match="-1"):
        nk.memory.set_limit(-1)


def test_impossible_size(device, in_use):
    with pytest.raises((MemoryError, nk.UnsupportedError) if device == "wgpu" else MemoryError):
        block(1 << 55, device)
    assert nk.memory.stats(device).in_use == in_use
    assert nk.ones(1, device=device).item() == 1


@pytest.mark.linux
def test_cache_is_freed_before_memory_runs_out():
    code = """
        import os, resource

        nk.empty(512 << 20, dtype=nk.uint8)
        with open("/proc/self/statm") as file:
            mapped = int(file.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        cached = nk.memory.stats().cached
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (128 << 20),) * 2)
        held = nk.empty(256 << 20, dtype=nk.uint8)
        print(cached >> 20, nk.memory.stats().cached)
    """
    assert run_python(code) == "512 0"


def test_cache_is_bounded():
    memory = psutil.virtual_memory().total
    # Never touched, each in a size class of its own, and together over half the machine's memory.
    for step in range(20):
        block(int(memory / 8 / 1.15**step), "cpu")
    cached = nk.memory.stats().cached
    nk.memory.empty_cache()
    assert cached <= memory / 4
