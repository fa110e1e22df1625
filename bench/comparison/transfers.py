"""The rows that move an array between a GPU and ordinary NumPy memory, in a steady loop."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from comparison.case import Case, Input
from comparison.libraries import PINNED


def _from_cupy(x: Any) -> Any:
    """NumPy checks the results where CuPy and PyTorch have no GPU."""
    return x.copy() if isinstance(x, np.ndarray) else x.get()


def _upload_pinned(torch: Any, x: Any) -> Callable[[], Any]:
    on_host = torch.from_numpy(np.array(x.cpu().numpy()))
    return lambda: on_host.pin_memory().cuda(non_blocking=True)


def _download_pinned(torch: Any, x: Any) -> Any:
    """PyTorch reuses its pinned blocks, so the result pays for no page faults."""
    return torch.empty(x.shape, dtype=x.dtype, pin_memory=True).copy_(x).numpy()


def cases(mebibytes: int) -> Iterator[Case]:
    x = Input((mebibytes << 18,))
    # np.array makes a copy in NumPy's own memory, which no library has pinned.
    yield Case(
        f"upload {mebibytes} MiB",
        (x,),
        lambda nk, x: partial(nk.asarray, np.array(x.numpy()), device=x.device),
        lambda xp, x: partial(xp.asarray, np.array(_from_cupy(x))),
        lambda torch, x: torch.from_numpy(np.array(x.cpu().numpy())).cuda,
        bytes_moved=x.nbytes,
        staged=True,
        compilers={PINNED: _upload_pinned},
    )
    yield Case(
        f"download {mebibytes} MiB",
        (x,),
        lambda _, x: x.numpy(),
        lambda _, x: _from_cupy(x),
        lambda _, x: x.cpu().numpy(),
        bytes_moved=x.nbytes,
        compilers={PINNED: _download_pinned},
    )
