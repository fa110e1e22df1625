"""Turns the contraction of a few arrays into one matrix product or one fused sum of products."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import kind_of

# Stands for the label of an axis of extent 1, which takes no part.
UNIT = "1"
# A kernel reads at most this many arrays.
_MOST_FACTORS = 7
# A batch of matrices with fewer rows than this is slower than a copy and one tall product.
_FEWEST_ROWS_IN_A_BATCH = 64
# A batch of products with no more terms in each is quicker as a fused sum. If the batch is the
# fastest axis in memory, that sum is vectorised along it, and so wins for longer.
_MOST_TERMS_SUMMED = 32
_MOST_TERMS_INTERLEAVED = 1024
# The CPU's matmul has a loop for contiguous dot products, which wins from this length on.
_SHORTEST_DOT = 64


class Factor(NamedTuple):
    """An operand or a step's result. No label but UNIT is repeated."""

    # Its place among the operands, which the steps' results follow.
    slot: int
    labels: str
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def stride(self, label: str) -> int:
        return self.strides[self.labels.index(label)]

    def in_memory_order(self, labels: Iterable[str]) -> str:
        return "".join(sorted(labels, key=lambda x: (-abs(self.stride(x)), self.labels.index(x))))


class View(NamedTuple):
    """A transpose and then a reshape. None stands for one that would change nothing."""

    slot: int
    axes: tuple[int, ...] | None
    shape: tuple[int, ...] | None


class Step(NamedTuple):
    operands: list[View]
    # Those of a sum of products. None makes it a matrix product.
    summed_axes: tuple[int, ...] | None
    # For each axis of the kernel's result, the labels that are merged in it.
    groups: Sequence[str]
    # With an axis for each label, unless the kernel gives that.
    shape: tuple[int, ...] | None


# Factors whose product is not stored, in the hope that the next kernel can compute it on the way.
Term = list[Factor]


def labels_of(factors: Iterable[Factor]) -> set[str]:
    return {label for factor in factors for label in factor.labels} - {UNIT}


class Steps:
    """The kernels of one einsum, in order."""

    def __init__(
        self,
        operand_count: int,
        extents: dict[str, int],
        output: str,
        dtype: np.dtype[Any],
        is_on_cpu: bool,
    ) -> None:
        self.kernels: list[Step] = []
        self._operand_count = operand_count
        self._extents = extents | {UNIT: 1}
        self._output = output.replace(UNIT, "")
        self._dtype = dtype
        self._is_on_cpu = is_on_cpu

    def view(self, x: Factor, groups: Sequence[str]) -> View:
        """With an axis for each group of labels. Where `x` lacks them, its extent is 1."""
        groups = ["".join(a for a in group if a in x.labels and a != UNIT) for group in groups]
        axes = [x.labels.index(label) for label in "".join(groups)]
        if axes == sorted(axes):
            axes = list(range(len(x.labels)))
        axes += [axis for axis in range(len(x.labels)) if axis not in axes]
        shape = tuple(map(self._size, groups))
        return View(
            x.slot,
            None if axes == sorted(axes) else tuple(axes),
            None if shape == tuple(self._size(x.labels[axis]) for axis in axes) else shape,
        )

    def contract(self, terms: list[Term], kept: set[str]) -> Term:
        """The product of the terms, summed over every label that is not kept."""
        if len(terms) == 2:
            a, b = terms
            of_a, of_b = labels_of(a), labels_of(b)
            if not (of_a <= of_b or of_b <= of_a):
                a, b = self.contract([a], kept | of_b), self.contract([b], kept | of_a)
            if self._suits_matmul(a, b, kept):
                return [self._matmul(self._stored(a), self._stored(b), kept)]
            terms = [a, b]
        factors = [factor for term in terms for factor in term]
        return factors if labels_of(factors) <= kept else [self._sum_of_products(factors, kept)]

    def finish(self, term: Term) -> Factor:
        """As a new array, the result of the last step."""
        is_new = len(term) == 1 and term[0].slot >= self._operand_count
        return term[0] if is_new else self._sum_of_products(term, labels_of(term))

    def _size(self, labels: Iterable[str]) -> int:
        return math.prod(self._extents[label] for label in labels)

    def _runs(self, x: Factor, labels: str) -> list[str]:
        """The labels, cut wherever two neighbours cannot be merged without a copy."""
        runs: list[str] = []
        for label in labels:
            if runs and x.stride(runs[-1][-1]) == x.stride(label) * self._extents[label]:
                runs[-1] += label
            else:
                runs.append(label)
        return runs

    def _add(
        self, operands: list[View], summed_axes: tuple[int, ...] | None, groups: Sequence[str]
    ) -> Factor:
        labels = "".join(groups)
        is_split = all(len(group) == 1 for group in groups)
        shape = None if is_split else tuple(map(self._size, labels))
        self.kernels.append(Step(operands, summed_axes, groups, shape))
        itemsize = self._dtype.itemsize
        strides = tuple(self._size(labels[axis + 1 :]) * itemsize for axis in range(len(labels)))
        return Factor(self._operand_count + len(self.kernels) - 1, labels, strides, self._dtype)

    def _stored(self, term: Term) -> Factor:
        is_ready = len(term) == 1 and term[0].dtype == self._dtype
        return term[0] if is_ready else self._sum_of_products(term, labels_of(term))

    def _sum_of_products(self, factors: Term, kept: set[str]) -> Factor:
        factors = sorted(factors, key=lambda x: -self._size(x.labels))
        while len(factors) > _MOST_FACTORS:
            count = min(len(factors) - _MOST_FACTORS + 1, _MOST_FACTORS)
            factors[-count:] = [self._stored(factors[-count:])]
        present = labels_of(factors)
        if present == labels_of(factors[:1]):
            order = factors[0].in_memory_order(present)
        else:
            spelled = self._output + "".join(x.labels for x in factors)
            order = "".join(sorted(present, key=spelled.index))
        summed = tuple(axis for axis, label in enumerate(order) if label not in kept)
        groups = [label for label in order if label in kept]
        return self._add([self.view(x, order) for x in factors], summed, groups)

    def _suits_matmul(self, a: Term, b: Term, kept: set[str]) -> bool:
        of_a, of_b = labels_of(a), labels_of(b)
        summed = (of_a & of_b) - kept
        if not summed or not of_a ^ of_b <= kept:
            return False
        batch = of_a & of_b & kept
        largest = max(a + b, key=lambda x: self._size(x.labels))
        is_interleaved = largest.in_memory_order(labels_of([largest]))[-1] in batch
        work = self._size((of_a | of_b) - batch)
        if batch and work <= (_MOST_TERMS_INTERLEAVED if is_interleaved else _MOST_TERMS_SUMMED):
            return False
        if of_a - of_b and of_b - of_a:
            return True
        # A matrix times a vector reads each element once, so that no copy or cast could pay.
        if is_interleaved or len(a + b) > 2 or kind_of(self._dtype) != "f":
            return False
        if not a[0].dtype == b[0].dtype == self._dtype:
            return False
        if of_a == of_b:
            depth = largest.in_memory_order(summed)
            is_long = self._is_on_cpu and self._size(depth) >= _SHORTEST_DOT
            return is_long and all(
                len(self._runs(x, depth)) == 1 and x.stride(depth[-1]) == self._dtype.itemsize
                for x in a + b
            )
        matrix = (a if of_a > of_b else b)[0]
        return all(
            len(self._runs(matrix, matrix.in_memory_order(labels))) == 1
            for labels in (summed, of_a ^ of_b)
        )

    def _rows(self, x: Factor, free: set[str], depth: str) -> tuple[str, str]:
        """The free labels, as (batch axes, rows). A batch takes those that would need a copy."""
        labels = x.in_memory_order(free)
        runs = self._runs(x, labels)
        is_copied_anyway = len(self._runs(x, depth)) > 1
        if not runs or is_copied_anyway or self._size(runs[-1]) < _FEWEST_ROWS_IN_A_BATCH:
            return "", labels
        return "".join(runs[:-1]), runs[-1]

    def _matmul(self, a: Factor, b: Factor, kept: set[str]) -> Factor:
        # So that the output's last axis is the fastest in memory.
        if self._output and self._output[-1] in labels_of([a]) - labels_of([b]):
            a, b = b, a
        of_a, of_b = labels_of([a]), labels_of([b])
        larger, smaller = sorted((a, b), key=lambda x: -self._size(x.labels))
        depth = larger.in_memory_order((of_a & of_b) - kept)
        if len(self._runs(larger, depth)) > 1:
            depth = smaller.in_memory_order(depth)
        outer_rows, rows = self._rows(a, of_a - of_b, depth)
        outer_columns, columns = self._rows(b, of_b - of_a, depth)
        batch = larger.in_memory_order(of_a & of_b & kept) + outer_rows + outer_columns
        if not batch + rows + columns:
            # Of two vectors, matmul gives a scalar.
            return self._add([self.view(a, [depth]), self.view(b, [depth])], None, [])
        operands = [self.view(a, [*batch, rows, depth]), self.view(b, [*batch, depth, columns])]
        return self._add(operands, None, [*batch, rows, columns])
