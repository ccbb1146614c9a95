"""Runs the 14 methods on each data set, filtered and not, and judges the claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..methods.runner import MethodRun, Runner
from ..results.simulation import KEYS, REAL, ClaimsResult, SimulationResult
from ..runtime.progress import progress_bar
from ..runtime.threads import using_threads
from ..simulation.sources import as_list, by_source, named_templates, naming
from ..simulation.template import Template, read_template
from ..simulation.validation.characteristics import characteristics
from ..simulation.validation.margins import choose_margins, on_scale
from ..study.checks import require_choice
from ..study.cohort import build_cohort
from ..study.columns import as_labels
from ..study.design_checks import build_design
from ..study.errors import InputError, listing
from ..study.inputs import Inputs
from ..study.options import Options
from .drivers import find_drivers
from .evidence import METHODS, Calls, DataSet
from .hypotheses import F, U, claims
from .judging import judge

PREVALENCE = {U: 0.0, F: 0.1}
Key = tuple[str, str, int]


def _run_methods(data: Template, options: Options) -> tuple[Calls, list[MethodRun], pd.DataFrame]:
    column = data.groups.name
    cohort = build_cohort(Inputs(data.table, data.metadata, None), [column], options)
    tested = as_labels(cohort.metadata[column])
    if len(tested.levels) > 2:
        raise InputError(
            f"The claims are about two groups, and {column!r} has {listing(tested.levels)}. "
            "Filter the table to two."
        )
    design = build_design(tested, cohort.metadata, options, cohort.samples_dropped)[0]
    runs = Runner(cohort.data, options).run(design)
    called = {run.method.name: run.outcome.significant[0] for run in runs if run.outcome}
    hits = pd.DataFrame(called, dtype=bool)
    shallow = cohort.dropped[cohort.dropped["kind"] == "sample"]
    return Calls(hits[hits.any(axis=1)], len(cohort.features)), runs, shallow


def _data_sets(
    real: dict[str, Template], simulations: Sequence[SimulationResult]
) -> Iterator[tuple[Key, Template]]:
    """A simulation goes under the name of the template whose samples and depths it has."""
    yield from (((name, REAL, 0), template) for name, template in real.items())
    names = {template.key: name for name, template in real.items()}
    families: dict[str, list[SimulationResult]] = {}
    for own in simulations:
        key = read_template(own.tables[0], own.metadata, own.run["column"]).key
        name = names.setdefault(key, f"unnamed template {len(names) - len(real) + 1}")
        families.setdefault(name, []).append(own)
    for name, family in families.items():
        for source, own in by_source(family).items():
            for number, table in enumerate(own.tables, 1):
                yield (name, source, number), read_template(table, own.metadata, own.run["column"])


def read_real_tables(
    table: Any, metadata: Any, column: str | None, names: Any
) -> dict[str, Template]:
    if table is None:
        return {}
    if metadata is None or column is None:
        raise InputError("Real tables need `metadata` and `column`.")
    real = {}
    for name, counts, labels in named_templates(table, metadata, names):
        with naming(name):
            real[name] = read_template(counts, labels, column)
    return real


def _overlap(sources: dict[str, list[DataSet]]) -> pd.DataFrame:
    """The profiles, summed over each source's data sets."""
    rows = []
    for source, every in sources.items():
        for side, method in ((side, method) for side in PREVALENCE for method in METHODS):
            profiles = [
                getattr(data, side).profiles.get(method, np.zeros(len(METHODS))) for data in every
            ]
            rows += [(source, side, method, *bar) for bar in enumerate(np.sum(profiles, axis=0))]
    return pd.DataFrame(rows, columns=["source", "data", "method", "agreeing", "hits"])


def run_claims(
    real: dict[str, Template],
    simulations: SimulationResult | Sequence[SimulationResult] | None,
    hiv_template: str | None,
    options: Options,
) -> ClaimsResult:
    min_depth, random_seed, n_jobs = options.min_depth, options.random_seed, options.n_jobs
    options = replace(options, methods=METHODS)
    given = as_list(simulations)
    sources: dict[str, list[DataSet]] = {}
    values, counts, dropped = {}, [], []
    with using_threads(n_jobs):
        if not real and not given:
            raise InputError("There is nothing to judge. Give `table`, `simulations` or both.")
        if hiv_template is not None:
            require_choice("hiv_template", hiv_template, list(real))
        with progress_bar(len(real) + sum(len(own.tables) for own in given), "data set") as bar:
            for key, data in _data_sets(real, given):
                found, where = {}, dict(zip(KEYS, key, strict=True))
                for side, prevalence in PREVALENCE.items():
                    with naming(key[0]):
                        calls, runs, shallow = _run_methods(
                            data, replace(options, min_prevalence=prevalence)
                        )
                    found[side] = calls
                    counts += [
                        (
                            *key,
                            side,
                            r.method.name,
                            r.status,
                            r.reason,
                            calls.features,
                            calls.counts.get(r.method.name, 0),
                        )
                        for r in runs
                    ]
                    dropped.append(pd.concat([data.dropped, shallow]).assign(**where, data=side))
                sources.setdefault(key[1], []).append(DataSet(key[0], key[2], **found))
                values[key] = characteristics(data.table.values, data.groups.values, random_seed)
                bar.update()
        judged = [judge(claims(hiv_template), every, source) for source, every in sources.items()]
        verdicts, outcomes = (
            pd.concat(part, ignore_index=True) for part in zip(*judged, strict=True)
        )
        described = pd.DataFrame(values).T.rename_axis(KEYS)
        margins = choose_margins(described.reset_index())[0]
        drivers = find_drivers(outcomes, described, on_scale(described, margins))
    notes = dict.fromkeys(note for template in real.values() for note in template.notes)
    run = {"random_seed": int(random_seed), "version": __version__, "notes": list(notes)}
    return ClaimsResult(
        verdicts,
        outcomes,
        pd.DataFrame(
            counts, columns=[*KEYS, "data", "method", "status", "reason", "features", "calls"]
        ),
        _overlap(sources),
        *drivers,
        values=described.reset_index(),
        dropped=pd.concat(dropped, ignore_index=True),
        run=run | {"min_depth": min_depth and float(min_depth), "hiv_template": hiv_template},
    )
