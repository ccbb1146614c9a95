"""The actions that estimate microbial loads, and judge what they add."""

from typing import Any

import qiime2
from q2_types.feature_table import BIOMV210Format, FeatureTable, Frequency
from qiime2.plugin import Visualization

import q2_dabench

from ..loads.model import LoadModel
from ..loads.settings import BOOTSTRAP_DRAWS, DEFAULT_ESTIMATOR
from ..results.loads import AbsoluteAbundanceResult, LoadResult, RepresentationResult
from ..results.storage import write_result
from .calls import analyse, in_one_piece, viewed, with_report
from .load_types import (
    DABenchLoadModel,
    DABenchLoadModelDirFmt,
    DABenchLoadModelFormat,
    DABenchLoads,
    DABenchLoadsDirFmt,
    DABenchRepresentations,
)
from .parameters import INPUTS, LOAD_INPUTS
from .signatures import VIEWS, register_analysis, register_report, results_and_report
from .transformers import stored_table

_VIEWS = VIEWS | {"model": LoadModel}
_INPUTS = INPUTS | {"table": (INPUTS["table"][0], "Read counts, not rarefied, or proportions.")}
_FIRST = ("ctx", "table", "metadata", "load_column")
_FITTING = [
    "metadata",
    "load_column",
    "subject",
    "estimator",
    "compare",
    "level",
    "random_seed",
    "n_jobs",
]


def estimate_absolute_abundance(ctx: Any, **arguments: Any) -> tuple[Any, Any, Any]:
    result = analyse(q2_dabench.estimate_absolute_abundance, **viewed(arguments, _VIEWS))
    file = BIOMV210Format()
    with file.open() as hdf5:  # q2-types would drop the ID that marks the table as absolute.
        result.table.to_hdf5(hdf5, generated_by="q2-dabench")
    table = ctx.make_artifact("FeatureTable[Frequency]", file)
    loads = ctx.make_artifact("DABenchLoads", result)
    return table, *with_report(ctx, loads, "load_report")


def fit_load_model(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    model = in_one_piece(ctx, q2_dabench.fit_load_model, "DABenchLoadModel", arguments)
    return with_report(ctx, model, "load_model_report")


def compare_representations(ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    function = q2_dabench.compare_representations
    results = in_one_piece(ctx, function, "DABenchRepresentations", arguments)
    return with_report(ctx, results, "representations_report")


def load_report(output_dir: str, results: LoadResult) -> None:
    q2_dabench.write_report(results, output_dir)


def load_model_report(output_dir: str, results: LoadModel) -> None:
    q2_dabench.write_report(results, output_dir)


def representations_report(output_dir: str, results: RepresentationResult) -> None:
    q2_dabench.write_report(results, output_dir)


def _write_model(model: LoadModel) -> DABenchLoadModelFormat:
    file = DABenchLoadModelFormat()
    file.path.write_text(model.to_json(), encoding="utf-8")
    return file


def _read_model(file: DABenchLoadModelFormat) -> LoadModel:
    return LoadModel.from_json(file.path.read_text(encoding="utf-8"))


def _write_loads(result: AbsoluteAbundanceResult) -> DABenchLoadsDirFmt:
    """Without its table, which is an artifact of its own."""
    folder = DABenchLoadsDirFmt()
    write_result(folder.schema, result, folder.path)
    return folder


def _loads_as_metadata(folder: DABenchLoadsDirFmt) -> qiime2.Metadata:
    return qiime2.Metadata(stored_table(folder, "loads"))


def register(plugin: Any, citations: Any) -> None:
    plugin.register_formats(DABenchLoadModelFormat, DABenchLoadModelDirFmt)
    plugin.register_semantic_types(DABenchLoadModel)
    plugin.register_artifact_class(DABenchLoadModel, DABenchLoadModelDirFmt)
    for transformer in (_write_model, _read_model, _write_loads, _loads_as_metadata):
        plugin.register_transformer(transformer)

    cited = [citations["chen2016"], citations["miller1984"]]
    register_analysis(
        plugin.pipelines,
        estimate_absolute_abundance,
        _FITTING,
        {"estimator": DEFAULT_ESTIMATOR, "metadata": None, "load_column": None},
        _INPUTS | {"model": (DABenchLoadModel, "A fitted model to reuse. It needs no loads.")},
        views=_VIEWS,
        required=_FIRST,
        outputs=[
            ("absolute_table", FeatureTable[Frequency]),
            ("loads", DABenchLoads),
            ("report", Visualization),
        ],
        output_descriptions={
            "absolute_table": "Each sample's proportions times its load: not read counts.",
            "loads": "Each sample's load and its 90% interval. Usable as metadata.",
            "report": "How good the predictions are, on held-out samples.",
        },
        name="Turn a table into absolute abundances, from some measured loads.",
        description="Keeps the measured microbial loads, and predicts the others from composition. "
        "A model with no skill on held-out samples is refused.",
        citations=cited,
    )
    register_analysis(
        plugin.pipelines,
        fit_load_model,
        _FITTING,
        {"estimator": DEFAULT_ESTIMATOR},
        _INPUTS,
        required=_FIRST,
        outputs=[("model", DABenchLoadModel), ("report", Visualization)],
        output_descriptions={"model": "The model, as JSON.", "report": "Its held-out accuracy."},
        name="Fit a model of microbial load, to reuse on other tables.",
        description="For estimate-absolute-abundance. To match another study's features by taxon "
        "name, give a taxonomy and a level.",
        citations=cited,
    )
    register_analysis(
        plugin.pipelines,
        compare_representations,
        ["metadata", "column", "load_column", "subject", "models", "bootstrap", "categorical"]
        + ["numeric", "level", "min_prevalence", "random_seed", "n_jobs"],
        {"bootstrap": BOOTSTRAP_DRAWS},
        LOAD_INPUTS | _INPUTS,
        name="Test whether absolute abundances predict a host variable better than relative ones.",
        description="Cross-validates the same models on both, and bootstraps the difference.",
        **results_and_report(DABenchRepresentations, "Scores, differences and importances."),
    )
    for function, kind, command in [
        (load_report, DABenchLoads, "estimate-absolute-abundance"),
        (load_model_report, DABenchLoadModel, "fit-load-model"),
        (representations_report, DABenchRepresentations, "compare-representations"),
    ]:
        register_report(
            plugin, function, kind, f"Draw the report of {command}.", "From its stored results."
        )
