"""Errors that name their cause."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be analysed as given."""


def listing(values: Iterable[object], most: int = 8) -> str:
    quoted = [repr(str(value)) for value in values]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
