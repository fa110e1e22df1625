"""Compiled equals eager equals NumPy, for programs that nobody thought of."""

import pytest
from support.graphs import check_program
from support.moving_programs import MovingProgram
from support.programs import RandomProgram

SEEDS_PER_TEST = 20


@pytest.mark.parametrize("seed", range(12))
def test_program(device, seed):
    check_program(RandomProgram(seed, statements=14), device, freeze=seed % 2 == 1)


@pytest.mark.parametrize("first", range(100, 220, SEEDS_PER_TEST))
def test_longer_programs(cpu, first):
    for seed in range(first, first + SEEDS_PER_TEST):
        home = cpu if seed % 4 < 2 else None
        check_program(RandomProgram(seed, statements=30), home, freeze=seed % 2 == 1)


@pytest.mark.parametrize("seed", range(300, 306))
def test_arrays_of_several_tiles(cpu, seed):
    check_program(RandomProgram(seed, extents=(33, 70, 129)), cpu)


@pytest.mark.parametrize("seed", range(400, 406))
def test_programs_that_move_data(gpu, seed):
    check_program(MovingProgram(seed, 8, (17, 12), live=seed % 3 == 0), gpu)


@pytest.mark.parametrize("seed", range(500, 540))
def test_programs_that_move_enough_data_to_fuse(cpu, seed):
    check_program(MovingProgram(seed, 14, (131, 250), live=seed % 3 == 0), cpu)
