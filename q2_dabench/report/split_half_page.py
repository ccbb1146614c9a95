"""The report on split-half replicability."""

from pathlib import Path

from ..results import CONSENSUS, SplitHalfResult
from . import plotting as plot
from .render import dropped_tables, table, write_page


def write_split_half(result: SplitHalfResult, folder: str | Path) -> None:
    by_method = result.replicates.query("status == 'ok'").groupby("method", sort=False)
    shares = {name: 100 * rows["recurring"] / rows["calls"] for name, rows in by_method}
    headings = {
        "method": "Method",
        "replicates": "Splits",
        "mean_calls": "Calls per half",
        "share_recurring": "Share recurring",
        "share_contradicted": "Share contradicted",
        "reason": "Why not run",
    }
    write_page(
        folder,
        "split_half.html",
        {name: getattr(result, name) for name in ("summary", "replicates", "dropped")},
        run=result.run,
        consensus=result.summary.set_index("method").loc[CONSENSUS].to_dict(),
        table=table(result.summary, headings, 25),
        shares=plot.strips(shares, plot.axis("% of calls that recur", range=[-2, 102])),
        dropped=dropped_tables(result.dropped),
    )
