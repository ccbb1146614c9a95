"""Each parameter's type and help, written once."""

from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import Bool, Choices, Float, Int, List, Metadata, Range, Str

from ..loads.settings import ESTIMATORS, MAX_BOOTSTRAP_DRAWS, PHENOTYPE_MODELS
from ..methods.registry import METHODS
from ..study.options import ENGINES, LEVELS, RULES
from .load_types import DABenchLoads
from .result_types import DABenchConsensus

_COUNT = Int % Range(1, None)
_SHARE = Float % Range(0, 1, inclusive_end=True)
_FACTOR = Float % Range(1, None)

INPUTS = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency],
        "Read counts, not rarefied. Proportions go only to the methods that are valid for them.",
    ),
    "taxonomy": (FeatureData[Taxonomy], "Names the features in reports. Needed for `level`."),
}
STUDY_INPUTS = {
    "table": (List[INPUTS["table"][0]], "One merged table, or several. A study must lie in one."),
    "taxonomy": (
        List[FeatureData[Taxonomy]],
        "One taxonomy, or one per table in the same order. Features are then matched by name at "
        "`level`, by default genus. Without any, they are matched by ID.",
    ),
}
LOAD_INPUTS = INPUTS | {
    "loads": (DABenchLoads, "Each sample's microbial load, from estimate-absolute-abundance."),
}
# Not `results`: in Galaxy, an input cannot share its name with an output.
RESULT_INPUTS = {"studies": (List[DABenchConsensus], "Consensus results, one per study.")}

# fmt: off
PARAMETERS = {
    "metadata": (Metadata, "Sample metadata, with a row for every sample of the table."),
    "column": (Str, "The metadata column to test: groups or numbers. A name, not a formula."),
    "columns": (List[Str], "The metadata columns to test, each given the others."),
    "reference": (Str, "The group to compare with. Positive effects mean higher than it. By "
                       "default the first in sorted order."),
    "covariates": (List[Str], "Metadata columns to adjust for."),
    "subject": (Str, "The column naming the unit that was sampled more than once: a person, "
                     "animal, plot or pair."),
    "categorical": (List[Str], "Columns whose values are labels, even if they look like numbers."),
    "numeric": (List[Str], "Columns whose values are quantities, even if few and whole."),
    "all_pairs": (Bool, "With three groups or more, compare every pair, not only each with the "
                        "reference."),
    "methods": (List[Str % Choices(list(METHODS))],
                "The methods to run. By default all but ancom-bc and birdman."),
    "rule": (Str % Choices(list(RULES)),
             "How features are called. `calibrated` has a false discovery rate, and does not "
             "depend on `methods`. The others count the methods' votes, and have no error rate."),
    "engine": (Str % Choices(list(ENGINES)),
               "`r` runs DESeq2, edgeR, limma, metagenomeSeq and the t and Wilcoxon tests in the "
               "original packages, which must be installed with rpy2."),
    "level": (Str % Choices(list(LEVELS)), "Collapse the features to this rank first."),
    "min_prevalence": (_SHARE, "Keep features present in at least this share of samples."),
    "min_depth": (Int % Range(0, None),
                  "Drop samples with fewer reads. By default a tenth of the median depth."),
    "rarefaction_depth": (_COUNT, "For the methods that take rarefied counts. Shallower samples "
                                  "are dropped. By default the smallest depth kept."),
    "ancom_structural_zeros": (Bool, "Run ANCOM-II's outlier and structural-zero steps, which "
                                     "call any feature that one group lacks."),
    "alpha": (Float % Range(0, 1, inclusive_start=False), "Call features with q below this."),
    "random_seed": (Int % Range(0, None), "The same seed gives the same result."),
    "n_jobs": (_COUNT, "Threads, per partition if there are several. By default all cores."),
    "group": (Str, "The group of `column` whose samples are used. By default the largest."),
    "shuffle": (Str % Choices(["group", "labels"]),
                "`group` splits one group into random halves. `labels` permutes the real labels "
                "over all samples."),
    "replicates": (_COUNT, "How many random labellings or splits to run, per setting."),
    "fold_changes": (List[_FACTOR], "The sizes of change to implant. By default 2, 4 and 8. "
                                    "1 implants none."),
    "sample_sizes": (List[_COUNT], "Samples in both halves together, or subjects with `subject`. "
                                   "By default 20, 50 and 100, as far as the group has them."),
    "share_changed": (_SHARE, "The share of features to change."),
    "one_way": (Bool, "Change all of them in the same direction."),
    "depth_ratio": (_FACTOR, "Make one half this many times shallower."),
    "bloom": (Bool, "Let the three most abundant taxa grow tenfold in one half."),
    "num_partitions": (_COUNT, "Split the replicates into this many jobs, for --parallel. "
                               "It changes no result."),
    "batch": (_COUNT, "Which of the batches to run, from 1."),
    "batches": (_COUNT, "How many batches the replicates are split into."),
    "study_column": (Str, "The metadata column that names each sample's study."),
    "study": (Str, "The study to analyse."),
    "names": (List[Str], "A name for each result, in the same order."),
    "cases": (List[Str], "The case group of each result, in the same order. Needed unless all "
                         "studies have the same two labels."),
    "distance": (Str % Choices(["braycurtis", "aitchison"]), "The distance between samples."),
    "relative": (Bool, "Take Bray-Curtis on proportions. Turn off for absolute abundances."),
    "load_column": (Str, "The metadata column of measured microbial loads, in any one unit and "
                         "not as logarithms. Empty where none was measured."),
    "estimator": (Str % Choices(list(ESTIMATORS)),
                  "The learner. `ensemble` averages XGBoost, kernel ridge regression and extra "
                  "trees. `xgboost` has the settings of the original study."),
    "compare": (List[Str % Choices(list(ESTIMATORS))], "More learners to score on the same folds."),
    "models": (List[Str % Choices(list(PHENOTYPE_MODELS))],
               "The models to train. By default all; logistic regression only for groups."),
    "bootstrap": (Int % Range(100, MAX_BOOTSTRAP_DRAWS, inclusive_end=True),
                  "How many paired draws give each difference's interval."),
    "permutations": (_COUNT, "How many permutations give each p-value."),
}
# fmt: on
