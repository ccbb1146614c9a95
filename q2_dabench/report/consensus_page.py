"""The main report, and the overlap of several results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cross_study.overlap import overlap_tables
from ..results import ConsensusResult, by_evidence
from . import feature_figures as figures
from . import plotting as plot
from . import wording
from .load_sections import scale_section
from .overlap_figures import overlap_section
from .render import dropped_tables, table, write_page

MAX_TABLE_ROWS = 70_000  # Over all contrasts. The downloads hold every row.


def _feature_table(features: pd.DataFrame, run: dict[str, Any]) -> dict[str, Any]:
    headings = {
        "taxon": "Taxon",
        "feature-id": "Feature",
        "call": "Differs",
        "higher_in": "Higher in",
        "log2_fold_change": "log2 fold change",
        "se": "SE",
        "q": "q",
        "votes": "Votes",
        "opposite_votes": "Opposite",
        "voters": "Voters",
        "note": "Note",
    }
    unused = {"taxon": (features["taxon"] == "").all(), "q": run["rule"] != "calibrated"}
    shown = features.assign(call=np.where(features["significant"], "yes", "no"))
    return table(shown, {name: text for name, text in headings.items() if not unused.get(name)})


def _contrast(features: pd.DataFrame, result: ConsensusResult, most_rows: int) -> dict[str, Any]:
    name, level, reference = features.iloc[0][["contrast", "compared", "reference"]]
    x_title = plot.text(
        f"log2 fold change, {name}"
        if result.run["levels"]
        else f"log2 fold change per unit of {name}",
        60,
    )
    return {
        "name": name,
        "level": level,
        "reference": reference,
        "answer": wording.answer(features, result),
        "table": _feature_table(features.head(most_rows), result.run),
        "cut": most_rows if len(features) > most_rows else 0,
        "effects": figures.effect_sizes(features, x_title),
        "evidence": figures.evidence(features, x_title),
        "grid": figures.method_grid(features, result.tests[result.tests["contrast"] == name]),
        "abundances": figures.abundances(features, result),
        "scale": scale_section(features, result.run),
    }


def _overall_table(result: ConsensusResult) -> dict[str, Any]:
    names = result.features.drop_duplicates("feature-id")[["feature-id", "taxon"]]
    rows = result.overall.merge(names).sort_values("score", ascending=False).head(1000)
    return table(rows, {"taxon": "Taxon", "feature-id": "Feature", "score": "Score", "q": "q"}, 10)


def write_consensus(result: ConsensusResult, folder: str | Path) -> None:
    ranked, names = by_evidence(result.features), result.features["contrast"].unique()
    most_rows = MAX_TABLE_ROWS // len(names)
    overlap, jaccard = overlap_tables([result])
    downloads = {"features": ranked, "tests": result.tests, "methods": result.methods}
    downloads |= {"overall": result.overall} if len(result.overall) else {}
    groups = result.samples.groupby("value")["depth"].agg(["size", "median"])
    write_page(
        folder,
        "consensus.html",
        downloads | {"dropped": result.dropped, "overlap": overlap, "jaccard": jaccard},
        run=result.run,
        contrasts=[
            _contrast(ranked[ranked["contrast"] == name], result, most_rows) for name in names
        ],
        samples=len(result.samples),
        groups=[(level, *groups.loc[level]) for level in result.run["levels"]],
        overall=_overall_table(result) if len(result.overall) else None,
        overall_calls=int(result.overall["significant"].sum()),
        overlap=overlap_section(overlap, jaccard),
        methods=result.methods.to_dict("records"),
        dropped=dropped_tables(result.dropped),
        paragraph=wording.methods_paragraph(result),
    )


def write_overlap(results: Sequence[ConsensusResult], folder: str | Path) -> None:
    overlap, jaccard = overlap_tables(results)
    downloads = {"overlap": overlap, "jaccard": jaccard}
    answers = [
        (result.run["column"], wording.answer(features, result))
        for result in results
        for _, features in result.features.groupby("contrast", sort=False)
    ]
    write_page(
        folder,
        "overlap.html",
        downloads,
        overlap=overlap_section(overlap, jaccard),
        answers=answers,
        count=len(results),
    )
