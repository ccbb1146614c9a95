"""Thin wrappers around the functions that simulate tables, and judge them."""

from typing import Any

import biom

import q2_dabench

from ..results.simulation import (
    CharacteristicsResult,
    ClaimsResult,
    EquivalenceResult,
    SimulationResult,
    template_names,
)
from ..study.checks import require_whole
from .calls import analyse, in_one_piece, with_report
from .simulation_types import DABenchSimulationDirFmt, read_replicate

VIEWS = {
    "table": biom.Table,
    "other_tables": biom.Table,
    "simulations": SimulationResult,
    "characteristics": CharacteristicsResult,
}


def simulate(ctx: Any, **arguments: Any) -> Any:
    return in_one_piece(ctx, q2_dabench.simulate, "DABenchSimulation", arguments)


def extract_replicate(simulation: DABenchSimulationDirFmt, replicate: int = 1) -> biom.Table:
    paths = simulation.table_paths()
    require_whole("replicate", replicate, 1, len(paths))
    return read_replicate(paths[replicate - 1])


def data_characteristics(ctx: Any, **arguments: Any) -> Any:
    function = q2_dabench.characterise
    return in_one_piece(ctx, function, "DABenchCharacteristics", arguments, VIEWS)


def validate_template(**arguments: Any) -> CharacteristicsResult:
    return analyse(q2_dabench.validate_template, **arguments)


def equivalence_test(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    results = in_one_piece(ctx, q2_dabench.equivalence_test, "DABenchEquivalence", arguments, VIEWS)
    return with_report(ctx, results, "equivalence_heatmap")


def validate_simulation(
    ctx: Any, table: list[Any], names: list[str] | None, alpha: float, **arguments: Any
) -> tuple[Any, Any]:
    named = template_names(len(table), names)
    run = ctx.get_action("dabench", "validate_template")
    parts = [run(own, name=name, **arguments)[0] for own, name in zip(table, named, strict=True)]
    results, report = ctx.get_action("dabench", "equivalence_test")(parts, alpha=alpha)
    return results, report


def check_claims(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    results = in_one_piece(ctx, q2_dabench.check_claims, "DABenchClaims", arguments, VIEWS)
    return with_report(ctx, results, "claims_report")


def equivalence_heatmap(output_dir: str, results: EquivalenceResult) -> None:
    q2_dabench.write_report(results, output_dir)


def claims_report(output_dir: str, results: ClaimsResult) -> None:
    q2_dabench.write_report(results, output_dir)
