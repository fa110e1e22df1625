"""The generation loop of examples/generate.py on random weights, beside the same in PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import generate
import numpy as np

from comparison.case import Case, Input
from comparison.cuda_graphs import captured
from comparison.libraries import GRAPH

# One token of prompt, so that every step is one of decoding.
PROMPT = (464,)
TOKENS = 64


def config_of(layers: int, heads: int = 12) -> dict[str, Any]:
    return {"n_layer": layers, "n_head": heads, "layer_norm_epsilon": 1e-5}


@cache
def checkpoint(
    layers: int, width: int = 768, vocabulary: int = 50257, positions: int = 1024
) -> dict[str, Any]:
    """Random weights. Quantizing leaves the matrices as they are, so int8 gives the same tokens."""
    rng = np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> Any:
        """Each column holds both extreme levels."""
        levels = rng.integers(-128, 128, (rows, columns), np.int8)
        levels[:2] = rng.permuted(np.tile([[-128], [127]], columns), axis=0)
        return levels * np.float32(width**-0.5 / 64)

    def vector(middle: float, size: int) -> Any:
        return rng.normal(middle, 0.02, size).astype(np.float32)

    # The positions outweigh the tokens, so that the text does not settle on one token.
    stored = {"wte.weight": matrix(vocabulary, width), "wpe.weight": 32 * matrix(positions, width)}
    norms = ["ln_f"]
    for h in (f"h.{layer}" for layer in range(layers)):
        norms += [f"{h}.ln_1", f"{h}.ln_2"]
        for name, outputs, inputs in [
            ("attn.c_attn", 3 * width, width),
            ("attn.c_proj", width, width),
            ("mlp.c_fc", 4 * width, width),
            ("mlp.c_proj", width, 4 * width),
        ]:
            stored[f"{h}.{name}.weight"] = matrix(inputs, outputs)
            stored[f"{h}.{name}.bias"] = vector(0, outputs)
    for name in norms:
        stored |= {f"{name}.weight": vector(1, width), f"{name}.bias": vector(0, width)}
    return stored


class TorchGPT2:
    """Greedy, with fused attention over a cache of `length` positions, on the device of `like`."""

    def __init__(
        self, torch: Any, stored: dict[str, Any], config: dict[str, Any], length: int, like: Any
    ) -> None:
        self.torch, self.config = torch, config
        self.weights = {}
        for name, values in stored.items():
            name, w = name.removeprefix("transformer."), torch.from_numpy(values).to(like)
            self.weights[name] = w.T.contiguous() if name.startswith("h.") and w.ndim == 2 else w
        heads, width = config["n_head"], self.weights["wte.weight"].shape[1]
        self.cache = like.new_zeros(config["n_layer"], 2, 1, heads, length, width // heads)
        self.places = torch.arange(length, device=like.device)

    def logits(self, token: Any, position: Any) -> Any:
        """An int position reads only the past. A tensor, for a CUDA graph, masks the future."""
        functional, w = self.torch.nn.functional, self.weights

        def dense(name: str, x: Any) -> Any:
            return functional.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])

        def norm(name: str, x: Any) -> Any:
            parameters = w[f"{name}.weight"], w[f"{name}.bias"], self.config["layer_norm_epsilon"]
            return functional.layer_norm(x, x.shape[-1:], *parameters)

        if isinstance(position, int):
            place, end, mask = slice(position, position + 1), position + 1, None
        else:
            place, end, mask = position, None, (self.places <= position)[None]
        x = w["wte.weight"][token] + w["wpe.weight"][place]
        for layer, cached in enumerate(self.cache):
            h = f"h.{layer}"
            qkv = dense(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x))
            qkv = qkv.view(3, 1, self.config["n_head"], 1, -1)
            cached[..., place, :] = qkv[1:]
            mixed = functional.scaled_dot_product_attention(qkv[0], *cached[..., :end, :], mask)
            x += dense(f"{h}.attn.c_proj", mixed.reshape(x.shape))
            hidden = dense(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))
            x += dense(f"{h}.mlp.c_proj", functional.gelu(hidden, approximate="tanh"))
        return functional.linear(norm("ln_f", x), w["wte.weight"])

    def generate(self, prompt: Sequence[int], count: int) -> Iterator[int]:
        with self.torch.inference_mode():
            *earlier, token = self.places.new_tensor(prompt)[:, None]
            for position, known in enumerate(earlier):
                self.logits(known, position)
            for position in range(len(earlier), len(earlier) + count):
                token = self.logits(token, position).argmax(-1)
                yield token.item()


def in_numkern(layers: int, int8: bool, nk: Any, like: Any) -> Callable[[], Any]:
    device = nk.Device(str(like.device))
    model = generate.build(checkpoint(layers), config_of(layers), device, int8)
    sampler = generate.Sampler(1, 1.0, nk.random.default_rng(0, device=device))
    return lambda: np.array(list(generate.generate(model, sampler, PROMPT, TOKENS)))


def in_torch(layers: int, torch: Any, like: Any) -> Callable[[], Any]:
    model = TorchGPT2(torch, checkpoint(layers), config_of(layers), TOKENS, like)
    return lambda: np.array(list(model.generate(PROMPT, TOKENS)))


def in_torch_graph(layers: int, torch: Any, like: Any) -> Callable[[], Any]:
    model = TorchGPT2(torch, checkpoint(layers), config_of(layers), TOKENS, like)
    token, position = model.places.new_tensor(PROMPT), model.places.new_zeros(1)

    def step() -> Any:
        token.copy_(model.logits(token, position).argmax(-1))
        position.add_(1)
        return token

    replay = captured(torch, torch.inference_mode()(step))

    def loop() -> Any:
        token.fill_(PROMPT[0])
        position.zero_()
        return np.array([replay().item() for _ in range(TOKENS)])

    return loop


def case(layers: int, int8: bool) -> Case:
    """One call makes TOKENS tokens, reading each as it comes. PyTorch's weights are float32."""
    weights = (12 * layers * 768 + 50257) * 768
    return Case(
        f"GPT-2 small, one token{', int8 weights' if int8 else ''}",
        # It gives the device, and the dtype in which the check is computed.
        (Input((1,)),),
        partial(in_numkern, layers, int8),
        torch=partial(in_torch, layers),
        bytes_moved=weights * (1 if int8 else 4),
        tolerance=0,
        needs_torch=True,
        staged=True,
        compilers={GRAPH: partial(in_torch_graph, layers)},
    )
