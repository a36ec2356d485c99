"""numba's `njit`, with this package's settings and a clear message where numba is absent."""

from collections.abc import Callable
from typing import Any

from ..packs.extras import require_extra


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile once and cache on disk. Kernels release the GIL, so threads use every core."""
    require_extra("generate", "Building or measuring graphs")
    from numba import njit

    return njit(cache=True, nogil=True, error_model="numpy")(function)
