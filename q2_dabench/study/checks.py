"""Checks of single options, and the sizes past which a run is refused at once."""

from collections.abc import Sequence
from numbers import Integral

from .errors import InputError, listing

MAX_CELLS = 500_000_000  # After filtering. A run holds two such tables, of 4 GB each.
MAX_PAIRED_SAMPLES = 15_000  # Where every two samples have a distance: 1.8 GB a matrix.
MAX_GROUPS = 100  # Of the tested column, or of a covariate.
MAX_CONTRASTS = 200


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"`{name}` is {value!r}. Choose one of {listing(choices, 30)}.")


def require_whole(name: str, value: object, lowest: int, highest: int | None = None) -> None:
    if isinstance(value, Integral) and lowest <= int(value) <= (highest or int(value)):
        return
    bounds = f"from {lowest} to {highest}" if highest else f"of {lowest} or more"
    raise InputError(f"`{name}` is {value!r}. It must be a whole number {bounds}.")


def require_between(name: str, value: float, above: float, highest: float) -> None:
    if not above < value <= highest:
        raise InputError(
            f"`{name}` is {value!r}. It must be above {above:g} and at most {highest:g}."
        )


def require_share(name: str, value: float) -> None:
    require_between(name, value, 0, 1)


def require_at_most(count: int, most: int, what: str, advice: str) -> None:
    if count > most:
        raise InputError(f"There are {count:,} {what}, and the limit is {most:,}. {advice}")


def require_room_for_distances(samples: int) -> None:
    advice = "This analysis compares every two of them. Give it a random subset."
    require_at_most(samples, MAX_PAIRED_SAMPLES, "samples", advice)
