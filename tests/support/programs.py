"""Seeded random NumPy programs, as source text, whose results are exact on every device.

Each statement is tried with NumPy on every set of inputs as it is drawn, and kept only if its
values are small multiples of 1/16. No order of summation and no FMA can then change a bit.
"""

import collections
import random
import re

import numpy as np

CALLS = 3
LARGEST = 1024
DTYPES = ("float32",) * 6 + ("float64", "float16", "int32", "int32", "int64", "int8", "uint8")
CASTS = ("float32", "float32", "float64", "float16", "int32", "int64", "int16", "bool")
UNARY = (
    *("-{}", "abs({})", "np.square({})", "np.sign({})", "np.floor({})", "np.maximum({}, 0)"),
    *("np.clip({}, -2, 3)", "{}.copy()", "np.zeros_like({})", "np.ones_like({})", "np.tril({})"),
    *("{} * 0.5", "{} * rate", "{} - (1 - rate)", "{} + count", "{} + 1", "3 - {}", "{} > 0"),
)
BINARY = (
    *("{} + {}", "{} + {}", "{} - {}", "{} * {}", "{} < {}", "{} == {}"),
    *("np.maximum({}, {})", "np.minimum({}, {})"),
)
INTEGER = ("{0} ** 2", "{0} ** 3", "{0} // {1}", "{0} % {1}", "{0} ^ {1}")
UPDATES = (
    *("{0} += {1}", "{0} -= {1}", "{0} *= {1}", "{0}[...] = {1}", "{0}[...] = {1}", "{0} *= rate"),
    *("{0}[...] = 2", "{0}[{0} > 1] = 0", "np.add({1}, {2}, out={0})", "np.negative({1}, out={0})"),
    "np.maximum({0}, 0, out={0})",
)
SLICES = (":", ":", "::-1", "::-1", "1:", ":-1", "::2", "1::2", ":1", "0", "-1", "None")


class Rejected(Exception):
    pass


class RandomProgram:
    """`source` defines `arguments(*storages)`, which cuts views, and `program`, which takes them.

    `program` also takes the scalars `rate` and `count`, and closes over `closed`.
    """

    def __init__(self, seed, statements=20, extents=(1, 2, 3, 4, 5, 8, 17)):
        self._random = random.Random(seed)
        self._seed = seed
        self._extents = self._random.choices(extents, k=2)
        self._dtypes = self._random.choices(DTYPES, k=self._random.randint(1, 3))
        self.closed = self._values(self._shape(), "float32", 99)
        views = [self._argument() for _ in range(self._random.randint(2, 4))]
        storages = ", ".join(f"s{i}" for i in range(len(self._dtypes)))
        header = f"def arguments({storages}):\n    return [{', '.join(views)}]\n"

        self._names = [f"a{i}" for i in range(len(views))]
        signature = ", ".join([*self._names, "rate", "count"])
        self._scopes = [self._scope(header, call) for call in range(CALLS)]
        self._names.append("closed")
        # Whether a reshape copies depends on a layout that NumPy may choose differently.
        self._unwritable = ["closed"]
        self._lines = []
        while len(self._lines) < statements:
            self._try_statement()
        # Most values that nothing reads, so that little is dead, and a few others.
        mentions = collections.Counter(re.findall(r"v\d+", " ".join(self._lines)))
        unread = [name for name in self._names if mentions[name] == 1]
        results = [name for name in unread if self._random.random() < 0.8]
        results += self._random.choices(self._names, k=self._random.randrange(3))
        body = "".join(f"    {line}\n" for line in [*self._lines, f"return [{', '.join(results)}]"])
        self.source = f"{header}\ndef program({signature}):\n{body}"

    def storages(self, call):
        size = 2 * max(self._extents) ** 2 * 2 + 8
        return [self._values(size, dtype, 10 * call + i) for i, dtype in enumerate(self._dtypes)]

    @staticmethod
    def scalars(call):
        return (0.5, -2.0, 1.5)[call], np.int8(call - 1)

    def define(self, closed):
        """`arguments` and `program`."""
        scope = {"np": np, "closed": closed}
        exec(self.source, scope)
        return scope["arguments"], scope["program"]

    def _values(self, shape, dtype, salt):
        low = 0 if dtype == "uint8" else -3
        return np.random.default_rng([self._seed, salt]).integers(low, 4, shape).astype(dtype)

    def _shape(self):
        n, m = self._extents
        return self._random.choice([(n, m), (n, m), (m, n), (m, m), (m,), (n, 1), (2, n, m)])

    def _argument(self):
        shape, start = self._shape(), self._random.choice([0, 0, 1, 4, 7])
        step = self._random.choice([1, 1, 1, 2])
        stop = start + step * int(np.prod(shape))
        flat = f"s{self._random.randrange(len(self._dtypes))}[{start}:{stop}:{step}]"
        return self._random.choice(
            [f"{flat}.reshape({shape})"] * 3
            + [f"{flat}.reshape({shape[::-1]}).T", f"{flat}.reshape({shape})[::-1]"]
        )

    def _scope(self, header, call):
        storages = self.storages(call)
        scope = {"np": np, "closed": self.closed, "storages": storages}
        exec(header, scope)
        scope["rate"], scope["count"] = self.scalars(call)
        return scope | dict(zip(self._names, scope["arguments"](*storages), strict=True))

    def _pick(self):
        """Mostly a recent value, which makes chains."""
        return self._random.choice(self._names[-self._random.choice([1, 2, 4, 99]) :])

    def _value(self, expression):
        return eval(expression, self._scopes[0])

    def _view(self, name):
        if self._value(name).ndim == 0:
            raise Rejected
        index = ", ".join(self._random.choices(SLICES, k=self._value(name).ndim))
        return self._random.choice(
            [f"{name}[{index}]"] * 3 + [f"{name}.T", f"{name}[::-1]", f"{name}[..., ::-1]"]
        )

    def _operand(self):
        return self._view(self._pick()) if self._random.random() < 0.2 else self._pick()

    def _try_statement(self):
        draw = self._random.choices(
            [self._map, self._update, self._rearrangement, self._reduction, self._product],
            [10, 6, 3, 2, 3],
        )[0]
        self._attempt(draw)

    def _attempt(self, draw):
        try:
            with np.errstate(all="ignore"):
                draw()
        except (Rejected, ValueError, TypeError, IndexError, OverflowError):
            return

    def _assign(self, expression):
        values = [eval(expression, scope) for scope in self._scopes]
        require_exact(values)
        name = f"v{len(self._lines)}"
        for scope, value in zip(self._scopes, values, strict=True):
            scope[name] = value
        self._names.append(name)
        self._lines.append(f"{name} = {expression}")

    def _map(self):
        a, b, c = self._operand(), self._operand(), self._operand()
        forms = self._random.choice([UNARY, UNARY, BINARY, BINARY, BINARY, INTEGER, "other"])
        if forms is INTEGER and any(self._value(x).dtype.kind not in "iu" for x in (a, b)):
            raise Rejected
        if forms == "other":
            cast = f"({{}}).astype('{self._random.choice(CASTS)}')"
            forms = (cast, cast, "np.where({} > 0, {}, {})")
        self._assign(self._random.choice(forms).format(a, b, c))

    def _rearrangement(self):
        a, b = self._pick(), self._operand()
        shape = self._value(a).shape
        reshapes = [f"{a}.reshape(-1)", f"{a}.reshape({shape[::-1]})", f"{a}.T.reshape({shape})"]
        others = [f"np.concatenate([{a}, {b}])", f"np.stack([{a}, {b}], axis=-1)"]
        others += [f"np.roll({a}, 1, axis=0)", f"np.take({a}, [-1, 0], axis=0)"]
        others += [f"np.broadcast_to({a}, {(2, *shape)})", *(self._view(a) for _ in range(6))]
        expression = self._random.choice(reshapes + others)
        if not shape:
            raise Rejected
        self._assign(expression)
        if expression in reshapes:
            self._unwritable += [a, self._names[-1]]

    def _reduction(self):
        a = self._operand()
        name = self._random.choice(["sum"] * 4 + ["max", "min", "argmax", "any", "cumsum"])
        axis = self._random.choice([None, 0, -1])
        keep = "" if name == "cumsum" else f", keepdims={self._random.random() < 0.5}"
        if self._value(a).ndim == 0:
            raise Rejected
        if "sum" in name:
            self._require_exact_sum(f"np.sum(abs({a} * 1.0), axis={axis})")
        self._assign(f"np.{name}({a}, axis={axis}{keep})")

    def _product(self):
        a, b, bias = self._operand(), self._operand(), self._operand()
        b = self._random.choice([b, f"{b}.T"])
        if "b" in (self._value(a).dtype.kind, self._value(b).dtype.kind):
            raise Rejected
        self._require_exact_sum(f"abs({a} * 1.0) @ abs({b} * 1.0)")
        self._assign(f"{a} @ {b}")
        if self._random.random() < 0.6:
            self._assign(f"{self._names[-1]} + {bias}{self._random.choice(['', '[0]'])}")
        if self._random.random() < 0.6:
            self._assign(f"np.maximum({self._names[-1]}, 0)")

    def _require_exact_sum(self, magnitudes):
        for scope in self._scopes:
            total = eval(magnitudes, scope)
            if np.max(total) > (8 if total.dtype == np.float16 else 32 * LARGEST):
                raise Rejected

    def _update(self):
        target = self._operand() if self._random.random() < 0.7 else self._view(self._pick())
        form = self._random.choice(UPDATES)
        self._write(target, form, self._operand(), self._operand())

    def _write(self, target, form, a, b):
        written = self._value(target)
        if written.ndim == 0 or written.size == 0 or not written.flags.writeable:
            raise Rejected
        if any(np.may_share_memory(written, self._value(name)) for name in self._unwritable):
            raise Rejected
        # Assignment would cast out of range, where the rules differ.
        if not np.can_cast(self._value(a).dtype, written.dtype, "same_kind"):
            raise Rejected
        targets = [eval(target, scope) for scope in self._scopes]
        before = [x.copy() for x in targets]
        try:
            for scope, array in zip(self._scopes, targets, strict=True):
                scope["target"] = array
                exec(form.format("target", a, b), scope)
            require_exact(targets)
        except Exception:
            for array, values in zip(targets, before, strict=True):
                array[...] = values
            raise
        self._lines.append(f"target = {target}; {form.format('target', a, b)}")


def require_exact(values):
    for value in values:
        wide = np.asarray(value, np.float64)
        if not 0 < wide.size <= 1 << 16 or wide.ndim > 4:
            raise Rejected
        if not (np.abs(wide) <= LARGEST).all() or (wide * 16 % 1).any():
            raise Rejected
