"""One pool of threads per analysis, shared by nested loops."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller below finds it.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_controller = cache(ThreadpoolController)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads, the caller's included.

    BLAS stays on one thread: its sums would otherwise depend on `n_jobs`.
    """
    helpers = (n_jobs or available_cores()) - 1
    pool = ThreadPoolExecutor(helpers) if helpers else None
    token = _pool.set(pool)
    try:
        with _controller().limit(limits=1), np.errstate(all="ignore"):
            yield
    finally:
        _pool.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order. The caller takes every task that no helper has begun, so nesting is safe."""
    pool, tasks = _pool.get(), list(items)
    if pool is None or len(tasks) < 2:
        return [function(task) for task in tasks]

    def quietly(task: Item) -> Result:
        with np.errstate(all="ignore"):
            return function(task)

    futures = [pool.submit(copy_context().run, quietly, task) for task in tasks]
    own = {i: function(task) for i, task in enumerate(tasks) if futures[i].cancel()}
    return [own[i] if i in own else future.result() for i, future in enumerate(futures)]


def over_rows(function: Callable[[slice], Result], rows: int, width: int) -> list[Result]:
    """Map over blocks of rows that fit the processor's cache. Blocks do not depend on `n_jobs`."""
    step = max(1, 2**16 // max(width, 1))
    return parallel_map(function, [slice(i, min(i + step, rows)) for i in range(0, rows, step)])
