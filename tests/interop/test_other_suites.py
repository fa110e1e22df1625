"""A quick part of scikit-learn's and SciPy's own array API tests, and the example of fitting."""

import os
from pathlib import Path

from support.process import run_interpreter

TESTS = Path(__file__).parents[1]
ESTIMATORS = ("LogisticRegression", "PCA", "Ridge", "StandardScaler")
SCIPY_TESTS = (
    "scipy.fft.tests.test_helper",
    "scipy.stats.tests.test_entropy::TestEntropy",
    "scipy.stats.tests.test_variation",
)


def test_scikit_learns_checks(device):
    script = TESTS / "support/sklearn_checks.py"
    done = run_interpreter(script, device, *ESTIMATORS, SCIPY_ARRAY_API="1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed") == 2 * len(ESTIMATORS)


def test_scipys_tests(device):
    done = run_interpreter(
        *("-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider"),
        *("-p", "support.scipy_backend", "--device", device, "--pyargs", *SCIPY_TESTS),
        PYTHONPATH=os.pathsep.join([str(TESTS), *filter(None, [os.environ.get("PYTHONPATH")])]),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout


def test_the_example_agrees_with_numpy(device):
    script = TESTS.parent / "examples/scikit_learn.py"
    done = run_interpreter(script, "--device", device, "--rows", "3000", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    assert "LogisticRegression" in done.stdout
