"""Differentiates through a function that is compiled for another device than its caller's."""

from collections.abc import Callable
from typing import Any

from .._core import Device, calls
from . import exits, trees
from .custom import custom_vjp
from .transforms import vjp_on


def call_on_device(function: Callable[..., Any], device: Device, args: Any, kwargs: Any) -> Any:
    """It gets a tape of its own there, whose pullback is one step on the caller's."""
    leaves = [x for _, x in trees.leaves((args, kwargs))]
    places = [i for i, x in enumerate(leaves) if exits.is_differentiated(x)]
    others = [None if i in places else x for i, x in enumerate(leaves)]
    structure = trees.mapped(lambda _: ..., (args, kwargs))

    def on_device(chosen: Any, function: Callable[..., Any], others: Any) -> Any:
        merged = dict(enumerate(others)) | dict(zip(places, chosen, strict=True))
        given_args, given_kwargs = trees.rebuilt(structure, merged.values())
        return function(*given_args, **given_kwargs)

    def forward(chosen: Any) -> Any:
        call = (device, on_device, (chosen,), function, others)
        result, pullback = calls.call_on_host(None, vjp_on, call, {})
        if pullback.run.has_written_to_inputs():
            exits.refuse(f"is written to by a function that is compiled for {device}")
        return result, pullback

    step = custom_vjp(lambda chosen: forward(chosen)[0])
    step.defvjp(forward, lambda pullback, g: calls.call_on_host(None, pullback, (g,), {}))
    return step([leaves[i] for i in places])
