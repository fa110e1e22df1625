"""The benchmark's programs at their smallest size, and the command and the check that run them."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.process import run_interpreter

import numkern as nk

BENCH = Path(__file__).parents[2] / "bench"
sys.path.append(str(BENCH))

from corpus import PROGRAMS  # noqa: E402
from trial.check import Mismatch, check, compare  # noqa: E402


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_numpy_on_a_device(device, name):
    check(PROGRAMS[name], "S", nk.compile(PROGRAMS[name].function, device=device))


@pytest.mark.filterwarnings("error::numkern.FallbackWarning")
@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_numpy_with_no_device(cpu, name):
    check(PROGRAMS[name], "S", nk.compile(PROGRAMS[name].function))


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (np.array([1, 1e-6]), np.array([1.0, 0]), "off by"),
        (np.float32([1, 1e-2]), np.float32([1, 0]), "off by"),
        (np.array([1 + 1e-6j]), np.array([1 + 0j]), "off by"),
        (1 + 1e-6, 1.0, "off by"),
        (np.array([np.nan]), np.ones(1), "off by nan"),
        (np.array([np.inf, 2]), np.array([np.inf, 1]), "off by"),
        (np.ones(1), np.array([np.nan]), "NaN or infinity"),
        (np.array([10**12 + 1]), np.array([10**12]), "1 of 1 values"),
        (np.ones(2, np.float32), np.ones(2), "is float32"),
        (np.ones((1, 2)), np.ones(2), r"float64\[1, 2\]"),
        (np.array(1.0), np.float64(1), "ndarray"),
        ([1], (1,), "list"),
        ([1], [1, None], "missing"),
        ({"a": 1, "b": 2}, {"a": 1}, "should not be there"),
        (SimpleNamespace(t=1), SimpleNamespace(t=2), r"x\.t is 1, not 2"),
        (np.random.default_rng(0), np.random.default_rng(1), r"x\.state"),
    ],
)
def test_a_difference_is_caught(actual, expected, words):
    compare({"x": expected}, {"x": expected}, "here")
    with pytest.raises(Mismatch, match=words):
        compare({"x": actual}, {"x": expected}, "here")


def test_an_argument_left_unchanged_is_caught():
    program = PROGRAMS["dynamic_programming.floyd_warshall"]
    with pytest.raises(Mismatch, match=r"first call, arguments\[0\]"):
        check(program, "S", lambda distance: program.function(distance.copy()))


def test_a_stale_result_is_caught():
    program = PROGRAMS["everyday.sobel"]
    first = program.function(*program.arguments("S"))
    with pytest.raises(Mismatch, match="new arguments, result"):
        check(program, "S", lambda image: first)


def test_the_command_prints_a_row_for_each_program():
    done = run_interpreter(BENCH / "programs.py", "--size", "S", "--jobs", "2", "life", "heat_3d")
    assert (done.returncode, done.stderr) == (0, "")
    rows = dict(line.split()[:2] for line in done.stdout.splitlines() if line)
    assert {rows["everyday.life"], rows["pde.heat_3d"]} <= {"replayed", "live", "plain"}
    assert "2 of 2 programs are right. Geometric mean" in done.stdout


def test_a_peer_counts_only_where_it_does_what_the_program_does():
    # JAX's `+=` leaves the caller's arrays as they were.
    done = run_interpreter(BENCH / "programs.py", "--peers", "--size", "S", "sobel", "gray_scott")
    assert done.returncode == 0
    assert "jax.jit runs 1 of 2 programs. Geometric mean" in done.stdout


def test_the_command_fails_on_a_wrong_result(tmp_path):
    # The processes that the command starts import this script too.
    script = tmp_path / "broken.py"
    script.write_text(
        "import sys, numkern, programs\n"
        "numkern.compile = lambda f, device: lambda *arguments: 1 - f(*arguments)\n"
        "if __name__ == '__main__': sys.exit(programs.main())\n"
    )
    done = run_interpreter(script, "--size", "S", "life", PYTHONPATH=os.pathsep.join(sys.path))
    assert done.returncode == 1
    assert "WRONG at the first call, result differs" in done.stdout


def test_small_calls_are_checked_and_printed():
    done = run_interpreter(BENCH / "small_calls.py")
    assert (done.returncode, done.stderr) == (0, "")
    assert "np.dot(a, b)" in done.stdout
    assert "geometric mean" in done.stdout


def test_the_costs_of_calls_are_printed():
    done = run_interpreter(BENCH / "calls.py", "--side", "16")
    assert (done.returncode, done.stderr) == (0, "")
    for words in "one-line", "12 layer", "8192 elements", "an int", "16x16 on cpu, live":
        assert words in done.stdout
