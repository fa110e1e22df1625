"""Signal handlers run between the kernels of a long call."""

import pytest
from support.process import run_python

pytestmark = pytest.mark.linux

# Each step adds 1 to `count`, which so tells how far a call came. The timer fires until the handler
# finds a call under way, so nothing depends on the machine's speed.
SETUP = """
        import signal

        STEPS, SIDE = 20_000, {side}
        x = nk.ones((SIDE, SIDE), dtype=nk.float32, device="{device}")
        count = nk.zeros(1, dtype=nk.float32, device="{device}")

        def steps(x, count):
            for _ in range(STEPS):
                x = nk.softmax(x, out=x)
                count += x[0, :1] > 0

        graph = nk.trace(steps, x, count)

        def during_a_call(action):
            def handler(*_):
                if 0 < count.item() < STEPS:
                    action()
                else:
                    signal.setitimer(signal.ITIMER_REAL, 0.001)

            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, 0.001)

        def interrupt():
            raise KeyboardInterrupt

        def is_interrupted():
            count[...] = 0
            during_a_call(interrupt)
            try:
                graph(x, count)
            except KeyboardInterrupt:
                return 0 < count.item() < STEPS
            return False
"""


def run(device, code):
    side = 4096 if device == "cuda" else 1024
    return run_python(SETUP.format(device=device, side=side) + code)


def test_ctrl_c_stops_a_call_midway_each_time(device):
    code = """
        print([is_interrupted() for _ in range(3)])
    """
    assert run(device, code) == "[True, True, True]"


def test_a_handler_may_call_the_graph_that_it_interrupted(device):
    code = """
        outcomes = []

        def reenter():
            outcomes.append(is_interrupted())
            interrupt()

        during_a_call(reenter)
        try:
            graph(x, count)
        except KeyboardInterrupt:
            print(outcomes)
    """
    assert run(device, code) == "[True]"


def test_a_call_goes_on_after_a_handler_that_returns(device):
    code = """
        # Each graph is called three times, since CUDA records it at the second.
        STEPS, seen = 8, []
        while not seen and STEPS < 20_000:
            STEPS *= 2
            graph = nk.trace(steps, x, count)
            for _ in range(3):
                count[...] = 0
                during_a_call(lambda: seen.append(count.item()))
                graph(x, count)
                signal.setitimer(signal.ITIMER_REAL, 0)
                assert count.item() == STEPS
        print(len(seen) > 0)
    """
    assert run(device, code) == "True"


def test_a_child_forked_from_another_thread_is_interrupted(cpu):
    code = """
        import os, threading

        def fork():
            if os.fork() == 0:
                os._exit(0 if is_interrupted() else 1)
            print(os.wait()[1])

        threading.Thread(target=fork).start()
    """
    assert run("cpu", code) == "0"
