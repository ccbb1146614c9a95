"""Sizes past which a run is refused at once, rather than fail for memory hours later."""

from .errors import InputError

MAX_CELLS = 500_000_000  # After filtering. A run holds two such tables, of 4 GB each.
MAX_PAIRED_SAMPLES = 15_000  # Where every two samples have a distance: 1.8 GB a matrix.
MAX_GROUPS = 100  # Of the tested column, or of a covariate.
MAX_CONTRASTS = 200


def require_at_most(count: int, most: int, what: str, advice: str) -> None:
    if count > most:
        raise InputError(f"There are {count:,} {what}, and the limit is {most:,}. {advice}")


def require_room_for_distances(samples: int) -> None:
    advice = "This analysis compares every two of them. Give it a random subset."
    require_at_most(samples, MAX_PAIRED_SAMPLES, "samples", advice)
