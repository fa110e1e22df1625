"""The examples of release 0.1's docs/graphs.md."""

import numpy as np

import numkern as nk


@nk.compile  # or nk.compile(device="gpu"): NumPy arrays go up, and results come back
def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))


y = gelu(np.linspace(-3, 3, 1000, dtype=np.float32))

graph = nk.trace(gelu, np.zeros(1000, np.float32))
assert graph.kernel_count == 1
print(graph)  # or graph.to_dot(), for Graphviz
assert nk.Graph.from_json(graph.to_json()) == graph
