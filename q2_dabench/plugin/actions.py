"""Thin wrappers around the package's functions. Their signatures come from `signatures`."""

from collections.abc import Callable
from typing import Any

import biom
import pandas as pd
import qiime2

import q2_dabench

from ..results import ConsensusResult, PermanovaResult, PowerResult, ShuffleResult
from .parameters import INPUTS


def _metadata_frame(metadata: qiime2.Metadata) -> pd.DataFrame:
    """A text column made only of numbers was declared categorical by `#q2:types`."""
    frame = metadata.to_dataframe()
    for name in frame.select_dtypes(exclude="number"):
        if pd.to_numeric(frame[name].dropna(), errors="coerce").notna().all():
            frame[name] = frame[name].astype("category")
    return frame


def _analyse(function: Callable[..., Any], metadata: qiime2.Metadata, **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value is not None}
    return function(metadata=_metadata_frame(metadata), **given)


def _with_report(ctx: Any, results: Any, visualizer: str) -> tuple[Any, Any]:
    return results, ctx.get_action("dabench", visualizer)(results)[0]


def _in_one_piece(
    ctx: Any, function: Callable[..., Any], semantic_type: str, arguments: dict
) -> Any:
    taxonomy = arguments["taxonomy"]
    views = {"table": arguments["table"].view(biom.Table)}
    views["taxonomy"] = None if taxonomy is None else taxonomy.view(pd.Series)
    return ctx.make_artifact(semantic_type, _analyse(function, **arguments | views))


def _in_batches(ctx: Any, name: str, num_partitions: int, **arguments: Any) -> tuple[Any, Any]:
    run, batches = (
        ctx.get_action("dabench", f"{name}_batch"),
        min(num_partitions, arguments["replicates"]),
    )
    # QIIME 2 recognises a finished batch only if its inputs come first, then its parameters in order.
    arguments = {name: arguments[name] for name in INPUTS} | arguments
    parts = [run(**arguments, batch=i + 1, batches=batches)[0] for i in range(batches)]
    return _with_report(ctx, ctx.get_action("dabench", f"merge_{name}")(parts)[0], f"{name}_report")


def consensus_differential_abundance(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    function = q2_dabench.consensus_differential_abundance
    return _with_report(
        ctx, _in_one_piece(ctx, function, "DABenchConsensus", arguments), "consensus_report"
    )


def permanova(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    results = _in_one_piece(ctx, q2_dabench.permanova, "DABenchPermanova", arguments)
    return _with_report(ctx, results, "permanova_report")


def shuffle_fdr(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    return _in_batches(ctx, "shuffle", **arguments)


def estimate_power(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    return _in_batches(ctx, "power", **arguments)


def shuffle_batch(**arguments: Any) -> ShuffleResult:
    return _analyse(q2_dabench.shuffle_fdr, **arguments)


def power_batch(**arguments: Any) -> PowerResult:
    return _analyse(q2_dabench.estimate_power, **arguments)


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
