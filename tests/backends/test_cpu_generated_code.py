"""Machine code is generated for fused maps, and gives what the interpreter gives."""

import re

import numpy as np
import pytest
from support import fused_maps
from support.process import run_interpreter, run_python

import numkern as nk

# Defines `code_bytes()`, the size of the executable memory that no file backs, and `run(n)`, which
# runs a pass that no other n has.
PRELUDE = """
    # Importing ctypes maps a page that can be both written and run, from Python 3.14.
    at_start = set(open("/proc/self/maps"))

    def code_bytes():
        total = 0
        for line in open("/proc/self/maps"):
            span, rights, *rest = line.split()
            assert not ("w" in rights and "x" in rights) or line in at_start, line
            if "x" in rights and len(rest) == 3:
                first, last = span.split("-")
                total += int(last, 16) - int(first, 16)
        return total

    def run(n):
        def chain(x):
            y = x
            for bit in range(13):
                y = y + x if n >> bit & 1 else y * x
            return y

        x = np.arange(100.0)
        assert np.array_equal(nk.trace(chain, x)(x), chain(x))
"""


@pytest.fixture
def generates(cpu):
    if not re.search(r"avx\d+ \(available", run_interpreter("-m", "numkern").stdout):
        pytest.skip("code is generated only for AVX2 and AVX-512")


@pytest.mark.usefixtures("generates")
def test_cpu_code_gives_the_interpreters_bits():
    generated, interpreted = (
        run_interpreter(fused_maps.__file__, "0", "400", NUMKERN_CPU_CODEGEN=setting)
        for setting in "10"
    )
    assert (generated.returncode, interpreted.returncode) == (0, 0), generated.stderr
    assert len(generated.stdout.splitlines()) == 400
    assert generated.stdout.splitlines() == interpreted.stdout.splitlines()


@pytest.mark.linux
@pytest.mark.usefixtures("generates")
@pytest.mark.parametrize(("setting", "makes_code"), [(None, "True"), ("0", "False")])
def test_cpu_switch(setting, makes_code):
    steps = "    before = code_bytes(); run(5); print(code_bytes() > before)"
    assert run_python(PRELUDE + steps, NUMKERN_CPU_CODEGEN=setting) == makes_code


@pytest.mark.linux
@pytest.mark.usefixtures("generates")
def test_cpu_cache_is_bounded_and_survives_fork():
    steps = """
    import gc, os

    def size_after(numbers):
        for n in numbers:
            run(n)
        gc.collect()
        return code_bytes()

    # The 2048 kernels that a device keeps hold on to their code too.
    full = size_after(range(2400))
    assert size_after(range(2400, 3600)) <= 1.1 * full
    if os.fork() == 0:
        run(3599), run(5000)
        os._exit(0)
    print(os.wait()[1])
    """
    assert run_python(PRELUDE + steps, NUMKERN_CPU_CODEGEN=None) == "0"


@pytest.mark.parametrize("half", [0.5, np.float64(0.5)], ids=["one_width", "two_widths"])
@pytest.mark.parametrize("columns", [2048, 2051, 48, 50])
def test_cpu_large_results_at_any_alignment(cpu, columns, half):
    """These are stored past the caches, from each row's first whole line."""
    x = np.random.default_rng(0).random((7_000_000 // columns, columns + 2), np.float32)

    def smooth(x):
        mean = (x[:, :-2] + x[:, 2:]) * half
        return mean.astype(x.dtype), mean - x[:, 1:-1], mean > 0.5

    for ours, theirs in zip(nk.compile(smooth, strict=True)(x), smooth(x), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
