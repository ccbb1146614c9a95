"""Keeps BLAS on one thread. Its limit is the whole process's, so overlapping analyses share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller below finds it.
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = Lock()
_running = 0
_limits_before: list[int] = []


def _set_limit(library: Any, threads: int) -> None:
    # threadpoolctl 3.8 heeds only the thread that first set OpenBLAS's limit, until it lets go.
    # Here one thread may set the limit, and another restore it.
    let_go = getattr(library, "clear_controlling_thread", lambda force: None)
    let_go(force=True)
    library.set_num_threads(threads)
    let_go(force=True)


@contextmanager
def _shared_blas_limit() -> Iterator[None]:
    """The last analysis to end restores the limit that the first one found."""
    global _running
    libraries = _controller().select(user_api="blas").lib_controllers
    with _lock:
        if _running == 0:
            _limits_before[:] = [library.get_num_threads() for library in libraries]
        _running += 1
        for library in libraries:  # By each analysis, since some builds have a limit per thread.
            _set_limit(library, 1)
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            if _running == 0:
                for library, threads in zip(libraries, _limits_before, strict=True):
                    _set_limit(library, threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """OpenMP's threads are limited too. That limit is the calling thread's alone."""
    with _controller().select(user_api="openmp").limit(limits=1), _shared_blas_limit():
        yield
