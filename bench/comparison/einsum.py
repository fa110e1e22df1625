"""The rows of einsum. NumPy and CuPy get `optimize=True`, without which they use no BLAS."""

from collections.abc import Iterator
from math import prod

from comparison.case import Case, Input


def row(subscripts: str, flops: int = 0, **extents: int) -> Case:
    """Without `flops`, its work is to read the operands once."""
    terms = subscripts.partition("->")[0].split(",")
    shapes = [tuple(extents[label] for label in term) for term in terms]
    # Positive, so that no sum cancels and its relative error means something.
    inputs = tuple(Input(shape, low=0, seed=seed) for seed, shape in enumerate(shapes))
    return Case(
        f"einsum {subscripts} {'x'.join(map(str, extents.values()))}",
        inputs,
        lambda xp, *x: xp.einsum(subscripts, *x, optimize=True),
        torch=lambda torch, *x: torch.einsum(subscripts, *x),
        flops=flops,
        bytes_moved=0 if flops else sum(x.nbytes for x in inputs),
    )


def cases(side: int) -> Iterator[Case]:
    """The largest operands have about side * side elements."""
    yield row("ij,ij->i", i=side, j=side)
    yield row("ij,ij->j", i=side, j=side)
    yield row("i,ij,j->", i=side, j=side)
    yield row("nij,nj->ni", n=side * side // 16, i=3, j=3)
    yield row("ijk,ij,j->ik", i=side // 2, j=side // 2, k=3)
    yield row("bd,btd->bt", b=64, t=side * side // 8192, d=128)

    heads = {"b": side // 1024, "q": 512, "k": 512, "h": 8, "d": 64}
    yield row("bqhd,bkhd->bhqk", 2 * prod(heads.values()), **heads)
    yield row("bhqk,bkhd->bqhd", 2 * prod(heads.values()), **heads)
    modes = {"a": side // 32, "b": 256, "c": 256, "d": 128}
    yield row("abc,bd->adc", 2 * prod(modes.values()), **modes)
    n = side // 4
    yield row("ij,jk,kl->il", 4 * n * n * 16, i=n, j=n, k=n, l=16)
    n = side // 128 + 16
    yield row("pi,qj,ijkl,rk,sl->pqrs", 8 * n**5, **dict.fromkeys("ijklpqrs", n))
