"""The PERMANOVA report."""

from pathlib import Path

from ..results import PermanovaResult
from . import plotting as plot
from .render import dropped_tables, table, write_page


def write_permanova(result: PermanovaResult, folder: str | Path) -> None:
    terms = result.terms.sort_values("r2", ascending=False)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": 100 * terms["r2"],
        "marker": {"color": plot.DOWN},
    }
    x, y = (
        plot.axis("% of variation"),
        plot.named_axis([plot.text(term, 40) for term in terms["term"]]),
    )
    headings = {"term": "Term", "df": "df", "sum_of_squares": "Sum of squares", "r2": "R²"}
    write_page(
        folder,
        "permanova.html",
        {"terms": result.terms, "dropped": result.dropped},
        run=result.run,
        largest=terms.iloc[0].to_dict(),
        table=table(terms, headings | {"f": "Pseudo-F", "p": "p"}),
        bars=plot.figure([bars | {"hoverinfo": "x"}], 100 + 36 * len(terms), xaxis=x, yaxis=y),
        dropped=dropped_tables(result.dropped),
    )
