from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

_T = TypeVar("_T")
_Function: TypeAlias = Callable[..., Any]
_Interceptor: TypeAlias = Callable[[str, _Function, tuple[Any, ...], dict[str, Any]], Any]

def with_fast_path(
    general: _Function, primitive: _Function, doc: str, is_method: bool, /
) -> _Function: ...
def intercept(interceptor: _Interceptor, function: Callable[[], _T], /) -> _T: ...
