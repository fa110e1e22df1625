"""Random elementwise programs, for comparing generated machine code with the interpreter.

`python fused_maps.py FIRST LAST` prints a digest of the results of each seed in that range.
"""

import hashlib
import random
import sys

import numpy as np

import numkern as nk

BITWISE = [np.bitwise_and, np.bitwise_or, np.bitwise_xor]
COMPARISONS = [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]
SHARED = [np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.negative, np.square]
# The last of each kind is never generated, and so ends a pass.
FUNCTIONS = {
    "b": [*BITWISE, np.logical_not, np.equal],
    "i": [*SHARED, *BITWISE, *COMPARISONS, np.invert, np.left_shift, np.right_shift, np.abs],
    "f": [
        *SHARED * 3,
        *COMPARISONS,
        *(np.divide, np.reciprocal, np.sqrt, np.abs, np.floor, np.ceil, np.rint, np.trunc),
        *(np.isnan, np.isinf, np.isfinite, np.sign, np.tanh),
    ],
}
FUNCTIONS["u"] = FUNCTIONS["i"]
# Which of two NaNs goes through is up to the compiler, so only an argument's sign is looked at.
SIGN_READERS = [np.signbit, np.copysign]
DTYPE_SETS = [
    ["float32", "float32", "bool"],
    ["float64", "float64", "bool"],
    ["float32", "int32", "uint32", "bool"],
    ["float64", "int64", "uint64", "bool"],
    ["float32", "float64", "int32", "int64", "int8", "bool"],
    ["float32", "float64", "bool"],
    ["float64", "float32", "int32", "uint32", "uint64", "int64", "uint8", "bool"],
]


def sample(rng, shape, dtype):
    if dtype == "bool":
        # Any byte that is not zero is true.
        return (rng.integers(0, 2, shape) * rng.integers(1, 256, shape)).astype("uint8").view(bool)
    if np.dtype(dtype).kind == "f":
        usual = (rng.normal(size=shape) * 3).astype(dtype)
        rare = [0.0, -0.0, 0.5, -2.5, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal]
        rare += [2.0**31, -(2.0**31), 2.0**63, -1e30]
    else:
        usual = rng.integers(-5, 70, shape).astype(dtype)
        rare = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 2 + 1, 31, 32, 64]
    return np.where(rng.random(shape) < 0.1, rng.choice(np.array(rare, dtype), shape), usual)


def arguments_for(seed):
    choices, rng = random.Random(seed), np.random.default_rng(seed)
    rows = choices.choice([1, 1, 3, 9])
    columns = choices.choice([choices.randint(1, 150), choices.randint(41, 700), 64, 1024])
    layouts = [
        *[lambda dtype: sample(rng, (rows, columns), dtype)] * 3,
        lambda dtype: sample(rng, (rows, columns + 3), dtype)[:, 1:-2],
        lambda dtype: sample(rng, (rows, 1), dtype),
        lambda dtype: sample(rng, (columns,), dtype),
        lambda dtype: sample(rng, (columns, rows), dtype).T,
    ][: choices.choice([3, 6, 6, 7])]
    dtypes = choices.choice(DTYPE_SETS)
    return [layouts[0](dtypes[0]), *(choices.choice(layouts)(dtype) for dtype in dtypes * 2)]


def program(seed, *arguments):
    choices = random.Random(seed)
    values = list(arguments)
    # Values that are read long after they are made outnumber the registers.
    reach = choices.choice([3, 8, 1000])
    for _ in range(choices.choice([2, 5, 12, 40, 110])):
        x = choices.choice(values[-reach:])
        y = choices.choice([value for value in values if value.dtype == x.dtype])
        if x.dtype != bool and choices.random() < 0.25:
            y = choices.randint(1, 40)
        kind = choices.random()
        if kind < 0.12:
            values.append(np.where(choices.choice([v for v in values if v.dtype == bool]), x, y))
        elif kind < 0.3:
            values.append(x.astype(choices.choice(arguments).dtype))
        elif kind < 0.33 and x.dtype == arguments[0].dtype:
            function = choices.choice(SIGN_READERS)
            values.append(function(*(x, arguments[0])[-function.nin :]))
        else:
            function = choices.choice(FUNCTIONS[x.dtype.kind])
            values.append(function(*(x, y)[: function.nin]))
    made = values[len(arguments) :]
    results = []
    for dtype in dict.fromkeys(value.dtype for value in made[::-1]):
        total, *others = (value for value in made[::-1] if value.dtype == dtype)
        for other in others if reach > 8 else others[:1]:
            # A NaN or an infinity would hide the others' mistakes.
            total = (
                total + np.where(np.isfinite(other), other, 0)
                if dtype.kind == "f"
                else total ^ other
            )
        results.append(total)
    if seed % 5 == 0:
        arguments[0][...] = results[0]
    return results[: choices.choice([1, 1, 4])], results[-1].sum(axis=-1)


def digest(seed):
    arguments = arguments_for(seed)
    results, sums = nk.trace(lambda *given: program(seed, *given), *arguments)(*arguments)
    found = hashlib.sha1()
    for result in (*results, sums, arguments[0]):
        is_float = result.dtype.kind == "f"
        found.update((np.where(np.isnan(result), np.nan, result) if is_float else result).tobytes())
    return found.hexdigest()


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, digest(seed))
