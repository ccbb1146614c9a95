"""One pool of threads per analysis, shared by nested loops."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller below finds it.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_ended: ContextVar[Event | None] = ContextVar("ended", default=None)
_controller = cache(ThreadpoolController)


class Abandoned(BaseException):
    """Ends a helper's task when nobody waits for it. No `except Exception` holds it up."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads, the caller's included.

    BLAS stays on one thread: its sums would otherwise depend on `n_jobs`. After Ctrl-C or an
    error, the helpers stop at their next block of work.
    """
    helpers = (n_jobs or available_cores()) - 1
    pool = ThreadPoolExecutor(helpers) if helpers else None
    ended = Event()
    tokens = _pool.set(pool), _ended.set(ended)
    try:
        with _controller().limit(limits=1), np.errstate(all="ignore"):
            yield
    finally:
        ended.set()
        _pool.reset(tokens[0])
        _ended.reset(tokens[1])
        if pool:
            pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order. The caller takes every task that no helper has begun, so nesting is safe."""
    pool, ended, tasks = _pool.get(), _ended.get(), list(items)

    def unless_ended(task: Item) -> Result:
        if ended and ended.is_set():
            raise Abandoned
        return function(task)

    if pool is None or len(tasks) < 2:
        return [unless_ended(task) for task in tasks]

    def quietly(task: Item) -> Result:
        with np.errstate(all="ignore"):
            return unless_ended(task)

    futures = [pool.submit(copy_context().run, quietly, task) for task in tasks]
    own = {i: unless_ended(task) for i, task in enumerate(tasks) if futures[i].cancel()}
    return [own[i] if i in own else future.result() for i, future in enumerate(futures)]


def row_blocks(rows: int, width: int) -> list[slice]:
    """Blocks that fit the processor's cache, at least one. They do not depend on `n_jobs`."""
    step = max(1, 2**16 // max(width, 1))
    return [slice(i, min(i + step, rows)) for i in range(0, max(rows, 1), step)]


def over_rows(function: Callable[[slice], Result], rows: int, width: int) -> list[Result]:
    """Map over blocks of rows."""
    return parallel_map(function, row_blocks(rows, width))
