"""How inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, free of the GIL, with NumPy's rules for division by zero.

    Numba 0.56 vectorises no loop nested in another, so the hottest are kernels of their own.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    # Where neither the install nor the home folder is writable, each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled
