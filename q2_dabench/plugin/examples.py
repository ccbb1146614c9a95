"""Usage examples, on simulated data. Each calls one action, since Galaxy makes a test of it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import qiime2

import q2_dabench


class Given(NamedTuple):
    """An input: the table, the metadata, or one of `_RESULTS`."""

    name: str


TABLE = {"table": Given("table"), "metadata": Given("metadata")}
STUDY = TABLE | {"column": "group"}
STUDIES = STUDY | {"table": [Given("table")]}
BY_SITE = STUDIES | {"study_column": "site"}
LOADS = TABLE | {"load_column": "load"}
SHUFFLES = STUDY | {"group": "control", "replicates": 5}
POWER = STUDY | {"fold_changes": [8.0], "sample_sizes": [20], "replicates": 2}
HALVES = STUDY | {"replicates": 2}
PREDICTION = LOADS | {"column": "group", "models": ["logistic-regression"]}
SIMULATION = STUDY | {"replicates": 3}
TRIAL = {"simulators": ["copula"], "replicates": 3}
DESCRIPTION = STUDY | {"simulations": [Given("simulation")]}
SITES = [Given("north"), Given("south")]

# The semantic type of each stored result, and the function and arguments that make it.
_RESULTS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "north": ("Consensus", "consensus_of_study", BY_SITE | {"study": "north"}),
    "south": ("Consensus", "consensus_of_study", BY_SITE | {"study": "south"}),
    "shuffles": ("Shuffle", "shuffle_fdr", SHUFFLES),
    "power": ("Power", "estimate_power", POWER),
    "terms": ("Permanova", "permanova", TABLE | {"columns": ["group"]}),
    "pooled": ("CrossStudy", "combine_studies", {"results": SITES}),
    "comparison": ("Comparison", "compare_methods", {"results": SITES}),
    "halves": ("SplitHalf", "split_half_replicability", HALVES),
    "estimates": ("Loads", "estimate_absolute_abundance", LOADS),
    "fitted": ("LoadModel", "fit_load_model", LOADS),
    "predictions": ("Representations", "compare_representations", PREDICTION),
    "simulation": ("Simulation", "simulate", SIMULATION),
    "described": ("Characteristics", "characterise", DESCRIPTION),
    "equivalence": ("Equivalence", "equivalence_test", {"characteristics": [Given("described")]}),
    "claims": ("Claims", "check_claims", STUDIES),
}
EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "consensus_differential_abundance": {
        "two_groups": STUDY | {"reference": "control"},
        "covariates": STUDY | {"covariates": ["age", "site"]},
        "absolute_scale": STUDY | {"loads": Given("estimates")},
    },
    "shuffle_fdr": {"one_group": SHUFFLES},
    "shuffle_batch": {"second_of_two": SHUFFLES | {"batch": 2, "batches": 2}},
    "merge_shuffle": {"one_batch": {"parts": [Given("shuffles")]}},
    "estimate_power": {"eightfold": POWER},
    "power_batch": {"second_of_two": POWER | {"batch": 2, "batches": 2}},
    "merge_power": {"one_batch": {"parts": [Given("power")]}},
    "permanova": {"two_terms": TABLE | {"columns": ["group", "age"]}},
    "cross_study_consistency": {"two_sites": BY_SITE},
    "consensus_of_study": {"one_site": BY_SITE | {"study": "north"}},
    "combine_studies": {"two_sites": {"studies": SITES}},
    "compare_methods": {"two_sites": {"studies": SITES}},
    "overlap_profiles": {"two_sites": {"results": SITES}},
    "split_half_replicability": {"two_splits": HALVES},
    "estimate_absolute_abundance": {
        "some_measured": LOADS,
        "reused_model": {"table": Given("table"), "model": Given("fitted")},
    },
    "fit_load_model": {"by_id": LOADS},
    "compare_representations": {"two_groups": PREDICTION},
    "simulate": {"three_replicates": SIMULATION},
    "extract_replicate": {"second": {"simulation": Given("simulation"), "replicate": 2}},
    "data_characteristics": {"with_a_simulation": DESCRIPTION},
    "equivalence_test": {"one_template": {"characteristics": [Given("described")]}},
    "validate_simulation": {"default_simulator": STUDIES | TRIAL},
    "validate_template": {"default_simulator": STUDY | TRIAL},
    "check_claims": {"one_simulation": {"simulations": [Given("simulation")]}},
}
EXAMPLES |= {
    visualizer: {"stored_results": {"results": Given(name)}}
    for visualizer, name in {
        "consensus_report": "north",
        "shuffle_report": "shuffles",
        "power_report": "power",
        "permanova_report": "terms",
        "cross_study_report": "pooled",
        "comparison_report": "comparison",
        "split_half_report": "halves",
        "load_report": "estimates",
        "load_model_report": "fitted",
        "representations_report": "predictions",
        "equivalence_heatmap": "equivalence",
        "claims_report": "claims",
    }.items()
}


def _resolved(arguments: dict[str, Any], find: Callable[[str], Any]) -> dict[str, Any]:
    def resolve(value: Any) -> Any:
        if isinstance(value, list):
            return [resolve(item) for item in value]
        return find(value.name) if isinstance(value, Given) else value

    return {name: resolve(value) for name, value in arguments.items()}


@cache
def _value(name: str) -> Any:
    if name in TABLE:
        return getattr(q2_dabench.example_study(), name)
    _, function, arguments = _RESULTS[name]
    return getattr(q2_dabench, function)(**_resolved(arguments, _value))


def _artifact(name: str) -> qiime2.Artifact:
    kind = f"DABench{_RESULTS[name][0]}" if name in _RESULTS else "FeatureTable[Frequency]"
    return qiime2.Artifact.import_data(kind, _value(name))


def _example(action: str, arguments: dict[str, Any], use: Any) -> None:
    def declare(name: str) -> Any:
        if name == "metadata":
            return use.init_metadata(name, lambda: qiime2.Metadata(_value(name)))
        return use.init_artifact(name, partial(_artifact, name))

    usage = use.UsageAction("dabench", action)
    outputs = usage.get_action().signature.outputs
    names = use.UsageOutputNames(**{name: name for name in outputs})
    made = use.action(usage, use.UsageInputs(**_resolved(arguments, declare)), names)
    for variable, output in zip(made, outputs.values(), strict=True):
        variable.assert_output_type(str(output.qiime_type))


def examples_of(action: Callable[..., Any]) -> dict[str, Callable[[Any], None]]:
    own = EXAMPLES[action.__name__]
    return {name: partial(_example, action.__name__, arguments) for name, arguments in own.items()}
