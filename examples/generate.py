"""Continue a text with GPT-2, written in NumPy and run under nk.compile."""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import numkern as nk

MODEL = "distilbert/distilgpt2"
# The settings in config.json that this code takes for granted.
ARCHITECTURE = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}

# NumPy's arrays or numkern's.
Array = Any
# Each layer's keys and values, as (2, heads, positions, width / heads).
Cache = list[Array]


def linear(x: Array, w: Array | nk.Quantized, bias: Array | None = None) -> Array:
    if isinstance(w, nk.Quantized):
        return nk.nn.linear(x, w, bias)
    return x @ w.T if bias is None else x @ w.T + bias


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@dataclass
class GPT2:
    # By their names in a checkpoint, but a layer's matrix is (out, in).
    weights: dict[str, Array]
    layers: int
    heads: int
    epsilon: float

    def dense(self, name: str, x: Array) -> Array:
        return linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Array) -> Array:
        x = x - x.mean(axis=-1, keepdims=True)
        x = x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + self.epsilon)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attend(self, name: str, x: Array, positions: Array, cached: Array) -> Array:
        projected = self.dense(f"{name}.c_attn", x).reshape(len(x), 3, self.heads, -1)
        projected = projected.transpose(1, 2, 0, 3)
        cached[:, :, positions] = projected[1:]
        q, (keys, values) = projected[0], cached
        # The whole cache is read, with its future masked, so that no shape changes with time.
        scores = q @ keys.swapaxes(1, 2) * q.shape[-1] ** -0.5
        is_seen = np.arange(keys.shape[1]) <= positions[:, None]
        mixed = softmax(np.where(is_seen, scores, -np.inf)) @ values
        return self.dense(f"{name}.c_proj", mixed.swapaxes(0, 1).reshape(x.shape))

    def logits(self, tokens: Array, positions: Array, cache: Cache) -> Array:
        """Those of the token after the last. Adds the tokens' keys and values to the cache."""
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][positions]
        for layer, cached in enumerate(cache):
            h = f"h.{layer}"
            x = x + self.attend(f"{h}.attn", self.norm(f"{h}.ln_1", x), positions, cached)
            hidden = gelu(self.dense(f"{h}.mlp.c_fc", self.norm(f"{h}.ln_2", x)))
            x = x + self.dense(f"{h}.mlp.c_proj", hidden)
        return linear(self.norm("ln_f", x[-1]), self.weights["lm_head.weight"])

    def empty_cache(self, length: int) -> Cache:
        table = self.weights["wte.weight"]
        shape = (2, self.heads, length, table.shape[1] // self.heads)
        return [nk.zeros(shape, dtype=nk.float32, device=table.device) for _ in range(self.layers)]


@dataclass
class Sampler:
    top_k: int
    temperature: float
    rng: nk.random.Generator

    def draw(self, logits: Array) -> Array:
        best, tokens = nk.top_k(logits, min(self.top_k, len(logits)))
        # With Gumbel noise added, each is the largest with its softmax probability.
        noise = -np.log(self.rng.exponential(size=len(best)))
        return tokens[np.argmax(best / self.temperature + noise, keepdims=True)]


# The position is an array, since an int would be fixed in the trace. So a generation is traced
# twice: for the prompt, and for a single token.
@nk.compile(strict=True)
def next_token(model: GPT2, sampler: Sampler, cache: Cache, position: Array, new: Array) -> Array:
    logits = model.logits(new, position + np.arange(len(new)), cache)
    position += len(new)
    return sampler.draw(logits)


def generate(model: GPT2, sampler: Sampler, prompt: Sequence[int], count: int) -> Iterator[int]:
    device = model.weights["wte.weight"].device
    cache = model.empty_cache(len(prompt) + count - 1)
    position = nk.zeros(1, dtype=nk.int64, device=device)
    tokens = nk.asarray(prompt, device=device)
    for _ in range(count):
        tokens = next_token(model, sampler, cache, position, tokens)
        yield tokens.item()


def build(stored: dict[str, Array], config: dict[str, Any], device: nk.Device, int8: bool) -> GPT2:
    """From the arrays of a checkpoint, whose layers' matrices are (in, out)."""
    for key, value in ARCHITECTURE.items():
        if config.get(key, value) != value:
            raise ValueError(f"its {key} is {config[key]!r}, and GPT-2's is {value!r}")

    def matrix(w: Array, axis: int) -> Array | nk.Quantized:
        return nk.quantize(w, axis=axis) if int8 else w

    weights: dict[str, Array] = {}
    for name, values in stored.items():
        name, w = name.removeprefix("transformer."), values.astype(np.float32, copy=False)
        if name.startswith("h.") and w.ndim == 2:
            weights[name] = matrix(nk.asarray(w, device=device).T.copy("C"), axis=0)
        # The rest are causal masks, and a copy of the embedding.
        elif not name.endswith((".attn.bias", ".attn.masked_bias", "lm_head.weight")):
            weights[name] = nk.asarray(w, device=device)
    # A few of the last features are huge and meet small weights, so each gets its own scale.
    weights["lm_head.weight"] = matrix(weights["wte.weight"], axis=1)
    return GPT2(weights, config["n_layer"], config["n_head"], config["layer_norm_epsilon"])


def find_files(model: str) -> list[Path]:
    """The weights, the configuration and the tokenizer."""
    path, names = Path(model), ("model.safetensors", "config.json", "tokenizer.json")
    if path.is_file():
        return [path, *(path.with_name(name) for name in names[1:])]
    if path.is_dir():
        return [path / name for name in names]
    return [Path(hf_hub_download(model, name)) for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The tallest tree in the forest")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument(
        "--model",
        default=MODEL,
        help=f"a name on Hugging Face (by default, {MODEL}), a folder, or a safetensors file "
        "with config.json and tokenizer.json beside it",
    )
    parser.add_argument("--tokens", type=int, default=100, help="the most to add")
    parser.add_argument("--top-k", type=int, default=40, help="1 always takes the likeliest token")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--seed", type=int, help="by default, each run differs")
    parser.add_argument("--int8", action="store_true", help="quantize the matrices")
    arguments = parser.parse_args()
    if not (arguments.tokens > 0 and arguments.top_k > 0 and arguments.temperature > 0):
        parser.error("--tokens, --top-k and --temperature must be positive")
    try:
        device = nk.Device(arguments.device)
        rng = nk.random.default_rng(arguments.seed, device=device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    try:
        weights_file, config_file, tokenizer_file = find_files(arguments.model)
        config = json.loads(config_file.read_bytes())
        tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        model = build(load_file(weights_file), config, device, arguments.int8)
        most = len(model.weights["wpe.weight"])
    except (OSError, ValueError, SafetensorError) as error:
        sys.exit(f"cannot read the model {arguments.model}: {error}")
    except KeyError as name:
        sys.exit(f"{arguments.model} is not a GPT-2: it lacks {name}")

    prompt = tokenizer.encode(arguments.prompt).ids
    if not 0 < len(prompt) <= most - arguments.tokens:
        parser.error(
            f"the prompt has {len(prompt)} tokens: it needs at least 1, and with the "
            f"{arguments.tokens} of --tokens it must fit the model's {most} positions"
        )
    print(arguments.prompt, end="", flush=True)
    sampler = Sampler(arguments.top_k, arguments.temperature, rng)
    # One character may take several tokens.
    stream = tokenizer.decode_stream(prompt)
    times = [time.perf_counter()]
    try:
        for token in generate(model, sampler, prompt, arguments.tokens):
            times.append(time.perf_counter())
            if token == config.get("eos_token_id"):
                break
            print(stream.step(token) or "", end="", flush=True)
    except KeyError as name:
        sys.exit(f"{arguments.model} is not a GPT-2: it lacks {name}")
    print()
    each = 1000 * np.median(np.diff(times))
    report = f"{len(times) - 1} tokens on {device} ({device.name}), typically {each:.2f} ms each"
    print(report, file=sys.stderr)


if __name__ == "__main__":
    main()
