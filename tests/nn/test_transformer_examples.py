"""The examples of text generation and of a transformer's training, against PyTorch."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file
from support.compare import assert_close
from tokenizers import Tokenizer

import numkern as nk

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "examples")]

import generate  # noqa: E402
import train_transformer  # noqa: E402
from comparison import character_model, gpt2  # noqa: E402

# Names a folder with a copy of the model, for a machine without a network.
MODEL_VARIABLE = "DISTILGPT2_FOLDER"
LETTERS = "abcdefghijklmnopqrstuvwxyz .,!?-"
TINY = gpt2.checkpoint(2, width=32, vocabulary=len(LETTERS), positions=40)
CONFIG = gpt2.config_of(2, heads=4)


@pytest.fixture
def folder(tmp_path):
    """The tiny model, whose tokens are single letters."""
    stored = {f"transformer.{name}": np.ascontiguousarray(w) for name, w in TINY.items()}
    save_file(stored, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    vocabulary = {letter: number for number, letter in enumerate(LETTERS)}
    model = {"type": "BPE", "vocab": vocabulary, "merges": []}
    tokenizer = {"version": "1.0", "model": model, "decoder": {"type": "Fuse"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    return tmp_path


def greedy_in_torch(stored, config, prompt, count):
    model = gpt2.TorchGPT2(torch, stored, config, len(prompt) + count, torch.zeros(1))
    return list(model.generate(prompt, count))


@pytest.mark.parametrize("flags", [[], ["--int8"]], ids=["float32", "int8"])
def test_greedy_text_is_pytorchs_after_two_traces(device, run, folder, flags):
    generate.next_token.clear_cache()
    options = "--device", device, "--tokens", 30, "--top-k", 1, *flags
    printed = run(generate, "a tree", "--model", folder / "model.safetensors", *options)
    expected = greedy_in_torch(TINY, CONFIG, [LETTERS.index(c) for c in "a tree"], 30)
    assert len(set(expected)) > 5
    assert printed.out == f"a tree{''.join(LETTERS[token] for token in expected)}\n"
    assert f"30 tokens on {device}" in printed.err
    assert re.findall(r"(\d+) traces?", generate.next_token.explain()) == ["1", "1"]


def test_sampling_follows_the_softmax_of_the_top_k(device):
    logits = nk.asarray(np.float32([0, 3, -1, 2, 2.5, 1.9]), device=device)
    sampler = generate.Sampler(3, 0.5, nk.random.default_rng(0, device=device))
    draw = nk.compile(sampler.draw, strict=True)
    tokens = nk.concat([draw(logits) for _ in range(400)]).numpy()
    weights = np.exp([-np.inf, 6, -np.inf, 4, 5, -np.inf])
    assert set(tokens) == {1, 3, 4}
    assert_close(np.bincount(tokens, minlength=6) / 400, weights / weights.sum(), atol=0.06)


def test_a_seed_repeats_a_text_and_its_end_stops_it(run, folder):
    def text(seed):
        return run(generate, "a", "--model", folder, "--tokens", 39, "--seed", seed).out

    whole = text(1)
    assert whole == text(1) != text(2)
    end = {"eos_token_id": LETTERS.index(whole[9])}
    (folder / "config.json").write_text(json.dumps(CONFIG | end))
    assert text(1) == whole[: whole.index(whole[9], 1)] + "\n"


def test_generate_refuses(run, folder, capsys):
    for arguments, message in [
        (["--device", "abacus"], "abacus"),
        (["--temperature", 0], "must be positive"),
        (["", "--tokens", 1], "has 0 tokens"),
        (["abc", "--tokens", 38], "40 positions"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            run(generate, "--model", folder, *arguments)
        assert message in capsys.readouterr().err
    for name, contents, message in [
        ("config.json", "{}", "not a GPT-2: it lacks 'n_layer'"),
        ("config.json", json.dumps(CONFIG | {"n_layer": 3}), "not a GPT-2: it lacks 'h.2"),
        ("config.json", '{"model_type": "bert"}', "its model_type is 'bert'"),
        ("model.safetensors", "no weights", "cannot read the model"),
        ("tokenizer.json", "no tokenizer", "cannot read the model"),
    ]:
        (folder / name).write_text(contents)
        with pytest.raises(SystemExit, match=message):
            run(generate, "a", "--tokens", 2, "--model", folder)


def test_pretrained_model(run):
    local = os.environ.get(MODEL_VARIABLE)
    if not local and os.environ.get("HF_HUB_OFFLINE") == "1":
        pytest.skip(f"the model needs a download; set {MODEL_VARIABLE} to a local folder")
    model, prompt = local or generate.MODEL, "The capital of France is"
    weights, config, tokenizer = generate.find_files(model)
    tokenizer = Tokenizer.from_file(tokenizer).compile()
    ids = tokenizer.encode(prompt).ids
    ids += greedy_in_torch(load_file(weights), json.loads(config.read_bytes()), ids, 16)
    printed = run(generate, prompt, "--model", model, "--top-k", 1, "--tokens", 16)
    assert printed.out == tokenizer.decode(ids) + "\n"


@pytest.fixture
def small(monkeypatch):
    for name, value in {"LAYERS": 2, "WIDTH": 32, "CONTEXT": 16, "BATCH": 4}.items():
        monkeypatch.setattr(train_transformer, name, value)
    return train_transformer


def test_first_losses_are_pytorchs_from_one_trace(device, small):
    rng = nk.random.default_rng(0, device=device)
    optimizer = small.AdamW(small.initial_parameters(11, rng, nk.Device(device)))
    p = {
        name: torch.tensor(w.numpy(), dtype=torch.float64, requires_grad=True)
        for name, w in optimizer.parameters.items()
    }
    theirs = character_model.torch_optimizer(torch, p)
    small.step.clear_cache()
    for number in range(8):
        windows = (np.arange(small.BATCH)[:, None] + np.arange(small.CONTEXT + 1) ** 2) % 11
        windows, rate = np.roll(windows, number), 0.003 * (1 + number)
        expected = character_model.torch_loss(torch, p, torch.from_numpy(windows))
        theirs.zero_grad()
        expected.backward()
        for group in theirs.param_groups:
            group["lr"] = rate
        theirs.step()
        loss = small.step(optimizer, nk.asarray(windows, device=device), rate)
        assert_close(loss, expected.item(), rtol=1e-4, what=f"loss {number}")
    assert re.findall(r"(\d+) traces?", small.step.explain()) == ["1"]


def test_training_beats_the_frequencies(device, small, run, tmp_path):
    (tmp_path / "text").write_text("déjà vu, " * 30, "utf-8")
    options = "--device", device, "--steps", 40, "--plot", tmp_path / "loss.png"
    printed = run(small, tmp_path / "text", *options)
    first, last, baseline = map(float, re.findall(r"\b\d\.\d{3}\b", printed.out))
    assert last < baseline / 2 < first
    assert "100%" in printed.err
    with Image.open(tmp_path / "loss.png") as plot:
        assert len(plot.getcolors(1 << 24)) > 2


def test_training_names_a_text_that_it_cannot_use(run, tmp_path):
    (tmp_path / "short").write_text("too short")
    (tmp_path / "binary").write_bytes(b"\xff" * 100)
    for name, message in [
        ("missing", "cannot read the text .*missing"),
        ("binary", "cannot read the text .*binary"),
        ("short", "short has 9 characters"),
    ]:
        with pytest.raises(SystemExit, match=message):
            run(train_transformer, tmp_path / name)
