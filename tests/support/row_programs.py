"""Random programs of maps and reductions over one set of axes.

Every value is a small whole number, NaN or infinite, so that no order of the additions rounds.
"""

import random

import numpy as np

from .data import whole_numbers
from .layouts import WRITABLE_LAYOUTS, Placed

# Each gives small numbers from small numbers. The remainder is dear enough for a kernel to hold.
MAPS = (
    "{a} - {b}",
    "{a} + {b}",
    "({a} * {b}) % 5",
    "np.maximum({a}, {b})",
    "np.where({a} > 0, {b}, -{a})",
    "np.minimum(abs({a}), 2) * {b}",
    "{a} * 2 - 1",
)
# NumPy would add float16 columns in float16.
FOLDS = (
    "({a}.sum({axes}, dtype=wide, keepdims=True) % 7).astype(dtype)",
    "(({a} * {b}).sum({axes}, dtype=wide, keepdims=True) % 7).astype(dtype)",
    "{a}.max({axes}, keepdims=True, initial=-9)",
    "{a}.max({axes}, keepdims=True)",
    "({a} - {b}).min({axes}, keepdims=True)",
    "({a} > {b}).any({axes}, keepdims=True).astype(dtype)",
    "np.where({a} > 0, 1, -1).astype(dtype).prod({axes}, dtype=dtype, keepdims=True)",
)


class RowProgram:
    """`function(x, y, weights, scales)` reduces `axes` of x and y, and may write to both."""

    def __init__(self, seed, shape, axes, dtype="float32", statements=7, one_pass=False):
        rng = self.rng = random.Random(seed)
        self.seed, self.shape, self.axes, self.dtype = seed, shape, axes, np.dtype(dtype)
        folds = FOLDS if 0 not in shape else [f for f in FOLDS if "True)" not in f[-5:]]
        full, shared, totals, lines = ["x", "y"], ["weights", "scales"], [], []

        def recent(names):
            return rng.choice(names[-2:] if rng.random() < 0.6 else names)

        for i in range(statements):
            name, a = f"v{i}", recent(full)
            b = recent(shared + full if one_pass or rng.random() < 0.4 else shared + totals)
            choice = 0 if i == 1 else rng.random()
            if choice < 0.35:
                lines.append(f"{name} = {rng.choice(folds).format(a=a, b=b, axes=axes)}")
                totals.append(name)
            elif choice < 0.45 and totals:
                a, b = recent(totals), rng.choice([*totals, "scales"])
                lines.append(f"{name} = {rng.choice(MAPS).format(a=a, b=b)}")
                totals.append(name)
            elif choice < 0.6:
                lines.append(f"{rng.choice(full)}[...] = {rng.choice(MAPS).format(a=a, b=b)}")
            else:
                a = f"np.flip({a})" if rng.random() < 0.1 else a
                lines.append(f"{name} = {rng.choice(MAPS).format(a=a, b=b)}")
                full.append(name)
        made = full[2:] + totals
        results = sorted({totals[-1], *full[2:][-1:], *rng.sample(made, 1)})
        body = "".join(f"    {line}\n" for line in [*lines, f"return [{', '.join(results)}]"])
        self.source = f"def function(x, y, weights, scales):\n{body}"
        wide = np.promote_types(self.dtype, "float32") if self.dtype.kind == "f" else self.dtype
        scope = {"np": np, "dtype": self.dtype, "wide": wide}
        exec(self.source, scope)
        self.function = scope["function"]
        layouts = [rng.choice(WRITABLE_LAYOUTS[:5]) if rng.random() < 0.4 else "contiguous"] * 2
        if rng.random() < 0.15:
            layouts[1] = rng.choice(WRITABLE_LAYOUTS)
        self.layouts = [*layouts, "contiguous", "contiguous"]
        self.is_aliased = rng.random() < 0.15

    def place(self, device):
        """Fresh arguments. Some rows of floats hold NaN or an infinity."""
        reduced = [axis in self.axes for axis in range(len(self.shape))]
        along = tuple(n if r else 1 for n, r in zip(self.shape, reduced, strict=True))
        across = tuple(1 if r else n for n, r in zip(self.shape, reduced, strict=True))
        shapes = [self.shape, self.shape, along, across]
        values = [whole_numbers(s, self.dtype, self.seed + i) for i, s in enumerate(shapes)]
        if self.dtype.kind == "f" and values[0].size and values[3].size > 3:
            places = np.random.default_rng(self.seed).integers(values[0].size, size=3)
            values[0].flat[places] = [np.nan, np.inf, -np.inf]
        placed = [Placed(v, device, layout) for v, layout in zip(values, self.layouts, strict=True)]
        if self.is_aliased:
            placed[1] = placed[0]
        return placed
