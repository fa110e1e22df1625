from typing import Any

largest_small_order: int

def factorize(
    method: str,
    a: Any,
    b: Any = None,
    /,
    *,
    vectors: str = "none",
    upper: bool = False,
    quiet: bool = False,
) -> list[Any]: ...
