"""From the rules' outcomes to verdicts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..stats.pvalues import exact_interval
from . import collection_rules
from .collection_rules import USUALLY
from .evidence import DataSet, Unknown
from .hypotheses import Claim

MIN_DATA_SETS = 21
VALIDATED, REJECTED, UNDECIDED = "validated", "not validated", "undecided"


def _data_sets_needed(share: float, judged: int) -> int:
    """How many would settle a `usually` claim, if its share stayed as it is."""
    first = max(judged + 1, MIN_DATA_SETS)
    sizes = np.append(
        np.arange(first, first + 100), np.geomspace(first + 100, 100 * first, 50).round()
    )
    lower, upper = exact_interval(np.rint(share * sizes), sizes)
    settled = (lower >= USUALLY) | (upper < USUALLY)
    return int(sizes[settled.argmax() if settled.any() else -1])


def judge_share(kind: str, held: int, judged: int) -> dict[str, Any]:
    share, (lower, upper) = (
        held / judged if judged else np.nan,
        exact_interval(*np.array([held, judged])),
    )
    found = {"judged": judged, "held": held, "measure": "share of data sets", "value": share}
    found |= {"lower": float(lower), "upper": float(upper)} if judged else {}
    if kind == "sometimes":
        verdict, needed = VALIDATED if held else REJECTED, MIN_DATA_SETS
    else:
        verdict = VALIDATED if lower >= USUALLY else REJECTED if upper < USUALLY else UNDECIDED
        needed = _data_sets_needed(share if judged else 1, judged)
    if judged < MIN_DATA_SETS or verdict == UNDECIDED:
        reason = f"It needs about {needed:,} data sets that can tell, and has {judged:,}."
        return found | {"verdict": UNDECIDED, "needed": needed, "reason": reason}
    mostly = kind == "usually" and verdict == REJECTED and lower > 0.5
    return found | {"verdict": verdict, "reason": "It holds in most data sets." * bool(mostly)}


def _judge_overall(claim: Claim, every: Sequence[DataSet]) -> dict[str, Any]:
    undecided = {"judged": len(every), "verdict": UNDECIDED}
    if len(every) < MIN_DATA_SETS:
        reason = f"It needs {MIN_DATA_SETS} data sets, and has {len(every)}."
        return undecided | {"needed": MIN_DATA_SETS, "reason": reason}
    try:
        measure, value, holds = claim.rule(every, *claim.arguments)
    except Unknown:
        needs = "two templates with replicates, and methods that ran on all of them"
        if claim.rule is collection_rules.leads_in_template:
            needs = "that study among the templates, named in `hiv_template`"
        return undecided | {"reason": f"It needs {needs}."}
    verdict = VALIDATED if holds else REJECTED
    return {"judged": len(every), "measure": measure, "value": value, "verdict": verdict}


def judge(
    claims: Sequence[Claim], every: Sequence[DataSet], source: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each claim's verdict on one source's data sets, and its outcome in those that can tell."""
    blank = {"judged": 0, "held": 0, "measure": "", "value": np.nan, "lower": np.nan}
    blank |= {"upper": np.nan, "verdict": "", "needed": 0, "reason": ""}
    verdicts, outcomes = [], []
    for claim in claims:
        if claim.kind == "overall":
            found = _judge_overall(claim, every)
        else:
            own = []
            for data in every:
                with suppress(Unknown):
                    holds = claim.of_data_set(data, every)
                    own.append((data.template, source, data.replicate, claim.name, holds))
            found = judge_share(claim.kind, sum(row[-1] for row in own), len(own))
            outcomes += own
        about = {"source": source, "claim": claim.name, "text": claim.text, "data": claim.data}
        verdicts.append(about | {"kind": claim.kind} | blank | found)
    types = {
        "template": object,
        "source": object,
        "replicate": "int64",
        "claim": object,
        "holds": bool,
    }
    return pd.DataFrame(verdicts), pd.DataFrame(outcomes, columns=list(types)).astype(types)
