"""A call of each of NumPy's names, and the reasons for those that do not work."""

import re

import numpy as np
from numpy.testing.overrides import get_overridable_numpy_array_functions

from .data import uniform, whole_numbers

# Few shapes and dtypes, so that a GPU compiles few kernels.
OPERANDS = {
    "a": uniform(0.1, 0.9, (4, 4)),
    "b": uniform(1.1, 2.9, (4, 4), seed=1),
    "m": np.float32([[4, 1, 0, 1], [1, 5, 1, 0], [0, 1, 7, 2], [1, 0, 2, 9]]),
    "g": np.where(np.eye(4, dtype=bool), np.float32(np.nan), uniform(0, 1, (4, 4), seed=2)),
    "t": whole_numbers((2, 2, 4)),
    "v": np.float32([2, -1, 3, 1]),
    "r": np.float32([0, 1, 2, 4]),
    "s": np.array(2, np.float32),
    "i": np.arange(1, 17, dtype=np.int32).reshape(4, 4),
    "j": np.abs(whole_numbers((4, 4), "int32")),
    "k": np.array([2, 0, 3, 0]),
    "c": whole_numbers((4, 4), seed=5) > 0,
    "y": np.uint8([1, 130, 7, 255]),
    "z": (uniform(-1, 1, (4, 4)) + 1j * uniform(-1, 1, (4, 4), seed=3)).astype(np.complex64),
}

# Each call is for the first name in it. Elementwise ufuncs need none.
_FUNCTIONS = """
np.all(c); np.allclose(a, b); np.amax(a); np.amin(a); np.angle(z); np.any(c); np.append(v, r)
np.apply_along_axis(lambda row: row - row[0], 0, a); np.apply_over_axes(np.sum, a, (0, 1))
np.argmax(a); np.argmin(a); np.argpartition(v, 1)[1]; np.argsort(v); np.argwhere(c)
np.around(b); np.array_equal(a, b); np.array_equiv(a, v); np.array_split(v, 3)
np.astype(a, np.int32); np.atleast_1d(s); np.atleast_2d(v); np.atleast_3d(a); np.average(a)
np.bincount(k); np.block([[a, b], [b, a]]); np.broadcast_arrays(a, v); np.broadcast_to(v, (2, 4))
np.can_cast(i, float); np.choose(k, a); np.clip(a, 0.3, 0.6); np.column_stack([v, r])
np.common_type(a, i); np.compress(c[0], v); np.concatenate([v, r]); np.convolve(v, r, "valid")
np.copy(a); np.copyto(a, b), a; np.corrcoef(a); np.correlate(v, r); np.count_nonzero(c); np.cov(a)
np.cross(v[:3], r[:3]); np.cumprod(v); np.cumsum(v); np.cumulative_prod(v); np.cumulative_sum(v)
np.delete(v, 1); np.diag(v); np.diag_indices_from(a); np.diagflat(v); np.diagonal(a); np.diff(v)
np.digitize(v, r); np.dot(a, b); np.dsplit(t, 2); np.dstack([v, r]); np.ediff1d(v)
np.einsum("ij,jk,ki", a, b, m); np.einsum_path("ij,jk,k", a, b, v); np.empty_like(a)[:0]
np.expand_dims(v, 0); np.extract(c, a); np.fill_diagonal(a, v), a; np.fix(b); np.flatnonzero(c)
np.flip(a); np.fliplr(a); np.flipud(a); np.full_like(a, 2); np.geomspace(s, 16, 4); np.gradient(v)
np.histogram(v, r); np.histogram2d(v, r, [r, r]); np.histogram_bin_edges(v, 3)
np.histogramdd(a[:, :2], [r, r]); np.hsplit(a, 2); np.hstack([v, r]); np.i0(b); np.imag(z)
np.inner(v, r); np.insert(v, 1, 9); np.interp(v, r, v); np.intersect1d(v, r); np.isclose(a, b)
np.iscomplex(z); np.iscomplexobj(z); np.isin(v, r); np.isneginf(a); np.isposinf(a); np.isreal(z)
np.isrealobj(z); np.ix_(k, [1, 2]); np.kron(v, r); np.lexsort((v, r)); np.linspace(s, 5, 4)
np.logspace(s, 5, 4); np.matmul(a, b); np.matrix_transpose(a); np.matvec(a, v); np.max(a)
np.may_share_memory(a, a[1]); np.mean(a); np.median(a); np.meshgrid(v, r); np.min(a)
np.min_scalar_type(s); np.moveaxis(t, 0, 2); np.nan_to_num(g); np.nanargmax(g); np.nanargmin(g)
np.nancumprod(g[0]); np.nancumsum(g[0]); np.nanmax(g); np.nanmean(g); np.nanmedian(g); np.nanmin(g)
np.nanpercentile(g, 50); np.nanprod(g); np.nanquantile(g, 0.5); np.nanstd(g); np.nansum(g)
np.nanvar(g); np.ndim(a); np.nonzero(c); np.ones_like(a); np.outer(v, r); np.packbits(c)
np.pad(v, 1); np.partition(v, 1)[1]; np.percentile(a, 50); np.piecewise(a, [c], [np.sin, 2])
np.place(a, c, 1), a; np.poly(v); np.polyadd(v, r); np.polyder(v); np.polydiv(v, r[1:])
np.polyfit(r, v, 1); np.polyint(v); np.polymul(v, r[:2]); np.polysub(v, r); np.polyval(v, a)
np.prod(a); np.ptp(a); np.put(v, k, r), v; np.put_along_axis(v, k, r, 0), v; np.putmask(a, c, b), a
np.quantile(a, 0.5); np.ravel(a); np.ravel_multi_index((k, k), (4, 4)); np.real(z)
np.real_if_close(z); np.repeat(v, 2); np.reshape(a, 16); np.resize(v, 7); np.result_type(a, i)
np.roll(v, 1); np.rollaxis(t, 2); np.roots(v[:3]).prod(); np.rot90(a); np.round(b)
np.searchsorted(r, v); np.select([c], [a]); np.setdiff1d(v, r); np.setxor1d(v, r); np.shape(a)
np.shares_memory(a, a[1]); np.sinc(a); np.size(a); np.sort(v); np.sort_complex(z[0]); np.split(v, 2)
np.squeeze(a[:1]); np.stack([v, r]); np.std(a); np.sum(a); np.swapaxes(t, 0, 2); np.take(v, k)
np.take_along_axis(v, k, 0); np.tensordot(a, b, 1); np.tile(v, 2); np.trace(a); np.transpose(a)
np.trapezoid(v); np.tril(a); np.tril_indices_from(a); np.trim_zeros(r); np.triu(a)
np.triu_indices_from(a); np.union1d(v, r); np.unique(v); np.unique_all(v); np.unique_counts(v)
np.unique_inverse(v); np.unique_values(v).sum(); np.unpackbits(y); np.unravel_index(k, (2, 2))
np.unstack(a); np.unwrap(v); np.vander(v); np.var(a); np.vdot(v, r); np.vecdot(v, r)
np.vecmat(v, a); np.vsplit(a, 2); np.vstack([v, r]); np.where(c, a, b); np.zeros_like(a)
"""

_FOR_DATES = """
np.busday_count(k.astype("M8[D]"), "1971"); np.busday_offset(k.astype("M8[D]"), 1, "forward")
np.datetime_as_string(k.astype("M8[D]")); np.is_busday(k.astype("M8[D]"))
np.isnat(k.astype("M8[D]"))
"""

_WITH_LIKE = """
np.arange(4, like=a); np.array([v, r], like=a); np.asanyarray(a, like=a); np.asarray([1], like=a)
np.ascontiguousarray(a.T, like=a); np.asfortranarray(a, like=a); np.empty(4, like=a)[:0]
np.eye(4, like=a); np.frombuffer(bytes(16), like=a); np.fromfile(text_file(), sep=" ", like=a)
np.fromfunction(np.add, (4, 4), like=a); np.fromiter(range(4), int, like=a)
np.fromstring("1 2", sep=" ", like=a); np.full(4, s, like=a); np.genfromtxt(text_file(), like=a)
np.identity(4, like=a); np.loadtxt(text_file(), like=a); np.ones(4, like=a)
np.require(a, requirements="F", like=a); np.tri(4, like=a); np.zeros(4, like=a)
"""

_LINALG = """
np.linalg.cholesky(m); np.linalg.cond(m); np.linalg.cross(v[:3], r[:3]); np.linalg.det(m)
np.linalg.diagonal(a); np.linalg.eig(m)[0].prod(); np.linalg.eigh(m)[0]; np.linalg.eigvals(m).prod()
np.linalg.eigvalsh(m); np.linalg.inv(m); np.linalg.lstsq(m, v)[0]; np.linalg.matmul(a, b)
np.linalg.matrix_norm(a); np.linalg.matrix_power(m, 2); np.linalg.matrix_rank(m)
np.linalg.matrix_transpose(a); np.linalg.multi_dot([a, b, m]); np.linalg.norm(a)
np.linalg.outer(v, r); np.linalg.pinv(m); np.linalg.qr(m)[1] ** 2; np.linalg.slogdet(m)
np.linalg.solve(m, v); np.linalg.svd(m)[1]; np.linalg.svdvals(m); np.linalg.tensordot(a, b, axes=1)
np.linalg.tensorinv(m, 1); np.linalg.tensorsolve(m, v); np.linalg.trace(a); np.linalg.vecdot(v, r)
np.linalg.vector_norm(a)
"""

_FFT = """
np.fft.fft(z); np.fft.fft2(z); np.fft.fftn(z); np.fft.fftshift(a); np.fft.hfft(z[:, :3])
np.fft.ifft(z); np.fft.ifft2(z); np.fft.ifftn(z); np.fft.ifftshift(a); np.fft.ihfft(a)
np.fft.irfft(z[:, :3]); np.fft.irfft2(z[:, :3]); np.fft.irfftn(z[:, :3]); np.fft.rfft(a)
np.fft.rfft2(a); np.fft.rfftn(a)
"""

_MEMBERS = """
a.T; c.all(); c.any(); a.argmax(); a.argmin(); v.argpartition(1)[1]; v.argsort(); a.astype("i4")
a.base; i.byteswap(); k.choose(*a); a.clip(0.3, 0.6); v.compress(c[0]); z.conj(); z.conjugate()
a.copy(); a.ctypes; v.cumprod(); v.cumsum(); a.data; a.device == b.device; a.diagonal(); a.dot(b)
a.dtype; a.fill(2), a; a.flags.c_contiguous; a.flat[k]; a.flatten(); i.getfield("i2"); z.imag
a.itemsize; a.mT; a.max(); a.mean(); a.min(); a.nbytes; a.ndim; c.nonzero(); v.partition(1), v[1]
a.prod(); v.put(k, r), v; a.ravel(); z.real; v.repeat(2); a.reshape(16); a.resize(16); b.round()
r.searchsorted(v); i.setfield(1, "i2", 2), i; a.setflags(write=False); a.shape; a.size; v.sort(), v
a.squeeze(); a.std(); a.strides; a.sum(); t.swapaxes(0, 2); v.take(k); a.to_device(a.device)
a.trace(); a.transpose(); a.var(); a.view("i4")
"""

# A copy on the host is what these are for.
_OUTPUT = """
np.array2string(a); np.array_repr(a); np.array_str(a); np.save(file, a), read(file)
np.savetxt(file, a), file.getvalue(); np.savez(file, w=a), read(file)
np.savez_compressed(file, a), read(file)
a.dump(file), loads(file.getvalue()); loads(a.dumps()); a.item(1); a.tobytes()
a.tofile(text_file()), open_bytes(); a.tolist()
"""


def _by_name(text):
    calls = [call for line in text.strip().splitlines() for call in line.split("; ")]
    names = (re.search(r"\bnp\.[\w.]+|(?<=\b[a-z])\.\w+", call)[0] for call in calls)
    return {
        name.replace(".", "x.", name[0] == "."): call
        for name, call in zip(names, calls, strict=True)
    }


def _ufunc_call(ufunc):
    takes_floats = any(types.startswith("f") for types in ufunc.types)
    operands = ["b" if ufunc is np.arccosh else "a", "b"] if takes_floats else ["i", "j"]
    if ufunc is np.ldexp:
        operands[1] = "j"
    return f"np.{ufunc.__name__}({', '.join(operands[: ufunc.nin])})"


_UFUNCS = {f for f in vars(np).values() if isinstance(f, np.ufunc) and f.signature is None}

OUTPUT = _by_name(_OUTPUT)
GROUPS = {
    "Elementwise ufuncs": _by_name("\n".join(map(_ufunc_call, _UFUNCS - {np.isnat}))),
    "Other functions": _by_name(_FUNCTIONS),
    "`np.linalg`": _by_name(_LINALG),
    "`np.fft`": _by_name(_FFT),
    "Members of an array": _by_name(_MEMBERS),
    "Text, files and Python's numbers": OUTPUT,
    "Dates": _by_name(_FOR_DATES),
}
COUNTED = {name: call for group in GROUPS.values() for name, call in group.items()}
WITH_LIKE = _by_name(_WITH_LIKE)
CALLS = COUNTED | WITH_LIKE

_ALL = ("cpu", "cuda", "wgpu")
# The names, the devices, and why.
LACKING = [
    (" ".join(GROUPS["Dates"]), _ALL, "An `nk.Array` holds no dates."),
    ("x.base", _ALL, "A view shares its memory's ownership, and does not know its parent."),
    ("x.ctypes x.data", _ALL, "They give an address on the host. Use those of `x.numpy()`."),
    (
        "x.resize x.setflags",
        _ALL,
        "An array's shape and flags never change. `np.resize` gives a new array, and "
        "`np.broadcast_to` a read-only view.",
    ),
    (
        "np.linalg.cond np.linalg.eig np.linalg.eigh np.linalg.eigvals np.linalg.eigvalsh "
        "np.linalg.lstsq np.linalg.matrix_rank np.linalg.pinv np.linalg.qr np.linalg.svd "
        "np.linalg.svdvals np.polyfit np.roots",
        ("wgpu",),
        "They give NumPy's result, but their factorisation runs on the host, with an "
        "`nk.FallbackWarning`.",
    ),
]


def lacking_on(device):
    return {name for names, devices, _ in LACKING if device in devices for name in names.split()}


def resolved(name):
    """NumPy's function, a member's name, or None for what this NumPy lacks."""
    owner, *path = name.split(".")
    if owner == "x":
        return path[0] if hasattr(np.ndarray, path[0]) else None
    return getattr(getattr(np, path[0]) if len(path) > 1 else np, path[-1], None)


def all_of_numpys():
    """Found by NumPy's own lists. An alias is the same function, and so counts once."""
    # np.fft is imported on first use, and only then joins the list.
    modules = np, np.linalg, np.fft
    overridable = get_overridable_numpy_array_functions()
    found = {name for name in dir(np.ndarray) if not name.startswith("_")}
    for module in modules:
        for name, f in vars(module).items():
            is_listed = isinstance(f, np.ufunc) or (callable(f) and f in overridable)
            if is_listed and not name.startswith("_"):
                found.add(f)
    return found


def coverage_page(notice):
    def counts(names):
        return " | ".join(str(len(set(names) - lacking_on(device))) for device in _ALL)

    def listed(names):
        return " ".join(sorted(name.removeprefix("np.") for name in names))

    rows = "".join(f"| {title} | {len(x)} | {counts(x)} |\n" for title, x in GROUPS.items())
    reasons = "".join(
        f"| `{listed(names.split())}` | {', '.join(devices)} | {why} |\n"
        for names, devices, why in LACKING
    )
    lists = "".join(
        f"| {title} | `{listed(working)}` |\n"
        for title, x in (GROUPS | {"With `like=`": WITH_LIKE}).items()
        if (working := set(x) - lacking_on("cpu"))
    )
    return f"""# Coverage of NumPy's names

{notice}
The names are the ufuncs and overridable functions of `np`, `np.linalg` and `np.fft`, and the public
members of `ndarray`, in NumPy 2.4. An alias counts once.
The {len(WITH_LIKE)} functions that only `like=` overrides all work, and are not counted.

A name works if, given `nk.Array`s, it gives NumPy's result and computes it on their device. Those
for text, files and Python's numbers copy to the host, as is their purpose.
A test calls each name on each device.
Some that work [lack an option](numpy.md#what-does-not).

| Group | Names | cpu | cuda | wgpu |
|---|---|---|---|---|
{rows}| **All** | {len(COUNTED)} | {counts(COUNTED)} |

## Those that do not work

| Names | Devices | Why |
|---|---|---|
{reasons}
## The others

| Group | Names |
|---|---|
{lists}"""
