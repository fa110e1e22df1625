"""Seeded random programs with objects, closures, globals and control flow.

Every value is a small whole number, so that every device must give NumPy's result exactly.
"""

import random

import numpy as np

ROUNDS = 4

_PRELUDE = """\
import numpy as np
from numpy import ones

GAIN, FLAG = 2, True
TABLE = np.float32([3, -1, 0, 2, -2, 1])
OPTIONS = {"shift": 1}
TAPS = [1, -1]
rng = np.random.default_rng(5)

def small(v):
    return np.clip(v, -9, 9)

def helper(v, k=2):
    return small(v * k - GAIN)

def other_helper(v, k=1):
    out = np.zeros(6, np.float32)
    out[1:] = v[:-1]
    return small(out + k)

class Layer:
    bias = 1

    def __init__(self, start):
        self.w = np.arange(start, start + 6, dtype=np.float32)
        self.scale, self.steps = 2, 0

    @property
    def doubled(self):
        return self.scale * 2

    def __call__(self, v):
        return small(v * self.w + self.bias)

    def nudge(self, v):
        self.w[...] = small(self.w - v)

    def update(self, v):
        self.steps += 1
        self.w = small(self.w + v)

layers = [Layer(-3), Layer(-1)]

def make():
    offset, memory = 1, np.float32([1, 0, -1, 2, 0, -2])

    def peek():
        return offset, memory

    def poke(number, array):
        nonlocal offset, memory
        offset, memory = number, array

    def program(x, y, model, pair, n, rate):
        nonlocal offset, memory
        global GAIN, TABLE
        a, b, c, s = x + 0, y[::-1], ones(6, np.float32), x[0]
"""
_ENDING = """\
        return a * 1, b * 1, c * 1, s

    return program, peek, poke

program, peek, poke = make()
"""

# In these, {v} is an expression of 6 elements, {s} one of a scalar, and {k} a Python number.
# {t} is a local array, {p} an array that may be changed in place, and {i} an index.
_PLACES = ["a", "b", "c", "x", "y", "memory", "TABLE", "model.w", "layers[0].w", "pair[0]"]
_NUMBERS = [
    *("2", "-1", "n", "rate", "GAIN", "offset", "model.scale", "model.doubled", "TAPS[-1]"),
    *("len(TAPS)", "OPTIONS['shift']", "OPTIONS.get('extra', 3)", "Layer.bias"),
]
_SCALARS = ["s", "{p}[{i}]", "small({v}.sum())", "{v}.max()", "small({v} @ {v})", "{p}.min()"]
_VECTORS = [
    "small({v} + {v})",
    "small({v} * {v})",
    "small({v} - {s})",
    "small({v} * {k})",
    "np.maximum({v}, {v})",
    "np.where({v} > {k}, {v}, {v})",
    "abs({v})",
    "{v}[::-1]",
    "np.roll({v}, n)",
    "small(np.cumsum({v}))",
    "{v}.reshape(2, 3).T.ravel()",
    "{v}[np.array([5, 0, 0, 2, 1, 3])]",
    "TABLE[np.minimum(abs({v}), 5).astype(np.int32)]",
    "helper({v})",
    "other_helper({v}, {k})",
    "model({v})",
    "layers[1]({v})",
    "np.full(6, {s}, np.float32)",
    "np.arange(6, dtype=np.float32)",
    "np.array([{s}, 1, {s}, 0, -2, {k}], np.float32)",
    "(np.eye(6, k=1, dtype=np.float32) @ {v})",
]
_REPLAYABLE = [
    "{t} = {v}",
    "{t} = {v}",
    "{t} = {p}[::-1]",
    "{t} = np.zeros(6, np.float32)",
    "{p}[...] = {v}",
    "{p}[{i}] = {s}",
    "{p}[1:] = {v}[:-1]",
    "{p}[::2] *= -1",
    "{p}.reshape(2, 3)[:, 1] = {k}",
    "np.minimum({v}, {v}, out={p})",
    "{t} += {v}\nnp.clip({t0}, -9, 9, out={t0})",
    "s = {s}",
    "s -= {s}\ns = small(s)",
    "model.nudge({v})",
    "a, b = b, a",
    "for layer in layers:\n    {t} = layer({t})",
    "for _ in range(n):\n{block}",
    "if FLAG:\n{block}\nelse:\n{block}",
    "if model.scale > 2:\n{block}",
]
_LIVE = [
    "if {s} > 0:\n{block}\nelse:\n{block}",
    "if ({v} > 2).any():\n{block}",
    "while {t}.max() > 3:\n    {t0} = {t0} - 2",
    "for _ in range(int(abs({s})) % 3):\n{block}",
    "if {s} < -3:\n    return {v} * 1",
    "{t} = small({v} * float({s}))",
    "s = small({t}[{t0} > 0].sum())",
    "{t}[{t0} < 0] = {k}",
    "{p}[: int(abs({s}))] = {k}",
    "{t} = np.sort({v})",
    "{p}.sort()",
    "{t} = rng.integers(-3, 4, 6).astype(np.float32)",
    "rng.shuffle({p})",
    "model.update({v})",
    "layers[0].update({v})",
    "memory = {v} * 1",
    "TABLE = {v} * 1",
    "offset = (offset + 1) % 4",
    "GAIN = GAIN % 3 + 1",
    "pair[0], pair[1] = pair[1], pair[0]",
    "pair[1] = {v} * 1",
    "model.w, memory = memory, model.w",
    "OPTIONS['last'] = {s}",
    "try:\n    {t} = {v} * [1, -1][int({s})]\nexcept IndexError:\n{block}",
    "if {s} > 4:\n    raise KeyError",
]
# What the caller does between calls.
_CHANGES = [
    "GAIN = GAIN % 3 + 1",
    "FLAG = not FLAG",
    "TABLE = TABLE[::-1].copy()",
    "TABLE *= -1",
    "OPTIONS['shift'] = -OPTIONS['shift']",
    "OPTIONS['extra'] = -2",
    "TAPS.append(2)",
    "helper, other_helper = other_helper, helper",
    "helper.__defaults__ = (3,)",
    "Layer.bias = -Layer.bias",
    "model.bias = 3",
    "model.scale = 5 - model.scale",
    "model.w = small(model.w + 1)",
    "model.w[2] = 4",
    "model = Layer(0)",
    "model = layers[0]",
    "layers.reverse()",
    "layers[1].w *= -1",
    "poke(3, peek()[1])",
    "poke(peek()[0], small(peek()[1] - 1))",
    "peek()[1][0] = -4",
    "pair.reverse()",
    "pair[0] = TABLE",
    "x = model.w",
    "y = x[::-1]",
    "n = 3 - n",
    "rate = -rate",
]
_CALLER = """\
x, y = np.float32([1, -2, 3, 0, 2, -1]), np.float32([2, 2, -3, 1, 0, 4])
model, pair, n, rate = Layer(-2), [x * 2, y - 1], 1, 2.0
"""


class _Writer:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._live_share = 0.4 if seed % 2 else 0

    def _pick(self, items):
        return items[int(self._random.random() * len(items))]

    def _fill(self, template, depth):
        """Each field is drawn anew, but {t0} repeats the first {t}."""
        head, *parts = template.split("{")
        text, targets = head, []
        for field, rest in (part.split("}", 1) for part in parts):
            value = targets[0] if field == "t0" else self._field(field, depth)
            targets += [value] * (field == "t")
            text += value + rest
        return text

    def _field(self, field, depth):
        if field == "block":
            return _indented(self.statements(self._pick([1, 2]), depth + 1), 1)
        if field == "v" and depth < 3 and self._random.random() < 0.6:
            return self._fill(self._pick(_VECTORS), depth + 1)
        if field == "s":
            return self._fill(self._pick(_SCALARS), depth + 1)
        return self._pick({"t": "abc", "i": "012345", "k": _NUMBERS}.get(field, _PLACES))

    def statements(self, count, depth=0):
        lines = []
        for _ in range(count):
            kinds = _LIVE if self._random.random() < self._live_share else _REPLAYABLE
            kinds = [kind for kind in kinds if depth < 2 or "{block}" not in kind]
            lines.append(self._fill(self._pick(kinds), depth))
        return "\n".join(lines)

    def changes(self):
        return "; ".join(self._pick(_CHANGES) for _ in range(3))


def _indented(text, levels):
    return "\n".join("    " * levels + line for line in text.splitlines())


class StatefulProgram:
    """Even seeds use only what can be replayed."""

    def __init__(self, seed):
        writer = _Writer(seed)
        self._body = writer.statements(7)
        self._changes = ["pass", *(writer.changes() for _ in range(ROUNDS - 1))]

    def __str__(self):
        return "\n".join([self._body, *(f"# between calls: {line}" for line in self._changes)])

    def scenario(self, jit):
        """Two calls after each change. Yields the result, the state, and what in it is shared."""
        names = {"__name__": "program"}
        exec(f"{_PRELUDE}{_indented(self._body, 2)}\n{_ENDING}{_CALLER}", names)
        function = jit(names["program"])
        for change in self._changes:
            exec(change, names)
            for _ in range(2):
                arguments = [names[name] for name in ("x", "y", "model", "pair", "n", "rate")]
                try:
                    yield function(*arguments)
                except KeyError:
                    yield "raised"
                x, y, model, pair = arguments[:4]
                offset, memory = names["peek"]()
                yield arguments, offset, memory
                yield [names[name] for name in ("GAIN", "TABLE", "OPTIONS", "layers", "rng")]
                arrays = [x, y, *pair, memory, names["TABLE"], model.w, names["layers"][0].w]
                yield [
                    "".join(str((p is q) + np.shares_memory(p, q)) for q in arrays) for p in arrays
                ]
