"""How inner loops are compiled, and kept for the next process."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numba

from .fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

_attaching = Lock()


def kernel(function: Function) -> Function:
    """Compile on first use, free of the GIL, with NumPy's rules for division by zero.

    Numba 0.56 vectorises no loop nested in another, so the hottest are kernels of their own.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)

    # The cache waits for the first use: only then is all that the kernel names defined.
    def compile_first(signature: Any) -> Any:
        with _attaching:
            if "compile" in vars(compiled):
                _attach_cache(compiled)
                del compiled.compile
        return compiled.compile(signature)

    compiled.compile = compile_first
    return compiled


def _attach_cache(compiled: Any) -> None:
    """Cache the machine code under the kernel's fingerprint.

    Numba compiles in the kernels and constants that a kernel uses, but watches only the kernel's
    own file. It names the cache's files after the function, so the fingerprint goes in that name.
    """
    function = compiled.py_func
    name = function.__qualname__
    key = fingerprint(compiled)
    function.__qualname__ = f"{name}-{key}"
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return
    finally:
        function.__qualname__ = name
    _remove_other_versions(compiled, key)


def _remove_other_versions(compiled: Any, key: str) -> None:
    function = compiled.py_func
    module = Path(function.__code__.co_filename).stem
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    versions = f"{module}.{function.__qualname__}-*.{python}*.nb[ic]"
    for path in Path(compiled.stats.cache_path).glob(versions):
        if key not in path.name:
            with suppress(OSError):  # Another process was first, or the file is another user's.
                path.unlink()
