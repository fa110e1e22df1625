"""The functions and arguments of the graphs that release 0.1 saved. Never change them."""

import numpy as np
from support.saved import ARGUMENTS, model, ramp

import numkern as nk
from numkern import nn

UNARY = """abs negative sign square reciprocal sqrt exp expm1 log log1p log2 log10 erf sin cos tan
    asin acos atan sinh cosh tanh sigmoid gelu floor ceil round trunc isnan isinf isfinite
    logical_not""".split()  # noqa: SIM905
BINARY = """add subtract multiply divide floor_divide remainder pow atan2 hypot maximum minimum
    equal not_equal less less_equal greater greater_equal logical_and logical_or
    logical_xor""".split()  # noqa: SIM905
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
DTYPES = [np.dtype(code).name for code in "?BHIQbhiqefd"]
FILTERS = ramp(4, 1, 2, 3)


def elementwise(x, y, i, j):
    return [
        *(getattr(nk, name)(x) for name in UNARY),
        *(getattr(nk, name)(x, y) for name in BINARY),
        *(getattr(nk, name)(i, j) for name in BITWISE),
        nk.gelu(x, approximate="tanh"),
        nk.bitwise_invert(i),
    ]


def dtypes(*arrays):
    return [x + x for x in arrays], [arrays[1].astype(name) for name in DTYPES]


def axes(x, total):
    reduced = [f(x, axis=1) for f in (nk.sum, nk.prod, nk.max, nk.min, nk.argmax, nk.argmin)]
    nk.softmax(x, axis=0, alpha=2, beta=0.5, out=total)
    return reduced, nk.log_softmax(x), nk.cumulative_sum(x[::-1], axis=1), nk.tril(x)


def products(x, w, labels):
    nk.blas.gemm(x, x, alpha=0.5, beta=2, trans_a=True, out=w)
    layers = [
        nn.linear(x, w, w[0], activation=activation, precision=precision)
        for activation, precision in [(None, "tf32"), ("relu", "split"), ("sigmoid", "full")]
    ]
    return layers, nn.cross_entropy(x, labels)


def images(x, dw):
    window = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "groups": 2}
    y = nn.conv2d(x, FILTERS, dw[:, 0, 0, 0], activation="sigmoid", precision="split", **window)
    dx = nn.conv2d_backward_data(y, FILTERS, x.shape, precision="tf32", **window)
    nn.conv2d_backward_filter(y, x, dw.shape, alpha=0.5, beta=2, out=dw, **window)
    pool = {"kernel_size": (3, 2), "stride": (2, 1), "padding": (1, 0)}
    means = [nn.avg_pool2d(x, count_include_pad=counts, **pool) for counts in (True, False)]
    gradients = (
        nn.max_pool2d_backward(means[0], x, **pool),
        nn.avg_pool2d_backward(means[0], x.shape, **pool),
    )
    return y, dx, means, gradients


def draws(p):
    rng = nk.random.default_rng(2**100 + 3)
    return rng.integers(100, size=5, dtype="int32") + 0 * p, rng.bernoulli(p), rng.normal(p)


def scalars(state, rate, step, scale, mode):
    state["x"] = state["x"] * ((rate + 1) * (rate - 2) / rate**3) + step
    quantized = nk.quantize(state["x"], scale=scale, zero_point=0).values
    return {1: [quantized * (2 if step > 0 else 3), None], "mode": (mode, np.inf, np.float16(2))}


X = np.float32([0.125, 0.3, 0.5, 0.7, 0.9])
Y = np.float32([0.75, 0.3, 0.1875, 2.5, -2])
# By file name, whose suffix gives the form.
CASES = {
    "model.nkgraph": (model, ARGUMENTS),
    "elementwise.nkgraph": (elementwise, (X, Y, np.int32([5, -3, 12]), np.int32([6, 9, -1]))),
    "dtypes.json": (dtypes, tuple(np.array([0, 1, 100]).astype(name) for name in DTYPES)),
    "axes.json": (axes, (ramp(3, 4), ramp(4, 3).T.copy())),
    "products.pickle": (products, (ramp(3, 4), ramp(4, 4), np.int32([3, 0, 1]))),
    "images.nkgraph": (nk.compile(images, freeze=True), (ramp(2, 2, 5, 6), ramp(4, 1, 2, 3))),
    "draws.json": (draws, (X,)),
    "scalars.pickle": (scalars, ({"x": X}, 0.5, np.float32(3), np.float32(0.25)[...], "a")),
}


def outcome(function, arguments, place=np.copy):
    """The leaves of a call's results and then of its arguments, whose arrays `place` copies."""

    def placed(x):
        if isinstance(x, dict):
            return {key: placed(item) for key, item in x.items()}
        return place(x) if isinstance(x, np.ndarray) else x

    def leaves(x):
        if isinstance(x, dict):
            return leaves(list(x.items()))
        if isinstance(x, list | tuple):
            return [leaf for item in x for leaf in leaves(item)]
        return [x.numpy() if isinstance(x, nk.Array) else np.asarray("None" if x is None else x)]

    arguments = [placed(x) for x in arguments]
    return leaves([function(*arguments), arguments])
