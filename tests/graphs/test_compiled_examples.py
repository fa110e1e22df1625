"""The examples of nk.compile, each of which checks its own results."""

from pathlib import Path

import pytest
from support.process import run_interpreter

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPLAINED = [("poisson.py", "--side"), ("adam.py", "--points")]
SIZES = [("black_scholes.py", "--options"), ("heat.py", "--side"), *EXPLAINED]


@pytest.mark.parametrize(("script", "size"), SIZES)
def test_agrees_with_numpy(device, script, size):
    done = run_interpreter(EXAMPLES / script, "--device", device, size, "67")
    assert (done.returncode, done.stderr) == (0, "")
    assert "of NumPy's" in done.stdout
    assert f"nk.compile on {device}" in done.stdout
    if (script, size) in EXPLAINED:
        assert "): live" in done.stdout


@pytest.mark.parametrize(("script", "size"), SIZES)
def test_bad_options_are_named(script, size):
    for option, value, words in ("--device", "abacus", "abacus"), (size, "0", "at least"):
        done = run_interpreter(EXAMPLES / script, option, value)
        assert done.returncode == 2
        assert words in done.stderr
