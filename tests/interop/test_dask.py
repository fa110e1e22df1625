"""examples/dask_batches.py, on a cluster of its own on loopback."""

import os
from pathlib import Path

import pytest
from support.process import run_interpreter

pytest.importorskip("distributed")

EXAMPLES = Path(__file__).parents[2] / "examples"

LOSE_A_WORKER = """
import os, runpy, signal, sys, types
import dask, numpy as np, psutil
from dask.distributed import as_completed

# As a script, so that its functions reach the workers by value.
example = types.SimpleNamespace(**runpy.run_path(sys.argv[1]))
batches = 1 + example.WORKERS * example.WORKER_BYTES // example.BATCH_BYTES

with example.connect(None) as client:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    assert {s.laddr.ip for p in processes for s in p.net_connections()} == {"127.0.0.1"}

    workers = client.run(os.getpid)
    futures = client.compute(list(example.classify_all(batches).to_delayed().ravel()))
    first = next(as_completed(futures))
    victim = workers[client.who_has([first])[first.key][0]]
    # A result goes with it, however far the others have come.
    os.kill(victim, signal.SIGKILL)

    results = client.gather(futures)
    assert victim not in client.run(os.getpid).values()

    sys.argv[1:] = "--scheduler", client.scheduler.address, "--batches", "2"
    example.main()

assert len(results) == batches
for index, result in enumerate(results):
    expected = example.classify(example.load_batch((index, 0)))
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5, strict=True)
"""


@pytest.mark.linux
def test_data_larger_than_the_workers_survives_the_loss_of_one():
    # AddressSanitizer's usual quarantine would take half of a worker's memory.
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=8"
    done = run_interpreter("-c", LOSE_A_WORKER, EXAMPLES / "dask_batches.py", ASAN_OPTIONS=options)
    assert done.returncode == 0, done.stderr
    assert "of NumPy's" in done.stdout


def test_bad_option_is_named():
    done = run_interpreter(EXAMPLES / "dask_batches.py", "--batches", "0")
    assert done.returncode == 2
    assert "at least 1" in done.stderr
