"""The semantic types of the differential abundance results."""

from ..results import (
    ComparisonResult,
    ConsensusResult,
    CrossStudyResult,
    PermanovaResult,
    PowerResult,
    ShuffleResult,
    SplitHalfResult,
)
from ..results.storage import DROPPED, Schema
from .formats import define_type

DABenchConsensus, DABenchConsensusDirFmt = define_type(
    "DABenchConsensus",
    Schema(
        ConsensusResult,
        "features",
        {
            "features": "feature-id contrast compared reference higher_in log2_fold_change se "
            "votes opposite_votes voters score p q significant note auroc_relative auroc_clr "
            "prevalence mean_share taxon lineage",
            "tests": "feature-id contrast method effect statistic p q significant tested",
            "methods": "method status reason engine version samples features calls effect_unit",
            "overall": "feature-id score p q significant",
            "samples": "sample-id value depth",
            "abundances": "feature-id sample-id share",
            **DROPPED,
        },
        flags="tested relative_significant",
    ),
    __name__,
)
DABenchShuffle, DABenchShuffleDirFmt = define_type(
    "DABenchShuffle",
    Schema(
        ShuffleResult,
        "summary",
        {
            "replicates": "replicate method tested calls status reason",
            "summary": "method replicates mean_calls mean_percent_called share_with_calls lower "
            "upper verdict",
            "splits": "replicate depth_ratio labels",
            "p_values": "method level count",
            **DROPPED,
        },
        whole="tested",
    ),
    __name__,
)
DABenchPower, DABenchPowerDirFmt = define_type(
    "DABenchPower",
    Schema(
        PowerResult,
        "summary",
        {
            "replicates": "replicate fold_change samples method status reason implanted found "
            "calls false_calls",
            "summary": "method fold_change samples power power_se fdr fdr_se true_calls replicates "
            "reason",
            **DROPPED,
        },
    ),
    __name__,
)
DABenchPermanova, DABenchPermanovaDirFmt = define_type(
    "DABenchPermanova",
    Schema(PermanovaResult, "terms", {"terms": "term df sum_of_squares r2 f p", **DROPPED}),
    __name__,
)
DABenchCrossStudy, DABenchCrossStudyDirFmt = define_type(
    "DABenchCrossStudy",
    Schema(
        CrossStudyResult,
        "features",
        {
            "features": "feature-id studies significant_in higher_in log2_fold_change se lower "
            "upper p q q_hartung_knapp tau2 i2 significant opposite_in sign_conflict "
            "leave_one_out_lowest leave_one_out_highest leave_one_out_q",
            "effects": "feature-id study log2_fold_change se q significant",
            "summary": "method significant_features max_overlap mean_expected mean_observed "
            "fold_difference p direction_agreement mean_expected_matched p_matched",
            "overlap": "method studies features expected",
            "studies": "study features matched calls compared reference samples",
            "dropped": "kind id reason study",
        },
    ),
    __name__,
)
DABenchComparison, DABenchComparisonDirFmt = define_type(
    "DABenchComparison",
    Schema(
        ComparisonResult,
        "methods",
        {
            "datasets": "dataset samples median_depth depth_range depth_variation sparsity "
            "richness rare_share r2",
            "methods": "dataset method calls percent_called median_share auroc_relative auroc_clr",
            "correlations": "method characteristic rho p",
            "overlap": "method agreeing calls top",
            "jaccard": "method other distance",
        },
    ),
    __name__,
)
DABenchSplitHalf, DABenchSplitHalfDirFmt = define_type(
    "DABenchSplitHalf",
    Schema(
        SplitHalfResult,
        "summary",
        {
            "replicates": "replicate method status reason calls recurring contradicted",
            "summary": "method replicates mean_calls share_recurring share_contradicted reason",
            **DROPPED,
        },
    ),
    __name__,
)
