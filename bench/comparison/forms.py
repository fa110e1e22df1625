"""Further forms of a row, which give the peers their best chance."""

from dataclasses import replace
from functools import partial

from comparison.case import Case, Spelling
from comparison.libraries import jitted


def with_out(case: Case) -> Case:
    """The same row, with each library writing to an array of its own that it keeps.

    A large new result costs the peers page faults, which numkern's pool avoids. This row leaves
    that out. The result must have the shape and dtype of the first input.
    """

    def writing(spelling: Spelling | None) -> Spelling:
        return lambda module, *inputs: partial(
            spelling or case.numkern, module, *inputs, out=module.zeros_like(inputs[0])
        )

    return replace(
        case,
        name=f"{case.name} out=",
        numkern=writing(case.numkern),
        numpy=writing(case.numpy),
        torch=writing(case.torch),
        staged=True,
    )


def both_forms(case: Case) -> tuple[Case, Case]:
    return case, with_out(case)


def with_jit(case: Case) -> Case:
    """For a row that NumPy spells in several passes, which a compiler fuses."""
    return replace(case, compilers={"jax.jit": jitted(case.numpy or case.numkern)})
