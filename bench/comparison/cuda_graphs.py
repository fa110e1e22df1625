"""Captures a PyTorch call as a CUDA graph, which spares it the cost of launching each kernel."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

WARM_UP_CALLS = 3


def captured(torch: Any, function: Callable[[], Any]) -> Callable[[], Any]:
    """The call that replays `function`, on the same inputs and into the same results.

    `function` first runs WARM_UP_CALLS times, so the caller must undo whatever it changes.
    """
    # cuDNN's search for algorithms and cuBLAS's workspace cannot be captured, so they come first.
    # That workspace and autograd's nodes belong to a stream, so the capture uses the same one.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            function()
    torch.cuda.current_stream().wait_stream(stream)

    # Freeing another library's GPU memory would end the capture, and so by default would a
    # CUDA call on one of its threads.
    gc.collect()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        results = function()

    def replay(_owner: object) -> Any:
        graph.replay()
        return results

    # The graph holds only addresses, so the call keeps the inputs and weights alive.
    return partial(replay, function)
