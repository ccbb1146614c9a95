"""From a result to its report."""

from pathlib import Path

from ..results import ConsensusResult, PowerResult, Result, ShuffleResult
from .consensus_page import write_consensus, write_overlap
from .permanova_page import write_permanova
from .power_page import write_power
from .shuffle_page import write_shuffle


def write_report(result: Result | list[ConsensusResult], folder: str | Path) -> None:
    """Write `index.html` and its downloads. A list of consensus results gives their overlap."""
    if isinstance(result, list):
        write_overlap(result, folder)
    elif isinstance(result, ConsensusResult):
        write_consensus(result, folder)
    elif isinstance(result, ShuffleResult):
        write_shuffle(result, folder)
    elif isinstance(result, PowerResult):
        write_power(result, folder)
    else:
        write_permanova(result, folder)
