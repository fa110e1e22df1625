"""What type checkers are told of the functions and methods that decorators define."""

import ast
import inspect

import numpy as np

from numkern import _core
from numkern._dispatch import registry, types

NOTICE = "# Written by `make docs`.\n# ruff: noqa\n# fmt: off\n\n"


def namespace_stub(module):
    """Each name is imported from its definition, whose annotations are thus the public ones."""
    imports, ufuncs = [], []
    for name, (_, source) in sorted(registry.PUBLIC[module].items()):
        if isinstance(source, np.ufunc):
            ufuncs.append(f"{name}: _types.{'Unary' if source.nin == 1 else 'Binary'}Ufunc\n")
        else:
            home = source.__module__.removeprefix("numkern")
            imports.append(f"from {home} import {source.__name__} as {name}\n")
    if ufuncs:
        imports.append("from ._dispatch import types as _types\n")
    names = "".join(f'    "{name}",\n' for name in sorted(registry.PUBLIC[module]))
    return NOTICE + "\n".join(
        filter(None, map("".join, (imports, ufuncs, f"__all__ = [\n{names}]\n")))
    )


def member_stub(member):
    """The definition's first line, with `self` for its first parameter."""
    is_attribute = isinstance(member, property)
    node = ast.parse(inspect.getsource(member.fget if is_attribute else member)).body[0]
    first = (node.args.posonlyargs + node.args.args)[0]
    first.arg, first.annotation = "self", None
    # An nk.Array is among the arguments, so the result is one.
    returns = ast.unparse(node.returns).replace("Result", "Array")
    line = f"    def {node.name}({ast.unparse(node.args)}) -> {returns}: ...\n"
    if is_attribute and member.fset:
        line += f"    @{node.name}.setter\n    def {node.name}(self, value: Operand) -> None: ...\n"
    return "    @property\n" + line if is_attribute else line


def members_stub():
    aliases = types.__annotations__
    return (
        f"{NOTICE}from collections.abc import Sequence\nfrom typing import Any, Literal\n\n"
        "import numpy as np\n\nfrom .._dispatch.registry import Function\n"
        f"from .._dispatch.types import {', '.join(sorted(aliases))}\nfrom . import Array\n\n"
        "class Members:\n"
        + "".join(member_stub(registry.MEMBERS[name]) for name in sorted(registry.MEMBERS))
    )


def table_stub():
    kinds = {1: "_Unary", 2: "_Binary"}
    rows = "".join(f"{name}: {kinds[n]}\n" for name, n in _core.table_arities.items())
    return f"{NOTICE}from . import _Binary, _Unary\n\n{rows}"


def stubs():
    """By their paths in the package."""
    files = {module: module.partition(".")[2] or "_names" for module in registry.PUBLIC}
    # It imports its few composites by name.
    del files["numkern.nn"]
    return {
        "_core/_members.pyi": members_stub(),
        "_core/_table.pyi": table_stub(),
        **{f"{file}.pyi": namespace_stub(module) for module, file in files.items()},
    }
