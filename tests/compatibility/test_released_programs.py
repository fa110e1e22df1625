"""Programs written for release 0.1, each of which checks its own results, still run."""

from pathlib import Path

import pytest
from support.process import run_interpreter

PROGRAMS = Path(__file__).with_name("release_0_1") / "programs"


def run(script, *arguments):
    done = run_interpreter(PROGRAMS / script, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("page", ["getting_started", "graphs", "nn", "random"])
def test_manual(page):
    done = run_interpreter(PROGRAMS / f"manual_{page}.py")
    assert (done.returncode, done.stderr) == (0, "")


def test_heat(device):
    assert f"nk.compile on {device}" in run("heat.py", "--device", device, "--side", "35")


def test_compiled_training(device):
    assert run("compiled_training.py", device).split() == ["-0.50", "-1.00"]
