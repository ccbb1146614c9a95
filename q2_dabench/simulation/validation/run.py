"""From templates and their simulations to characteristics, and on to the equivalence tests."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from ... import __version__
from ...results.simulation import (
    KEYS,
    REAL,
    CharacteristicsResult,
    EquivalenceResult,
    SimulationResult,
)
from ...runtime.threads import parallel_map, using_threads
from ...study.checks import require_whole
from ...study.errors import InputError
from ...study.options import Options
from ..simulate import MAX_REPLICATES, Pipeline, Simulator
from ..template import Template, named_templates, read_template
from .characteristics import NAMES, characteristics
from .equivalence import equivalence_test
from .realism import classifier_auc, nearest_real

COMPARED = ("copula", "metasparsim", "sparsedossa2")
OTHER = "other"
Tables = list[tuple[sparse.csr_matrix, Any]]  # Counts, and the samples' group codes.


@contextmanager
def naming(template: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {template!r}: {error}") from error


def _describe(
    template: Template, name: str, sources: Iterable[tuple[str, Tables]], seed: int
) -> CharacteristicsResult:
    """`sources` is read one at a time, so that only one's tables are in memory."""
    real = template.table.values
    rows, samples = [(name, REAL, 0, *characteristics(real, template.groups.values, seed))], []
    for source, tables in sources:
        found = parallel_map(lambda table: characteristics(*table, seed), tables)
        rows += [(name, source, number, *own) for number, own in enumerate(found, 1)]
        simulated, among_real = np.mean([nearest_real(real, own) for own, _ in tables[:5]], axis=0)
        ratio = simulated / among_real if among_real > 0 else float("nan")
        samples.append((name, source, classifier_auc(real, tables[0][0], seed), ratio))
    figures = pd.DataFrame(samples, columns=[*KEYS[:2], "auc", "nearest_ratio"])
    return CharacteristicsResult(
        values=pd.DataFrame(rows, columns=[*KEYS, *NAMES]),
        samples=figures.astype({"auc": float, "nearest_ratio": float}).reset_index(drop=True),
        dropped=template.dropped.assign(template=name),
        run={"random_seed": int(seed), "version": __version__, "notes": list(template.notes)},
    )


def source_names(simulations: Sequence[SimulationResult]) -> list[str]:
    """Simulations of one template by the same pipeline are told apart by a number."""
    names = [simulation.run["source"] for simulation in simulations]
    repeats = [names[:i].count(name) for i, name in enumerate(names)]
    return [f"{name} ({k + 1})" if k else name for name, k in zip(names, repeats, strict=True)]


def characterise(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    simulations: SimulationResult | Sequence[SimulationResult] = (),
    other_tables: Sequence[biom.Table | pd.DataFrame] = (),
    name: str = "template",
    random_seed: int = 0,
    n_jobs: int | None = None,
) -> CharacteristicsResult:
    """The characteristics of a template and of its simulations, for `equivalence_test`.

    `other_tables` are replicates from another simulator, with the template's features. Their
    samples must be in `metadata`.
    """
    Options(random_seed=random_seed, n_jobs=n_jobs)
    given = [simulations] if isinstance(simulations, SimulationResult) else simulations
    sources: list[tuple[str, Sequence[Any], pd.DataFrame, str]] = [
        (source, own.tables, own.metadata, own.run["column"])
        for source, own in zip(source_names(given), given, strict=True)
    ]
    sources += [(OTHER, other_tables, metadata, column)] * bool(len(other_tables))

    def read(source: str, tables: Sequence[Any], *labels: Any) -> tuple[str, Tables]:
        with naming(source):
            parts = [read_template(one, *labels) for one in tables]
        if any(list(part.table.features) != list(template.table.features) for part in parts):
            raise InputError(
                f"The tables of {source!r} do not have the features of {name!r}. Give each "
                "simulation with its own template, and keep features that have no read."
            )
        return source, [(part.table.values, part.groups.values) for part in parts]

    with using_threads(n_jobs):
        template = read_template(table, metadata, column)
        return _describe(template, str(name), (read(*own) for own in sources), random_seed)


def validate_template(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    name: str = "template",
    simulators: Sequence[str] = COMPARED,
    all_pipelines: bool = False,
    replicates: int = 10,
    random_seed: int = 0,
    n_jobs: int | None = None,
) -> CharacteristicsResult:
    """One template's part of `validate_simulation`."""
    Options(random_seed=random_seed, n_jobs=n_jobs)
    require_whole("replicates", replicates, 2, MAX_REPLICATES)
    switches: Sequence[bool | None] = [False, True] if all_pipelines else [None]
    chosen = [simulators] if isinstance(simulators, str) else simulators
    pipelines = dict.fromkeys(
        Pipeline.of(s, a, b) for s, b, a in product(chosen, switches, switches)
    )
    with using_threads(n_jobs), naming(name):
        template = read_template(table, metadata, column)
        simulator, groups = Simulator(template, random_seed), template.groups.values
        sources = (
            (own.name, [(one.counts, groups) for one in simulator.draw(own, replicates)])
            for own in pipelines
        )
        return _describe(template, name, sources, random_seed)


def validate_simulation(
    table: Any,
    metadata: pd.DataFrame | Sequence[pd.DataFrame],
    column: str,
    *,
    names: Sequence[str] | None = None,
    alpha: float = 0.05,
    **options: Any,
) -> EquivalenceResult:
    """Simulate from each template, and test how alike the results are.

    `table` and `metadata` may be lists. `options` are `simulators`, `all_pipelines` (the four
    settings of the two switches, not only the best), `replicates`, `random_seed` and `n_jobs`.
    """
    Options(alpha=alpha)
    parts = [
        validate_template(*study, column, name=name, **options)
        for name, study in named_templates(table, metadata, names).items()
    ]
    return equivalence_test(parts, alpha=alpha)
