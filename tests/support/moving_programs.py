"""Seeded random programs that mostly move data: rolls, pads, joins, gathers, slices and copies."""

from .programs import RandomProgram, Rejected

PAD_MODES = ("'constant'", "constant_values=2", "'edge'", "'wrap'", "'reflect'")


class MovingProgram(RandomProgram):
    """Most values keep one shape, so that later maps can read them. A `live` one reads a value."""

    def __init__(self, seed, statements, extents, live=False):
        self._kept_shape = extents
        super().__init__(seed, statements, extents)
        if live:
            head, body = self.source.rsplit(":\n", 1)
            self.source = f"{head}:\n    bool(np.any(a0))\n{body}"

    def _shape(self):
        self._extents = list(self._kept_shape)
        return self._kept_shape

    def _try_statement(self):
        draw = self._random.choices(
            [self._move, self._stencil, self._map, self._update, self._patch, self._layer],
            [8, 3, 6, 3, 3, 1],
        )[0]
        self._attempt(self._reduction if self._random.random() < 0.03 else draw)

    def _matrix(self):
        name = self._pick()
        if self._value(name).ndim != 2:
            raise Rejected
        return name, self._value(name).shape

    def _shift(self, extent):
        return self._random.choice([0, 1, 1, -1, -1, 2, extent // 2, extent, -extent - 3])

    def _moved(self):
        """An expression with the shape of a recent matrix."""
        (a, (n, m)), (b, _) = self._matrix(), self._matrix()
        choice, axis = self._random.choice, self._random.randrange(2)
        i, j = choice([0, 1, n // 3, n]), choice([0, 1, m // 2, m])
        top, left = choice([0, 1, 2]), choice([0, 1, 3])
        return choice(
            [
                f"np.roll({a}, {self._shift((n, m)[axis])}, {axis})",
                f"np.roll({a}, {self._shift((n, m)[axis])}, {axis})",
                f"np.roll({a}, ({self._shift(n)}, {self._shift(m)}), (0, 1))",
                f"np.roll({a}, {self._shift(m)})",
                f"np.roll({a}[::-1], 1, 1)[:, ::-1]",
                f"np.pad({a}, ((1, 1), (2, 1)), {choice(PAD_MODES)})"
                f"[{top}:{top + n}, {left}:{left + m}]",
                f"np.concatenate([{a}[{i}:], {b}[:{i}]])",
                f"np.concatenate([{a}[:, :{j}], {b}[:, {j}:][:, ::-1]], axis=1)",
                f"np.broadcast_to(np.roll({a}[:1], 2, 1), {(n, m)})",
                f"np.stack([{a}, {b}], axis={choice([0, 1, 2])})",
                f"{a}[np.arange({n}) * 7 % {2 * n} - {n}]",
                f"np.take({a}, np.arange({m}, dtype='int32') * 3 % {m}, axis=1)",
                f"{a}[0][({b} > 0) * {m - 1} - 1]",
                f"{a}.copy()",
            ]
        )

    def _move(self):
        self._assign(self._moved())

    def _stencil(self):
        a, _ = self._matrix()
        self._assign(
            self._random.choice(
                [
                    f"{self._moved()} - {self._moved()} + {a}",
                    f"np.diff({a} * 2 + 1, axis={self._random.randrange(2)})",
                    f"np.pad(np.diff(abs({a}), 2, axis=0)[:, 1:-1], 1)",
                ]
            )
        )

    def _patch(self):
        a, _ = self._matrix()
        b, _ = self._matrix()
        part = self._random.choice(["...", "...", "1:-1, 1:-1", "2:", ":, :3", ":, -1", "::-1"])
        value = self._random.choice([self._moved(), f"({self._moved()} - {a})", b])
        self._write(
            f"{a}[{part}]",
            self._random.choice(["{0}[...] = {1}", "{0} += {1}"]),
            f"{value}[{part}]",
            b,
        )

    def _layer(self):
        (a, (_, m)), (b, _) = self._matrix(), self._matrix()
        product = f"{a}[:, :3] @ {b}[:3, :{m}]"
        if "b" in (self._value(a).dtype.kind, self._value(b).dtype.kind):
            raise Rejected
        self._require_exact_sum(f"abs({a}[:, :3] * 1.0) @ abs({b}[:3, :{m}] * 1.0)")
        if self._random.random() < 0.3:
            self._write(self._pick(), self._random.choice(["{0} += {1}", "{0} -= {1}"]), product, b)
        else:
            self._assign(product + self._random.choice(["", " * 0.5", f" + {b}", f" - {b}[0]"]))
