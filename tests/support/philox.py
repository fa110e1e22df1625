"""The random streams as docs/random.md defines them, in NumPy and Python's integers."""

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
