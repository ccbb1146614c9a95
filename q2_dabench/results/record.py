"""The record of a run that every result carries."""

from dataclasses import asdict
from typing import Any

import numpy as np

from .. import __version__
from ..study.cohort import Cohort
from ..study.options import Options


def plain(value: Any) -> Any:
    """As JSON holds it, so that a stored record equals the one in memory."""
    if isinstance(value, tuple | list | np.ndarray):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def run_record(cohort: Cohort, options: Options, **more: Any) -> dict[str, Any]:
    record = asdict(options) | {
        "version": __version__,
        "min_depth": cohort.min_depth,
        "rarefaction_depth": cohort.data.rarefaction_depth,
        "are_reads": cohort.data.are_reads,
        "notes": cohort.notes,
    }
    del record["n_jobs"]  # It changes no result.
    return {name: plain(value) for name, value in (record | more).items()}
