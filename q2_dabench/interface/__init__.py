"""What every public function has: checked argument types, and help for each parameter."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from .argument_types import require_type
from .docstrings import complete_docstring, parameter_help

__all__ = ["parameter_help", "public"]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Check each argument against its annotation, and complete the docstring's `Parameters`.

    The docstring need describe only the function's own parameters: see `complete_docstring`.
    """
    declared = signature(function)

    @wraps(function)
    def checked(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        given = declared.bind(*positional, **keywords).arguments
        for name, value in given.items():
            require_type(name, value, declared.parameters[name].annotation)
        return function(*positional, **keywords)

    checked.__doc__ = complete_docstring(function)
    return checked
