"""The options that one simulator alone uses, with their defaults."""

from dataclasses import dataclass

from ..study.checks import require_between, require_share

MAX_FOLD_CHANGE = 1e6  # Thinning by more leaves no read at any usual depth.


@dataclass(frozen=True)
class Tuning:
    fold_change: float = 4.0  # For implant.
    share_changed: float = 0.1  # For implant.
    correlation_penalty: float = 1.0  # For sparsedossa2.

    def __post_init__(self) -> None:
        require_between("fold_change", self.fold_change, 1, MAX_FOLD_CHANGE)
        require_share("share_changed", self.share_changed)
        require_share("correlation_penalty", self.correlation_penalty)
