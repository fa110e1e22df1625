"""Runs a measurement in a process of its own, which starts with an empty kernel cache."""

import os
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import TypeVar

from trial.check import Mismatch

T = TypeVar("T")


def _child(measure: Callable[[], object], cache_folder: str, parent: Connection) -> None:
    os.environ["NUMKERN_CACHE_DIR"] = cache_folder
    try:
        parent.send(measure())
    except Mismatch as error:
        parent.send(f"WRONG {error}")
    except Exception as error:
        parent.send(f"FAILED with {type(error).__name__}: {error}")


def run_apart(measure: Callable[[], T], timeout: float) -> T | str:
    """What `measure` gives, or why it gave nothing."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with TemporaryDirectory() as folder, receiver:
        child = context.Process(target=_child, args=(measure, folder, sender))
        with sender:
            child.start()
        try:
            if not receiver.poll(timeout):
                return f"FAILED to finish in {timeout:g} s"
            try:
                outcome: T | str = receiver.recv()
            except EOFError:
                outcome = "FAILED without a result"
            child.join(timeout)
            # A crash or a hang at exit counts too.
            return outcome if child.exitcode == 0 else f"FAILED with exit status {child.exitcode}"
        finally:
            child.kill()
            child.join()
