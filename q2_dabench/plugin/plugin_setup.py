"""What the plugin registers."""

from typing import Any

from qiime2.plugin import Citations, List, Plugin

from .. import __version__
from ..methods.registry import METHODS
from . import actions, formats, loads, simulation, transformers
from .examples import examples_of
from .parameters import LOAD_INPUTS, RESULT_INPUTS, STUDY_INPUTS
from .result_types import (
    DABenchComparison,
    DABenchConsensus,
    DABenchCrossStudy,
    DABenchPermanova,
    DABenchPower,
    DABenchShuffle,
    DABenchSplitHalf,
)
from .signatures import register_analysis, register_report, results_and_report

citations = Citations.load("citations.bib", package=__package__)
plugin = Plugin(
    name="dabench",
    version=__version__,
    website="https://library.qiime2.org",
    package="q2_dabench",
    short_description="Differential abundance by many methods, with a calibrated consensus.",
    description="Runs the common differential abundance methods without R, forms a consensus "
    "with a false discovery rate, and measures false positives and power on your own data.",
    citations=[citations["nearing2022"]],
    user_support_text="See the README and docs/ in the q2-dabench source.",
)

plugin.register_formats(formats.DABenchRunFormat, formats.DABenchTableFormat)
for semantic_type, folder_format in formats.FOLDERS:
    plugin.register_formats(folder_format)
    plugin.register_semantic_types(semantic_type)
    plugin.register_artifact_class(semantic_type, folder_format)
    transformers.register_views(plugin, folder_format)
plugin.register_transformer(transformers.consensus_as_metadata)

_METHOD_CITATIONS = [citations[key] for key in dict.fromkeys(m.citation for m in METHODS.values())]
_STUDY = [
    "subject",
    "categorical",
    "numeric",
    "level",
    "min_prevalence",
    "min_depth",
    "random_seed",
]
_METHODS = ["covariates", "methods", "rule", "engine", "alpha", "rarefaction_depth"]
_TESTING = [*_METHODS, "ancom_structural_zeros", *_STUDY, "n_jobs"]


def _register_replicated(
    functions: tuple[Any, Any, Any], semantic_type: Any, own: dict[str, Any], **details: Any
) -> None:
    """A pipeline, and the two building blocks that it spreads over partitions."""
    pipeline, batch, merge = functions
    names, command = ["metadata", "column", *own, *_TESTING], pipeline.__name__.replace("_", "-")
    register_analysis(
        plugin.pipelines, pipeline, [*names, "num_partitions"], own | {"num_partitions": 1},
        citations=_METHOD_CITATIONS, **details,
        **results_and_report(semantic_type, "Every replicate's counts, and their summary."),
    )  # fmt: skip
    register_analysis(
        plugin.methods, batch, [*names, "batch", "batches"], own | {"batch": 1, "batches": 1},
        outputs=[("results", semantic_type)],
        output_descriptions={"results": "The results of this batch's replicates."},
        name=f"Run one batch of {command}.",
        description=f"A building block of {command}, which most users should call instead.",
    )  # fmt: skip
    plugin.methods.register_function(
        function=merge,
        examples=examples_of(merge),
        inputs={"parts": List[semantic_type]},
        input_descriptions={"parts": "All batches of one run."},
        parameters={},
        outputs=[("results", semantic_type)],
        output_descriptions={"results": "The results of the whole run."},
        name=f"Merge the batches of {command}.",
        description=f"A building block of {command}, which most users should call instead.",
    )


register_analysis(
    plugin.pipelines,
    actions.consensus_differential_abundance,
    ["metadata", "column", "reference", "all_pairs", *_TESTING, "load_column"],
    {},
    LOAD_INPUTS,
    name="Find the features that differ, by many methods and their consensus.",
    description="Runs up to 19 differential abundance methods, and gives each feature an effect "
    "size, the methods' votes and a q-value that is calibrated by permutation. With microbial "
    "loads, it tests absolute abundances instead.",
    citations=_METHOD_CITATIONS,
    **results_and_report(DABenchConsensus, "Results per feature and method. Usable as metadata."),
)
_register_replicated(
    (actions.shuffle_fdr, actions.shuffle_batch, actions.merge_shuffle),
    DABenchShuffle,
    {"group": None, "shuffle": "group", "replicates": 100},
    name="Measure each method's false positives by shuffling labels.",
    description="Gives the samples random labels many times, and counts what each method calls.",
)
_register_replicated(
    (actions.estimate_power, actions.power_batch, actions.merge_power),
    DABenchPower,
    {"group": None, "fold_changes": None, "sample_sizes": None, "replicates": 20}
    | {"share_changed": 0.1, "one_way": False, "depth_ratio": 1.0, "bloom": False},
    name="Measure power and false discoveries with known changes.",
    description="Implants changes into random halves of one group's real samples, and reports "
    "what each method and the consensus find.",
)
register_analysis(
    plugin.pipelines,
    actions.permanova,
    ["metadata", "columns", "distance", "relative", "permutations", *_STUDY],
    {"distance": "braycurtis", "relative": True, "permutations": 999},
    name="Test how much of the variation between communities each column explains.",
    description="PERMANOVA with marginal tests, and permutations that respect subjects.",
    citations=[citations["anderson2001"]],
    **results_and_report(DABenchPermanova, "R2, pseudo-F and p for each term."),
)
_STUDIES = ["metadata", "column", "study_column", "reference", *_TESTING]
_POOLED = results_and_report(DABenchCrossStudy, "Pooled effects, and each method's consistency.")
register_analysis(
    plugin.pipelines,
    actions.cross_study_consistency,
    _STUDIES,
    {},
    STUDY_INPUTS,
    name="Find the taxa that hold up across studies.",
    description="Runs the methods on each study, pools each taxon's effects by a random-effects "
    "model, and measures whose calls recur. With --parallel, each study is a job.",
    citations=[*_METHOD_CITATIONS, citations["dersimonian1986"]],
    **_POOLED,
)
register_analysis(
    plugin.methods,
    actions.consensus_of_study,
    [*_STUDIES, "study"],
    {},
    STUDY_INPUTS,
    outputs=[("results", DABenchConsensus)],
    output_descriptions={"results": "The study's results, with features under shared names."},
    name="Analyse one study of cross-study-consistency.",
    description="A building block of cross-study-consistency, which most users should call.",
)
register_analysis(
    plugin.pipelines,
    actions.combine_studies,
    ["names", "cases", "alpha", "random_seed"],
    {},
    RESULT_INPUTS,
    name="Combine finished consensus results.",
    description="As cross-study-consistency, for studies whose metadata, labels or covariates "
    "differ. Results that were collapsed to a level are matched by name, and others by ID.",
    citations=[citations["dersimonian1986"]],
    **_POOLED,
)
register_analysis(
    plugin.pipelines,
    actions.compare_methods,
    ["names"],
    {},
    RESULT_INPUTS,
    name="Compare the methods over many data sets.",
    description="How much each method calls, what that depends on, how far the methods agree, and "
    "how well the called features separate the groups.",
    **results_and_report(DABenchComparison, "Each method's figures on each data set."),
)
register_analysis(
    plugin.pipelines,
    actions.split_half_replicability,
    ["metadata", "column", "reference", "replicates", *_TESTING],
    {"replicates": 20},
    name="Measure how often calls in one half of a study recur in the other.",
    description="Splits the study into random halves many times, and runs every method on both.",
    citations=_METHOD_CITATIONS,
    **results_and_report(DABenchSplitHalf, "Every split's counts, and their summary."),
)
register_report(
    plugin,
    actions.overlap_profiles,
    List[DABenchConsensus],
    "Show how far the methods agree.",
    "Overlap profiles, top-20 overlap and a PCoA of the methods, over one result or many.",
)
for function, kind, command in [
    (actions.consensus_report, DABenchConsensus, "consensus-differential-abundance"),
    (actions.shuffle_report, DABenchShuffle, "shuffle-fdr"),
    (actions.power_report, DABenchPower, "estimate-power"),
    (actions.permanova_report, DABenchPermanova, "permanova"),
    (actions.cross_study_report, DABenchCrossStudy, "cross-study-consistency"),
    (actions.comparison_report, DABenchComparison, "compare-methods"),
    (actions.split_half_report, DABenchSplitHalf, "split-half-replicability"),
]:
    register_report(
        plugin, function, kind, f"Draw the report of {command}.", "From its stored results."
    )
loads.register(plugin, citations)
simulation.register(plugin, citations)
