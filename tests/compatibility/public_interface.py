"""The public names and signatures as text, and the rule for when a new one serves old callers."""

import ast
import inspect
import re

import numpy as np
from support.process import run_interpreter

import numkern as nk

# Every class has these, or has them only by the way in which it happens to be defined.
INCIDENTAL = re.compile(
    r"__(annotations|class_getitem|dataclass_\w+|delattr|dict|doc|getnewargs|init|match_args|module"
    r"|new|orig_bases|parameters|reduce|reduce_ex|setattr|slots|weakref|final)__"
)


def scopes():
    """What holds public names. Instances, for the classes that only a call gives."""
    with nk.profile() as profile:
        nk.ones(1)
    found = {"compile(f)": nk.compile(lambda: None), "profile().rows[0]": profile.rows[0]}
    for module in (nk, nk.blas, nk.memory, nk.nn, nk.random):
        found[module.__name__] = module
        for name in module.__all__:
            value = getattr(module, name)
            if isinstance(value, type) and value.__module__.startswith("numkern"):
                found[f"{module.__name__}.{name}"] = value
    return found


def members(scope):
    if inspect.ismodule(scope):
        return set(scope.__all__)
    kind = scope if isinstance(scope, type) else type(scope)
    names = set(getattr(kind, "__dataclass_fields__", ()))
    for base in kind.__mro__:
        if base.__module__.startswith("numkern"):
            names |= {name for name, value in vars(base).items() if value is not None}
    return {n for n in names if re.fullmatch(r"[^_].*|__.*__", n) and not INCIDENTAL.fullmatch(n)}


def signature_of(scope, name):
    """As "(x, /, axis=None)", with no `self`; empty for data and for what Python alone calls."""
    value = getattr(scope, name, None)
    is_operator = name.startswith("__") and name not in ("__array__", "__dlpack__")
    is_dtype = isinstance(value, type) and issubclass(value, np.generic)
    if not callable(value) or is_operator or is_dtype:
        return ""
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except ValueError:
        return ""
    if isinstance(scope, type) and not isinstance(
        inspect.getattr_static(scope, name), staticmethod
    ):
        del parameters[0]
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    return re.sub(r"<class '([\w.]+)'>|<[^>]*>", lambda match: match[1] or "...", text)


def listing():
    """Lines such as "numkern.Array sum(axis=None)"."""
    return [
        f"{label} {name}{signature_of(scope, name)}"
        for label, scope in sorted(scopes().items())
        for name in sorted(members(scope))
    ]


def parameters_of(signature):
    """{(position, keyword): default}, with None for what a parameter lacks."""
    spec = ast.parse(f"def f{signature}: ...").body[0].args
    positional = spec.posonlyargs + spec.args
    defaults = [None] * (len(positional) - len(spec.defaults)) + spec.defaults
    found = [
        ((index, p.arg if p in spec.args else None), default)
        for index, (p, default) in enumerate(zip(positional, defaults, strict=True))
    ]
    found += [((None, p.arg), d) for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)]
    found += [((star, None), None) for star, p in (("*", spec.vararg), ("**", spec.kwarg)) if p]
    return {place: default and ast.unparse(default) for place, default in found}


def serves(new, old):
    """Whether every call that fits the signature `old` fits `new`, and means the same."""
    unmatched = parameters_of(new)
    for (index, name), default in parameters_of(old).items():
        fits = (p for p in unmatched if index in (None, p[0]) and name in (None, p[1]))
        if (place := next(fits, None)) is None or default not in (None, unmatched[place]):
            return False
        del unmatched[place]
    # A new positional parameter would take an argument from `*args`.
    if ("*", None) in parameters_of(old) and any(type(index) is int for index, _ in unmatched):
        return False
    return all(default or index in ("*", "**") for (index, _), default in unmatched.items())


def flags_of(script):
    done = run_interpreter(script, "--help")
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"\[(--[\w-]+)", done.stdout))
