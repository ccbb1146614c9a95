"""From a result to its report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import results
from . import load_pages, simulation_pages
from .comparison_page import write_comparison
from .consensus_page import write_consensus, write_overlap
from .cross_study_page import write_cross_study
from .permanova_page import write_permanova
from .power_page import write_power
from .shuffle_page import write_shuffle
from .split_half_page import write_split_half

_WRITERS: dict[type, Callable[[Any, str | Path], None]] = {
    list: write_overlap,
    results.ConsensusResult: write_consensus,
    results.ShuffleResult: write_shuffle,
    results.PowerResult: write_power,
    results.PermanovaResult: write_permanova,
    results.CrossStudyResult: write_cross_study,
    results.ComparisonResult: write_comparison,
    results.SplitHalfResult: write_split_half,
    **load_pages.WRITERS,
    **simulation_pages.WRITERS,
}


def write_report(
    result: results.Result | list[results.ConsensusResult], folder: str | Path
) -> None:
    """Write `index.html` and its downloads. A list of consensus results gives their overlap."""
    _WRITERS[type(result)](result, folder)
