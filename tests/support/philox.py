"""The random streams as docs/random.md defines them, in NumPy and Python's integers."""

import bisect
import decimal
import functools
import itertools
import math

import numpy as np

WORD = 0xFFFFFFFF


def philox(counter, key):
    """Philox4x32-10. Each of the counter's four words may be an array."""
    a, b, c, d = (np.asarray(word, np.uint64) for word in counter)
    for turn in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a = (second >> 32) ^ b ^ ((key[0] + turn * 0x9E3779B9) & WORD)
        c = (first >> 32) ^ d ^ ((key[1] + turn * 0xBB67AE85) & WORD)
        b, d = second & WORD, first & WORD
    return np.stack([a, b, c, d], axis=-1)


def fraction(words, dtype):
    if dtype == np.float64:
        return ((words[0] << 21) + (words[1] >> 11)) * 2.0**-53
    bits = np.finfo(dtype).nmant + 1
    return (words[0] >> (32 - bits)) * 2.0**-bits


@functools.cache
def table_entry(j):
    """T(j), from decimal arithmetic, which no platform's log2 has a part in."""
    return round((1 + decimal.Decimal(j) / 4096).ln() / decimal.Decimal(2).ln() * 2**32)


def integer_log2(x):
    e = x.bit_length() - 1
    j, f = divmod((x << 52 >> e) - 2**52, 2**40)
    low, high = table_entry(j), table_entry(j + 1)
    return (e << 56) + (low << 24) + ((high - low) * f >> 16)


class Stream:
    def __init__(self, seed):
        self.seed = [(seed >> shift) & WORD for shift in (0, 32, 64, 96)]
        self.position = 0

    def words(self, size, each):
        """`each` arrays of shape `size`: every element's first word, its second, and so on."""
        shape = np.empty(size, "V0").shape
        count = math.prod(shape) * each
        blocks = self.position + np.arange(-(-count // 4), dtype=np.uint64)
        self.position += len(blocks)
        stream = philox([blocks & WORD, blocks >> 32, *self.seed[2:]], self.seed[:2])
        return np.moveaxis(stream.ravel()[:count].reshape(*shape, each), -1, 0)

    def random(self, size, dtype="float32"):
        dtype = np.dtype(dtype)
        return fraction(self.words(size, 2 if dtype == np.float64 else 1), dtype).astype(dtype)

    def standard_normal(self, size, dtype="float32"):
        """In float64, but for the rounding of the logarithm's argument."""
        if np.dtype(dtype) == np.float64:
            words = self.words(size, 4)
            tail, turns = words[0] + (words[1] + 0.5) * 2.0**-32, fraction(words[2:], np.float64)
        else:
            words = self.words(size, 2)
            tail, turns = words[0].astype(np.float32) + 0.5, fraction(words[1:], np.float32)
        return np.sqrt(-2 * np.log(np.float64(tail) * 2.0**-32)) * np.cos(2 * np.pi * turns)

    def integers(self, low, high, size, dtype="int64"):
        each = 2 if high - low <= 2**32 else 4
        number = 0
        for word in self.words(size, each):
            number = (number << 32) + word.astype(object)
        return np.asarray(low + ((number * (high - low)) >> (32 * each))).astype(dtype)

    def bernoulli(self, p, size):
        return self.words(size, 1)[0] < np.floor(np.float64(p) * 2.0**32)

    def standard_exponential(self, size, dtype="float32"):
        """In float64."""
        return -np.log1p(-np.float64(self.random(size, np.promote_types(dtype, "float32"))))

    def keys(self, count):
        return self.integers(0, 2**64, count, "uint64")

    def permutation(self, n):
        return np.argsort(self.keys(n), kind="stable")

    def choice(self, n, k, replace=True, p=None):
        if k == 0:
            return np.zeros(0, np.int64)
        if p is None and replace:
            return self.integers(0, n, k)
        if p is None and n < 8 * k:
            return self.permutation(n)[:k]
        if p is None:
            return np.array(list(dict.fromkeys(self.integers(0, n, 2 * k + 64)))[:k])
        w = [max(int(float(x) * 2**62), int(x > 0)) for x in p]
        if replace:
            sums = list(itertools.accumulate(w))
            return np.array([bisect.bisect(sums, int(r) * sums[-1] >> 64) for r in self.keys(k)])
        waits = [(62 << 56) - integer_log2(int(r)) for r in self.integers(1, 2**62, n)]
        possible = [i for i in range(n) if w[i]]
        return np.array(
            sorted(possible, key=lambda i: integer_log2(waits[i]) - integer_log2(w[i]))[:k]
        )
