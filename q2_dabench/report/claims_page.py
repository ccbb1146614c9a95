"""The report on the claims about the methods."""

from pathlib import Path

import pandas as pd

from ..results.simulation import ClaimsResult
from . import plotting as plot
from .overlap_figures import profile_figure
from .plotting import Figure
from .render import table, write_page

COLOURS = {"validated": "#009e73", "not validated": plot.UP, "undecided": plot.GREY}
SIDES = ("unfiltered", "filtered")


def _intervals(claims: pd.DataFrame) -> Figure | None:
    own = claims[claims["lower"].notna()]
    if own.empty:
        return None
    errors = {"array": own["upper"] - own["value"], "arrayminus": own["value"] - own["lower"]}
    trace = {
        "mode": "markers",
        "x": own["value"],
        "y": list(range(len(own))),
        "error_x": errors | {"color": plot.GREY, "width": 0},
        "marker": {"color": own["verdict"].map(COLOURS), "size": 9},
        "text": own["text"],
        "hoverinfo": "text+x",
    }
    x = plot.axis("Share of data sets in which it holds", range=[-0.02, 1.02])
    bound = plot.line((0.95, 0.95), (0, 1), yref="paper")
    y = plot.named_axis(list(own["claim"]))
    return plot.figure([trace], 90 + 18 * len(own), xaxis=x, yaxis=y, shapes=[bound])


def _shares(calls: pd.DataFrame) -> Figure | None:
    ran = calls[calls["status"] == "ok"]
    if ran.empty:
        return None
    ran = ran.assign(percent=100 * ran["calls"] / ran["features"])
    means = ran.groupby(["template", "method"], sort=False)["percent"].mean().reset_index()
    return plot.shares_by_method(plot.wide(means, "template", "method", "percent"))


def _section(result: ClaimsResult, source: str) -> dict[str, object]:
    own = {k: v[v["source"] == source] for k, v in vars(result).items() if k != "run"}
    claims, calls, overlap = own["claims"], own["calls"], own["overlap"]
    headings = {"claim": "Claim", "text": "Statement", "data": "Data", "verdict": "Verdict"}
    headings |= {"judged": "Data sets", "measure": "Measure", "value": "Value"}
    headings |= {"lower": "Lower bound", "reason": "Note"}
    term = {"claim": "Claim", "characteristic": "Characteristic"}
    profiles = {
        side: plot.wide(overlap[overlap["data"] == side], "method", "agreeing", "hits").round()
        for side in SIDES
    }
    return {
        "name": source,
        "data_sets": len(own["values"]),
        "verdicts": claims["verdict"].value_counts().to_dict(),
        "claims": table(claims, headings, len(claims)),
        "intervals": _intervals(claims),
        "profiles": {
            side: profile_figure(counts.astype(int), "Other methods that agree")
            for side, counts in profiles.items()
        },
        "shares": {side: _shares(calls[calls["data"] == side]) for side in SIDES},
        "mismatches": table(own["mismatches"], term | {"slope": "Slope", "p": "p"}),
        "predictors": table(own["predictors"], term | {"log_odds": "Log odds per SD"}),
        "trees": table(
            own["trees"],
            {"claim": "Claim", "rule": "Where", "judged": "Data sets", "share": "Holds in"},
        ),
    }


def write_claims(result: ClaimsResult, folder: str | Path) -> None:
    failed = result.calls[result.calls["status"] != "ok"]
    where = {"template": "Template", "source": "Source", "replicate": "Replicate", "data": "Data"}
    write_page(
        folder,
        "claims.html",
        {name: value for name, value in vars(result).items() if name != "run"},
        run=result.run,
        sources=[
            _section(result, source) for source in result.values["source"].value_counts().index
        ],
        failed=table(failed, where | {"method": "Method", "reason": "Why"}),
        dropped=table(result.dropped, where | {"id": "Sample", "reason": "Why"}),
    )
