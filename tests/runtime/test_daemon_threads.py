"""Exit while daemon threads are inside numkern, which has called back into Python."""

import pytest
from support.process import run_python

# `wait` keeps a thread asking for the GIL, and `Lingering` keeps the interpreter shutting down
# until every thread has asked.
PRELUDE = """
import sys, threading, time, types

arrived = threading.Semaphore(0)

def wait(*args, **kwargs):
    arrived.release()
    while True:
        time.sleep(0.001)

def repeat(work):
    work()
    arrived.release()
    while True:
        work()

class Waiting:
    __array__ = __index__ = wait

class Owner(np.ndarray):
    __del__ = wait

class Lingering:
    # On Windows, time.sleep no longer works by then.
    def __del__(self, wait=threading.Lock().acquire):
        wait()
        wait(timeout=0.2)

# In a module of its own, since the threads keep this one's globals alive.
sys.modules["lingering"] = types.ModuleType("lingering")
sys.modules["lingering"].instance = Lingering()
swapped = np.ones(100_000, np.dtype(np.float32).newbyteorder())
"""

WORK = {
    "tracing": "nk.trace(lambda x: wait(x + 1), x)",
    "nested tracing": "nk.trace(lambda x: nk.exp(Waiting()), x)",
    "converting an array": "nk.add([1.0], Waiting())",
    "converting an index": "x.reshape(Waiting())",
    "dropping an owner": "nk.asarray(Owner(3)[:].view(np.ndarray))",
    "tracing again and again": "repeat(lambda: nk.trace(lambda x: np.exp(x) + 1, x))",
    "swapping bytes": "repeat(lambda: nk.exp(swapped))",
    "swapping bytes of out": "repeat(lambda: nk.abs(swapped, out=swapped))",
    "computing": "repeat(lambda: (x + 1).sum().item())",
}


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_exit_is_clean(device, work):
    code = f"""
x = nk.ones(100_000, dtype=nk.float32, device="{device}")
for _ in range(4):
    threading.Thread(target=lambda: {work}, daemon=True).start()
print(all(arrived.acquire(timeout=120) for _ in range(4)))
"""
    assert run_python(PRELUDE + code) == "True"
