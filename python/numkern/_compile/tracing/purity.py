"""Which of the libraries' functions and classes depend on their arguments alone."""

import sys
from typing import Any

from .. import entries, origins

_PURE_PACKAGES = frozenset(
    """_abc _bisect _collections _collections_abc _functools _heapq _operator _struct _typing abc
    bisect builtins cmath collections contextlib copy dataclasses enum fractions functools heapq
    itertools json math ml_dtypes numbers numkern numpy operator re statistics string struct
    textwrap types typing""".split()  # noqa: SIM905
)
_PURE_PARTS_OF_SCIPY = frozenset(
    "constants fft integrate interpolate linalg ndimage signal spatial special".split()  # noqa: SIM905
)
_IMPURE_MODULES = ("numpy.random", "numpy.ctypeslib", "numkern._core.memory", "numkern.memory")
_IMPURE_NAMES = {
    "builtins": frozenset(
        "breakpoint compile eval exec exit globals help id input open quit".split()  # noqa: SIM905
    ),
    "json": frozenset({"dump", "load"}),
    "numkern": frozenset({"get_num_threads", "profile", "set_default_device", "set_num_threads"}),
    "numpy": frozenset(
        """datetime64 fromfile fromregex genfromtxt get_printoptions geterr load loadtxt memmap
        open_memmap save savetxt savez savez_compressed set_printoptions setbufsize seterr
        seterrcall""".split()  # noqa: SIM905
    ),
}
IMPURE_BUILTINS = _IMPURE_NAMES["builtins"]
# With a seed, they give the same generator at every call.
_SEEDED = frozenset({"default_rng", "RandomState", "PCG64", "MT19937", "Philox", "SFC64"})
# Instances that never change: np.r_ and its kin, limits of dtypes, getters and annotations.
_CONSTANT_CLASSES = frozenset(
    {"CClass", "IndexExpression", "MGridClass", "OGridClass", "RClass", "_NoValueType", "finfo"}
    | {"GenericAlias", "UnionType", "attrgetter", "iinfo", "itemgetter", "ufunc"}
    | {"method_descriptor", "wrapper_descriptor", "getset_descriptor", "_tuplegetter"}
)


def is_pure(function: Any) -> bool:
    """Of a library's function or class."""
    module = entries.module_of(function)
    package, _, rest = module.partition(".")
    if package == "scipy":
        return origins.package_of(rest) in _PURE_PARTS_OF_SCIPY
    return (
        package in _PURE_PACKAGES
        and not module.startswith(_IMPURE_MODULES)
        and getattr(function, "__name__", "") not in _IMPURE_NAMES.get(package, ())
    )


def makes_generator(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    return name in _SEEDED and entries.module_of(function).startswith("numpy.random")


def is_constant(instance: Any) -> bool:
    kind = type(instance)
    package = origins.package_of(kind.__module__)
    if package == "numkern":
        # Its generators advance in a replay, and the rest never change.
        return kind.__name__ in ("DropoutState", "Generator")
    if kind.__name__ == "ufunc" and kind.__module__ == "numpy":
        # One from np.frompyfunc runs Python code.
        return not instance.__name__.endswith("(vectorized)")
    return (
        instance is sys.version_info
        or instance is sys.float_info
        or package == "typing"
        or (package in _PURE_PACKAGES and kind.__name__ in _CONSTANT_CLASSES)
    )
