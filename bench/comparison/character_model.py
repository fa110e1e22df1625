"""The training step of examples/train_transformer.py, beside PyTorch with its fused AdamW."""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
import train_transformer as example

import numkern
from comparison.case import Case, Input
from comparison.cuda_graphs import captured
from comparison.libraries import GRAPH, Library

ALPHABET = 96
# The second input gives the dtype in which the check is computed.
INPUTS = Input((example.BATCH, example.CONTEXT + 1), "int64", 0, ALPHABET), Input((1,))


@cache
def initial() -> dict[str, Any]:
    rng = numkern.random.default_rng(0, device="cpu")
    parameters = example.initial_parameters(ALPHABET, rng, numkern.Device("cpu"))
    return {name: np.array(w) for name, w in parameters.items()}


def torch_loss(torch: Any, p: dict[str, Any], windows: Any) -> Any:
    functional = torch.nn.functional

    def dense(name: str, x: Any) -> Any:
        return functional.linear(x, p[f"{name}.weight"], p[f"{name}.bias"])

    def norm(name: str, x: Any) -> Any:
        return functional.layer_norm(x, x.shape[-1:], p[f"{name}.weight"], p[f"{name}.bias"])

    x = functional.embedding(windows[:, :-1], p["characters"]) + p["positions"]
    for layer in range(example.LAYERS):
        qkv = dense(f"{layer}.qkv", norm(f"{layer}.attention_norm", x))
        q, k, v = (t.unflatten(2, (example.HEADS, -1)).transpose(1, 2) for t in qkv.chunk(3, 2))
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + dense(f"{layer}.mix", attended.transpose(1, 2).flatten(2))
        hidden = dense(f"{layer}.up", norm(f"{layer}.mlp_norm", x))
        x = x + dense(f"{layer}.down", functional.gelu(hidden, approximate="tanh"))
    logits = dense("head", norm("norm", x))
    return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def torch_optimizer(torch: Any, p: dict[str, Any], **options: bool) -> Any:
    groups = [
        {"params": [w for w in p.values() if w.ndim == 2], "weight_decay": example.WEIGHT_DECAY},
        {"params": [w for w in p.values() if w.ndim != 2], "weight_decay": 0},
    ]
    return torch.optim.AdamW(
        groups, example.LEARNING_RATE, example.BETAS, example.EPSILON, fused=True, **options
    )


def after_one_step(step: Callable[[], Any]) -> Callable[[], Any]:
    """So the loss that is checked is the second, which depends on the gradients and the update."""
    step()
    return step


def in_numkern(nk: Any, windows: Any, like: Any) -> Callable[[], Any]:
    # Kernels that had met another model's arrays would stay out of the CUDA graph.
    example.step.clear_cache()
    place = partial(nk.asarray, device=like.device, copy=True)
    optimizer = example.AdamW({name: place(w) for name, w in initial().items()})
    return after_one_step(partial(example.step, optimizer, place(windows), example.LEARNING_RATE))


def in_torch(torch: Any, windows: Any, like: Any, *, graph: bool = False) -> Callable[[], Any]:
    p = {name: like.new_tensor(w).requires_grad_() for name, w in initial().items()}
    optimizer = torch_optimizer(torch, p, capturable=graph)

    def step() -> Any:
        optimizer.zero_grad()
        loss = torch_loss(torch, p, windows)
        loss.backward()
        optimizer.step()
        return loss.detach()

    if not graph:
        return after_one_step(step)
    replay = captured(torch, step)
    # The warm-up's steps are undone.
    for name, w in p.items():
        w.detach().copy_(torch.from_numpy(initial()[name]))
        for state in optimizer.state[w].values():
            state.zero_()
    return after_one_step(replay)


CASE = Case(
    "Small transformer, a training step",
    INPUTS,
    in_numkern,
    torch=in_torch,
    needs_torch=True,
    staged=True,
    compilers={GRAPH: partial(in_torch, graph=True)},
)


def peak_bytes(library: Library, device: str) -> int:
    """The most that arrays hold in the first two steps, as the library's own allocator counts it.

    numkern's peak cannot be reset, so this must come before any larger work.
    """
    module = library.module

    def train() -> None:
        inputs = [library.upload(description.generate()) for description in INPUTS]
        library.synchronize(CASE.spelling(library)(module, *inputs)())

    if library.dialect == "numkern":
        train()
        return int(module.memory.stats(device).peak)
    if library.gpu is not None:
        module.cuda.reset_peak_memory_stats()
        train()
        return int(module.cuda.max_memory_allocated())
    with module.profiler.profile(profile_memory=True) as profile:
        train()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return int(max(accumulate(event.nbytes() for event in events if event.name() == "[memory]")))
