"""A hash of all that Numba compiles into a kernel, from whichever file it comes."""

import hashlib
from collections.abc import Iterator
from enum import Enum
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

DIGITS = 16  # 64 bits: two versions of one kernel will not meet by chance.
_SHOWN_BY_REPR = (Number, str, bytes, slice, frozenset, Enum, np.generic, np.dtype)


def fingerprint(kernel: Any) -> str:
    """It changes with the kernel's code, and with any kernel or constant that this reaches."""
    function = kernel.py_func
    walk = _Walk(package=function.__module__.partition(".")[0])
    # Numba starts new files when a kernel moves. A new key lets the old ones be removed.
    parts = [function.__code__.co_firstlineno, *walk.describe(kernel)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:DIGITS]


def _names_in(code: CodeType) -> list[str]:
    """The global and attribute names that `code` uses, also in its inner functions."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for part in inner for name in _names_in(part))]


class _Walk:
    """Describes values as they are in memory, since a file may have changed since its import."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: set[FunctionType] = set()

    def describe(self, value: Any) -> Iterator[object]:
        if is_jitted(value):
            yield sorted(value.targetoptions.items())
            yield from self._function(value.py_func)
        elif isinstance(value, FunctionType) and self._is_ours(value.__module__):
            yield from self._function(value)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, value.co_varnames
            yield from self.describe(value.co_consts)
        elif isinstance(value, tuple):
            yield len(value), getattr(value, "_fields", None)
            for item in value:
                yield from self.describe(item)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, _SHOWN_BY_REPR):
            yield type(value).__name__, value
        elif isinstance(value, type):  # Numba knows named tuples and enumerations.
            yield value.__name__, getattr(value, "_fields", None)
            yield getattr(value, "_field_defaults", None), getattr(value, "__members__", None)
        else:  # A library's function, which Numba replaces by its own.
            yield getattr(value, "__name__", type(value).__name__)

    def _is_ours(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] == self.package

    def _function(self, function: Any) -> Iterator[object]:
        yield function.__module__, function.__name__
        if function in self.seen:
            return
        self.seen.add(function)
        enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
        annotations = tuple(function.__annotations__.values())  # A named tuple's fields count.
        yield from self.describe((function.__code__, function.__defaults__, enclosed, annotations))
        yield from self._named(function.__globals__, _names_in(function.__code__))

    def _named(self, namespace: dict[str, Any], names: list[str]) -> Iterator[object]:
        """The values of `names`. Those of our modules are followed, as in `linear.ALIASED`."""
        for name in names:
            if name not in namespace:
                continue
            value = namespace[name]
            yield from self.describe(value)
            if isinstance(value, ModuleType) and self._is_ours(value.__name__):
                yield from self._named(vars(value), [other for other in names if other != name])
