"""Map a compiled function over a dask.array that is larger than its workers' memory."""

import argparse
import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

import dask.array
import numpy as np
from dask.distributed import Client, LocalCluster

import numkern as nk

FEATURES = 256
CLASSES = 8
BATCH_ROWS = 16_384
BATCH_BYTES = BATCH_ROWS * FEATURES * 4
WORKERS = 2
WORKER_BYTES = 500_000_000

WEIGHTS = np.random.default_rng(0).standard_normal((FEATURES, CLASSES), dtype=np.float32) / 16

# NumPy's arrays, or Dask's.
Array = Any


def classify(batch: Array) -> Array:
    """The probability of each class, for each row."""
    centred = batch - batch.mean(axis=1, keepdims=True)
    scores = (centred / centred.std(axis=1, keepdims=True)) @ WEIGHTS
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def load_batch(block_id: tuple[int, int]) -> Array:
    """Stands for reading a file. If a worker is lost, another can make the same batch again."""
    return nk.random.default_rng(block_id[0]).random((BATCH_ROWS, FEATURES))


def classify_all(batches: int) -> Array:
    """The compiled function travels to the workers by pickle, and is traced there."""
    like = np.empty((0, 0), np.float32)
    chunks = ((BATCH_ROWS,) * batches, (FEATURES,))
    data = dask.array.map_blocks(load_batch, chunks=chunks, meta=like)
    return data.map_blocks(nk.compile(classify), chunks=(BATCH_ROWS, CLASSES), meta=like)


@contextlib.contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """A client of that scheduler, or of a new cluster that listens on loopback alone."""
    with contextlib.ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                n_workers=WORKERS,
                threads_per_worker=1,
                memory_limit=WORKER_BYTES,
            )
        )
        yield stack.enter_context(Client(cluster))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="a cluster's address; by default, start a local one")
    parser.add_argument("--batches", type=int, default=96, help="of 16 MiB each")
    arguments = parser.parse_args()
    if arguments.batches < 1:
        parser.error("--batches must be at least 1")

    with connect(arguments.scheduler) as client:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        start = time.perf_counter()
        result = classify_all(arguments.batches).compute()
        seconds = time.perf_counter() - start

    expected = classify(load_batch((arguments.batches - 1, 0)))
    difference = np.abs(result[-BATCH_ROWS:] - expected).max()
    if not difference < 1e-5:
        sys.exit(f"the probabilities differ from NumPy's by {difference:.1e}")
    memory = sum(worker["memory_limit"] or 0 for worker in workers)
    print(
        f"{arguments.batches * BATCH_BYTES / 1e9:.2f} GB in {seconds:.1f} s, "
        f"on {len(workers)} workers with {memory / 1e9:.2f} GB between them"
    )
    print(f"the last batch is within {difference:.0e} of NumPy's")


if __name__ == "__main__":
    main()
