"""Random programs with state do what the plain function does, as that state changes."""

import collections
import functools

import pytest
from support.stateful_programs import StatefulProgram
from support.twins import check_scenario, ways

SEEDS = range(200)
# Each new kernel costs a GPU a compilation.
GPU_SEEDS = range(24)


@functools.cache
def ways_of_checked_program(seed, device):
    program = StatefulProgram(seed)
    try:
        (compiled,) = check_scenario(program.scenario, device=device)
    except Exception as error:
        error.add_note(str(program))
        raise
    return ways(compiled)


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_cpu(cpu, seed):
    assert ways_of_checked_program(seed, cpu) <= {"replayed", "live"}


@pytest.mark.parametrize("seed", GPU_SEEDS)
def test_on_a_gpu(gpu, seed):
    assert ways_of_checked_program(seed, gpu) <= {"replayed", "live"}


@pytest.mark.parametrize("seed", SEEDS[:60])
def test_with_no_device(cpu, seed):
    """These begin live and go on plain."""
    check_scenario(StatefulProgram(seed).scenario)


def test_many_are_replayed_and_many_live(device):
    seeds = SEEDS if device == "cpu" else GPU_SEEDS
    tally = collections.Counter(frozenset(ways_of_checked_program(s, device)) for s in seeds)
    for way in ("replayed", "live"):
        assert tally[frozenset({way})] >= len(seeds) // 3, tally
