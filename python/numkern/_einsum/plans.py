"""The order of an einsum's contractions, and the cache of its plans."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._dispatch.operands import check_cast
from .._dispatch.values import working
from .._numpy_version import SINCE_2_6
from .kernels import UNIT, Factor, Step, Steps, View, labels_of
from .subscripts import LETTERS, Equation, parse

# An array's shape, strides and dtype.
Layout = tuple[tuple[int, ...], tuple[int, ...], np.dtype[Any]]
# For affine_view(): the shape, the steps and the start.
Diagonal = tuple[list[int], list[list[int]], list[int]]

# To try every order of more operands than this takes longer than most contractions.
_MOST_OPERANDS_SEARCHED = 4


class Plan(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    # Of the steps, which may be wider than the result.
    working_dtype: np.dtype[Any]
    # If the result is a view of the only operand.
    view: Diagonal | None = None
    # By slot, the operands that have a label twice.
    diagonals: Sequence[tuple[int, Diagonal]] = ()
    # Without any, the result has no elements, or each is a sum of none.
    steps: Sequence[Step] = ()
    # From the last step's result to the output, and from the output to what that kernel writes.
    result: View = View(0, None, None)
    target: View = View(0, None, None)


def _diagonal(labels: str, shape: tuple[int, ...], wanted: str) -> Diagonal:
    steps = [[int(label == along) for label in labels] for along in wanted]
    return [shape[labels.index(label)] for label in wanted], steps, [0] * len(labels)


def _without_units(labels: str, shape: Sequence[int]) -> str:
    return "".join(UNIT if n == 1 else label for label, n in zip(labels, shape, strict=True))


def _path(factors: list[Factor], equation: Equation, optimize: Any) -> list[tuple[int, ...]]:
    """In NumPy's form: each group names places in a list, at whose end its result then joins."""
    numbers = {label: i for i, label in enumerate(sorted(labels_of(factors)))}
    if len(factors) < 3 or len(numbers) > len(LETTERS):
        return [(0, 1)] * (len(factors) - 1) or [(0,)]
    if not optimize or optimize is True:
        optimize = "optimal" if len(factors) <= _MOST_OPERANDS_SEARCHED else "greedy"
    if isinstance(optimize, str):
        # NumPy's own bound on temporaries may leave it only the naive loop over all labels.
        optimize = optimize, sys.maxsize
    elif optimize[0] == "einsum_path":
        optimize = list(optimize)
    arguments: list[Any] = []
    for factor in factors:
        labels = factor.labels.replace(UNIT, "")
        arguments.append(np.broadcast_to(False, [equation.extents[label] for label in labels]))
        arguments.append([numbers[label] for label in labels])
    arguments.append([numbers[label] for label in equation.output if label in numbers])
    return np.einsum_path(*arguments, optimize=optimize)[0][1:]


def _contracted(
    plan: Plan,
    factors: list[Factor],
    equation: Equation,
    path: list[tuple[int, ...]],
    is_on_cpu: bool,
) -> Plan:
    output = _without_units(equation.output, plan.shape)
    steps = Steps(len(factors), equation.extents, output, plan.working_dtype, is_on_cpu)
    terms = [[factor] for factor in factors]
    for group in path:
        chosen = [terms[i] for i in sorted(group)]
        terms = [term for i, term in enumerate(terms) if i not in group]
        terms.append(steps.contract(chosen, set(output).union(*map(labels_of, terms))))
    if len(terms) > 1:
        raise ValueError(f"einsum: the path {path} leaves {len(terms)} operands, not one")
    result = steps.view(steps.finish(terms[0]), output)
    target = steps.view(Factor(0, output, (), plan.dtype), steps.kernels[-1].groups)
    return plan._replace(steps=steps.kernels, result=result, target=target)


def _casts_a_view(source: np.dtype[Any], wanted: np.dtype[Any] | None, casting: Any) -> bool:
    """Before 2.6, NumPy ignores `dtype` where the result can be a view."""
    if not SINCE_2_6 or wanted is None:
        return False
    return wanted != source and np.can_cast(source, wanted, casting)


@functools.lru_cache(maxsize=512)
def plan_for(
    subscripts: str,
    layouts: tuple[Layout, ...],
    out_dtype: np.dtype[Any] | None,
    dtype: np.dtype[Any] | None,
    casting: str,
    optimize: Any,
    is_on_cpu: bool,
) -> Plan:
    # Only NumPy's optimised einsum lets an ellipsis be summed.
    equation = parse(subscripts, [shape for shape, _, _ in layouts], optimize is not False)
    shape = tuple(equation.extents[label] for label in equation.output)
    dtypes = [x for _, _, x in layouts]
    is_view = len(layouts) == 1 and out_dtype is None and len(shape) == len(equation.extents)
    if is_view and not _casts_a_view(dtypes[0], dtype, casting):
        view = _diagonal(equation.inputs[0], layouts[0][0], equation.output)
        return Plan(shape, dtypes[0], dtypes[0], view)

    dtypes += [] if out_dtype is None else [out_dtype]
    dtype = np.result_type(*dtypes) if dtype is None else dtype
    for source in dtypes:
        check_cast("einsum", source, dtype, casting)
    if out_dtype is not None:
        check_cast("einsum", dtype, out_dtype, casting)
    if 0 in equation.extents.values():
        return Plan(shape, dtype, dtype)

    factors, diagonals = [], []
    for slot, (labels, layout) in enumerate(zip(equation.inputs, layouts, strict=True)):
        extents, strides, own_dtype = layout
        distinct = "".join(dict.fromkeys(labels))
        diagonal = _diagonal(labels, extents, distinct)
        if distinct != labels:
            diagonals.append((slot, diagonal))
            strides = tuple(int(np.dot(step, strides)) for step in diagonal[1])
        factors.append(Factor(slot, _without_units(distinct, diagonal[0]), strides, own_dtype))
    path = _path(factors, equation, optimize)
    plan = _contracted(
        Plan(shape, dtype, dtype, None, diagonals), factors, equation, path, is_on_cpu
    )
    # Unless it optimises, NumPy rounds no partial result to 16 bits.
    if len(plan.steps) > 1 and optimize is False and working(dtype) != dtype:
        return _contracted(
            plan._replace(working_dtype=working(dtype)), factors, equation, path, is_on_cpu
        )
    return plan
