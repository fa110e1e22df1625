"""The array functions, by family. Importing a family defines its names, spellings and methods."""

from . import (  # noqa: F401
    creation,
    elementwise,
    formulas,
    joining,
    linalg,
    methods,
    products,
    rearranging,
    reductions,
    shapes,
)
