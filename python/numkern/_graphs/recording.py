"""One trace of a Python function, and how to call it again."""

import functools
import operator
from typing import Any, NamedTuple

from .._core import graphs
from . import trees


class Recording(NamedTuple):
    executable: graphs.Executable
    # Of (args, kwargs).
    arguments: trees.Structure
    results: trees.Structure
    # The items of list and dict arguments that the function replaces: the keys that lead to each
    # from (args, kwargs), and the structure of its new value. Their arrays follow the results'.
    edits: tuple[tuple[tuple[Any, ...], trees.Structure], ...]

    def deliver(self, outputs: list[Any], arguments: Any) -> Any:
        """What the function returns, from the executable's outputs. Also makes the edits."""
        if self.results is trees.ARRAY and not self.edits:
            return outputs[0]
        arrays = iter(outputs)
        results = trees.build(self.results, arrays, iter(()))
        targets = [functools.reduce(operator.getitem, p[:-1], arguments) for p, _ in self.edits]
        for target, (path, structure) in zip(targets, self.edits, strict=True):
            target[path[-1]] = trees.build(structure, arrays, iter(()))
        return results
