"""Look-alike tables with known truth."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Real

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from .. import __version__
from ..results.simulation import SIMULATORS, SimulationResult
from ..runtime.arrays import Array
from ..runtime.progress import progress_bar
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map, using_threads
from ..study.checks import require_choice, require_whole
from ..study.errors import InputError
from ..study.options import Options
from .differential import draw_differential, template_p_values
from .implant import Scenario, apply_changes, choose_changes
from .models import metasparsim, sparsedossa
from .models.copula import Copula
from .models.per_group import PerGroup
from .reads import at_depths
from .sparsity import match_sparsity
from .template import Template, read_template

MAX_REPLICATES = 1000
MAX_CELLS = 500_000_000  # Non-zero ones, over all replicates: 6 GB.
# Each simulator's best pipeline: whether to adjust sparsity, and effect size.
BEST = {"copula": (False, True), "metasparsim": (True, True), "sparsedossa2": (True, False)}


@dataclass(frozen=True)
class Pipeline:
    simulator: str
    adjust_sparsity: bool
    adjust_effect_size: bool

    @classmethod
    def of(
        cls, simulator: str, sparsity: bool | None = None, effect_size: bool | None = None
    ) -> "Pipeline":
        require_choice("simulator", simulator, SIMULATORS)
        if simulator == "implant":
            return cls(simulator, False, False)
        given = zip((sparsity, effect_size), BEST[simulator], strict=True)
        return cls(simulator, *(best if own is None else bool(own) for own, best in given))

    @property
    def name(self) -> str:
        steps = ["sparsity"] * self.adjust_sparsity + ["effect size"] * self.adjust_effect_size
        return " + ".join([self.simulator, *steps])


@dataclass(frozen=True)
class Replicate:
    counts: sparse.csr_matrix
    higher_in: Array  # Per feature, the code of the group that has most of it. -1 if null.


class Simulator:
    """Calibrates on a template once, for any number of pipelines."""

    def __init__(
        self,
        template: Template,
        seed: int,
        scenario: Scenario | None = None,
        correlation_penalty: float = 1.0,
    ) -> None:
        self.template, self.seed, self.penalty = template, seed, correlation_penalty
        self.scenario = scenario or Scenario(4.0)
        self._models: dict[str, Copula | PerGroup] = {}

    @cached_property
    def p_values(self) -> Array:
        return template_p_values(self.template, self.seed)

    def _calibrate(self, pipeline: Pipeline) -> None:
        """Before the replicates, whose threads would each do it."""
        fits: dict[str, Callable[[Template], Copula | PerGroup]] = {
            "copula": Copula,
            "metasparsim": metasparsim.calibrate,
            "sparsedossa2": lambda template: sparsedossa.calibrate(template, self.penalty),
        }
        if pipeline.simulator in fits.keys() - self._models.keys():
            self._models[pipeline.simulator] = fits[pipeline.simulator](self.template)
        model = self._models.get(pipeline.simulator)
        if pipeline.adjust_effect_size:
            _ = self.p_values, getattr(model, "pooled", None)

    def _implanted(self, random: np.random.Generator) -> Replicate:
        """Shuffling the samples undoes the real difference. Each keeps its depth."""
        table, codes = self.template.table, self.template.groups.values
        order = random.permutation(len(codes))
        cells, last = table.values[:, order].tocoo(), codes.max()
        truth = choose_changes(table.occurrences > 0, self.scenario, random)
        cells.data = apply_changes(
            cells.data,
            truth[cells.row],
            codes[cells.col] == last,
            self.scenario.fold_change,
            random,
        )
        higher_in = np.select([truth > 0, truth < 0], [last, 0], -1)
        return Replicate(at_depths(cells, table.depths[order], random).tocsr(), higher_in)

    def _replicate(self, pipeline: Pipeline, number: int) -> Replicate:
        table, random = self.template.table, stream(self.seed, pipeline.simulator, number)
        if pipeline.simulator == "implant":
            return self._implanted(random)
        model, differential = self._models[pipeline.simulator], table.occurrences > 0
        if pipeline.adjust_effect_size:
            differential = draw_differential(self.p_values, self.template, random)
        counts = model.draw(differential, random)
        if pipeline.adjust_sparsity:
            counts = match_sparsity(counts, table.values, differential, random)
        counts = at_depths(counts, table.depths, random).tocsr()
        return Replicate(counts, np.where(differential, model.highest, -1))

    def draw(self, pipeline: Pipeline, replicates: int) -> list[Replicate]:
        require_whole("replicates", replicates, 1, MAX_REPLICATES)
        if replicates > (most := MAX_CELLS // self.template.table.values.nnz):
            raise InputError(
                f"{replicates} replicates of this table would hold over {MAX_CELLS:,} counts. "
                f"Ask for at most {most}, and use another `random_seed` for more."
            )
        self._calibrate(pipeline)
        with progress_bar(replicates, "replicate") as bar:

            def one(number: int) -> Replicate:
                bar.update()
                return self._replicate(pipeline, number)

            return parallel_map(one, range(1, replicates + 1))


def _require_between(name: str, value: object, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low < float(value) <= high):
        raise InputError(f"`{name}` is {value!r}. It must be above {low:g}, and at most {high:g}.")


def _truth_table(template: Template, replicates: list[Replicate]) -> pd.DataFrame:
    features, codes = template.table.features, np.concatenate([r.higher_in for r in replicates])
    columns = {
        "replicate": np.repeat(np.arange(len(replicates)) + 1, len(features)),
        "feature-id": np.tile(features, len(replicates)),
        "differential": codes >= 0,
        "higher_in": np.array([*template.groups.levels, ""], object)[codes],
    }
    return pd.DataFrame(columns)


def simulate(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    column: str,
    *,
    simulator: str = "copula",
    replicates: int = 10,
    adjust_sparsity: bool | None = None,
    adjust_effect_size: bool | None = None,
    fold_change: float = 4.0,
    share_changed: float = 0.1,
    correlation_penalty: float = 1.0,
    random_seed: int = 0,
    n_jobs: int | None = None,
) -> SimulationResult:
    """Draw tables that look like `table`, with its samples, groups and depths.

    The two switches default to the simulator's best pipeline. `fold_change` and `share_changed`
    are for `implant`. A `correlation_penalty` below 1 turns on the copula of `sparsedossa2`.
    Replicates are numbered from 1: `truth` calls `tables[0]` replicate 1.
    """
    Options(random_seed=random_seed, n_jobs=n_jobs)
    pipeline = Pipeline.of(simulator, adjust_sparsity, adjust_effect_size)
    _require_between("fold_change", fold_change, 1, 1e6)
    _require_between("share_changed", share_changed, 0, 1)
    _require_between("correlation_penalty", correlation_penalty, 0, 1)
    with using_threads(n_jobs):
        template = read_template(table, metadata, column)
        scenario = Scenario(fold_change, share_changed)
        drawn = Simulator(template, random_seed, scenario, correlation_penalty).draw(
            pipeline, replicates
        )
    own = {
        "implant": {"fold_change": float(fold_change), "share_changed": float(share_changed)},
        "sparsedossa2": {"correlation_penalty": float(correlation_penalty)},
    }
    run = asdict(pipeline) | own.get(simulator, {})
    run |= {"source": pipeline.name, "column": column, "replicates": int(replicates)}
    run |= {"random_seed": int(random_seed), "version": __version__, "notes": list(template.notes)}
    ids = template.table.features, template.table.samples
    return SimulationResult(
        tables=tuple(biom.Table(one.counts, *ids, validate=False) for one in drawn),
        metadata=template.metadata,
        truth=_truth_table(template, drawn),
        dropped=template.dropped,
        run=run,
    )
