"""Thin wrappers around the package's functions. Their signatures come from `signatures`."""

from collections.abc import Callable
from typing import Any

import q2_dabench

from ..results import (
    ComparisonResult,
    ConsensusResult,
    CrossStudyResult,
    PermanovaResult,
    PowerResult,
    ShuffleResult,
    SplitHalfResult,
)
from .calls import analyse, in_one_piece, viewed, with_report
from .signatures import REQUIRED, VIEWS


def _in_batches(ctx: Any, name: str, num_partitions: int, **arguments: Any) -> tuple[Any, Any]:
    batches = min(num_partitions, arguments["replicates"])
    run = ctx.get_action("dabench", f"{name}_batch")
    parts = [run(**arguments, batch=i + 1, batches=batches)[0] for i in range(batches)]
    return with_report(ctx, ctx.get_action("dabench", f"merge_{name}")(parts)[0], f"{name}_report")


def consensus_differential_abundance(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    function = q2_dabench.consensus_differential_abundance
    return with_report(
        ctx, in_one_piece(ctx, function, "DABenchConsensus", arguments), "consensus_report"
    )


def permanova(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    results = in_one_piece(ctx, q2_dabench.permanova, "DABenchPermanova", arguments)
    return with_report(ctx, results, "permanova_report")


def shuffle_fdr(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    return _in_batches(ctx, "shuffle", **arguments)


def estimate_power(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    return _in_batches(ctx, "power", **arguments)


def cross_study_consistency(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    inputs = {name: value for name, value in arguments.items() if name in (*REQUIRED, *VIEWS)}
    studies = analyse(q2_dabench.list_studies, **viewed(inputs))
    run = ctx.get_action("dabench", "consensus_of_study")
    parts = [run(**arguments, study=name)[0] for name in studies]
    settings = {name: arguments[name] for name in ("alpha", "random_seed")}
    results, report = ctx.get_action("dabench", "combine_studies")(parts, **settings)
    return results, report


def _of_studies(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda studies, **options: function(studies, **options)


def combine_studies(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    function = _of_studies(q2_dabench.combine_studies)
    results = in_one_piece(ctx, function, "DABenchCrossStudy", arguments)
    return with_report(ctx, results, "cross_study_report")


def compare_methods(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    function = _of_studies(q2_dabench.compare_methods)
    results = in_one_piece(ctx, function, "DABenchComparison", arguments)
    return with_report(ctx, results, "comparison_report")


def split_half_replicability(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    results = in_one_piece(ctx, q2_dabench.split_half_replicability, "DABenchSplitHalf", arguments)
    return with_report(ctx, results, "split_half_report")


def consensus_of_study(**arguments: Any) -> ConsensusResult:
    return analyse(q2_dabench.consensus_of_study, **arguments)


def shuffle_batch(**arguments: Any) -> ShuffleResult:
    return analyse(q2_dabench.shuffle_fdr, **arguments)


def power_batch(**arguments: Any) -> PowerResult:
    return analyse(q2_dabench.estimate_power, **arguments)


def merge_shuffle(parts: ShuffleResult) -> ShuffleResult:
    return q2_dabench.merge_shuffles(parts)


def merge_power(parts: PowerResult) -> PowerResult:
    return q2_dabench.merge_power(parts)


def consensus_report(output_dir: str, results: ConsensusResult) -> None:
    q2_dabench.write_report(results, output_dir)


def overlap_profiles(output_dir: str, results: ConsensusResult) -> None:
    q2_dabench.write_report(results, output_dir)


def shuffle_report(output_dir: str, results: ShuffleResult) -> None:
    q2_dabench.write_report(results, output_dir)


def power_report(output_dir: str, results: PowerResult) -> None:
    q2_dabench.write_report(results, output_dir)


def permanova_report(output_dir: str, results: PermanovaResult) -> None:
    q2_dabench.write_report(results, output_dir)


def cross_study_report(output_dir: str, results: CrossStudyResult) -> None:
    q2_dabench.write_report(results, output_dir)


def comparison_report(output_dir: str, results: ComparisonResult) -> None:
    q2_dabench.write_report(results, output_dir)


def split_half_report(output_dir: str, results: SplitHalfResult) -> None:
    q2_dabench.write_report(results, output_dir)
