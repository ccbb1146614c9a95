"""The stored tables of loads, and of comparisons of representations."""

from ..load_tables import LOAD_COLUMNS
from ..loads import LoadResult, RepresentationResult
from .schema import DROPPED, FLAG, NUMBER, TEXT, WHOLE, Column, Schema

_EVALUATION = {
    table: {name: Column(dtype) for name, dtype in columns.items()}
    for table, columns in LOAD_COLUMNS.items()
}

LOADS = Schema(
    LoadResult,
    {
        "loads": {
            "sample-id": TEXT,
            "load": NUMBER,
            "lower": NUMBER,
            "upper": NUMBER,
            "source": TEXT,
            "held_out": NUMBER,
            "share_known": NUMBER,
        },
        "metrics": {"metric": TEXT, "score": NUMBER},
        **_EVALUATION,
    },
    indexed=("loads", "metrics"),
)

REPRESENTATIONS = Schema(
    RepresentationResult,
    {
        "differences": {
            "model": TEXT,
            "metric": TEXT,
            "absolute": NUMBER,
            "relative": NUMBER,
            "difference": NUMBER,
            "lower": NUMBER,
            "upper": NUMBER,
            "p": NUMBER,
            "q": NUMBER,
            "significant": FLAG,
        },
        "scores": {"model": TEXT, "representation": TEXT, "metric": TEXT, "score": NUMBER},
        "predictions": {
            "model": TEXT,
            "representation": TEXT,
            "sample-id": TEXT,
            "fold": WHOLE,
            "value": TEXT,
            "predicted": TEXT,
        },
        "importance": {
            "model": TEXT,
            "representation": TEXT,
            "feature-id": TEXT,
            "taxon": TEXT,
            "importance": NUMBER,
        },
        "dropped": DROPPED,
    },
)
