"""Registers the actions that simulate tables, and judge them."""

from functools import partial
from typing import Any

from q2_types.feature_table import FeatureTable, Frequency
from qiime2.plugin import Bool, Choices, Float, Int, List, Range, Str

from ..results.simulation import SIMULATORS
from . import simulation_actions as actions
from .examples import examples_of
from .parameters import PARAMETERS as SHARED
from .signatures import register_analysis, register_report, results_and_report
from .simulation_types import (
    DABenchCharacteristics,
    DABenchClaims,
    DABenchEquivalence,
    DABenchSimulation,
    register_simulation_type,
)

_COUNTS = FeatureTable[Frequency]
_FRACTION = Float % Range(0, 1, inclusive_start=False, inclusive_end=True)
_TEMPLATE = {"table": (_COUNTS, "The template: real read counts, not filtered or rarefied.")}
_TEMPLATES = {"table": (List[_COUNTS], "Real read counts, one table per template.")}
_SIMULATIONS = {"simulations": (List[DABenchSimulation], "Results of simulate.")}
_OTHERS = {"other_tables": (List[_COUNTS], "Replicates from a simulator of your own.")}

# fmt: off
PARAMETERS = SHARED | {
    "column": (Str, "The metadata column that holds the groups."),
    "simulator": (Str % Choices(list(SIMULATORS)),
                  "`copula` is the most lifelike model. `implant` changes shuffled real samples."),
    "simulators": (List[Str % Choices(list(SIMULATORS))],
                   "The simulators to compare. By default all but implant."),
    "all_pipelines": (Bool, "Try all four settings of the two adjustments, not only the best."),
    "replicates": (Int % Range(1, None), "How many tables to draw from each template."),
    "adjust_sparsity": (Bool, "Copy cells from the template until the share of zeros is the same. "
                              "By default on for metasparsim and sparsedossa2."),
    "adjust_effect_size": (Bool, "Let only the features with evidence of it differ between the "
                                 "groups. By default on for copula and metasparsim."),
    "fold_change": (Float % Range(1, None, inclusive_start=False), "For implant: the change."),
    "share_changed": (_FRACTION, "For implant: the share of features to change."),
    "correlation_penalty": (_FRACTION, "For sparsedossa2: under 1, features are correlated."),
    "name": (Str, "The template's name in reports."),
    "names": (List[Str], "A name for each table, in the same order."),
    "hiv_template": (Str, "The name of Noguera-Julian's HIV study, if it is among the tables."),
    "alpha": (SHARED["alpha"][0], "The level of each one-sided test."),
}
# fmt: on


def _one_result(kind: Any, what: str) -> dict[str, Any]:
    return {"outputs": [("results", kind)], "output_descriptions": {"results": what}}


def register(plugin: Any, citations: Any) -> None:
    register_simulation_type(plugin)
    cited = [citations["kohnert2025"]]
    add = partial(register_analysis, parameters=PARAMETERS, views=actions.VIEWS, citations=cited)
    study, run = ["metadata", "column"], ["random_seed", "n_jobs"]
    settings = {"simulator": "copula", "replicates": 10}
    settings |= dict.fromkeys(["adjust_sparsity", "adjust_effect_size"])
    settings |= {"fold_change": 4.0, "share_changed": 0.1, "correlation_penalty": 1.0}
    add(
        plugin.pipelines,
        actions.simulate,
        [*study, *settings, *run],
        settings,
        _TEMPLATE,
        name="Simulate look-alike tables with known truth.",
        description="Calibrates a simulator on each group of a real table, and draws tables with "
        "the same samples and depths. The result says which features differ in each.",
        **_one_result(DABenchSimulation, "The tables and their truth. Usable as sample metadata."),
    )
    plugin.methods.register_function(
        function=actions.extract_replicate,
        examples=examples_of(actions.extract_replicate),
        inputs={"simulation": DABenchSimulation},
        input_descriptions={"simulation": "The result of simulate. It is also the metadata."},
        parameters={"replicate": Int % Range(1, None)},
        parameter_descriptions={"replicate": "Which one, from 1."},
        outputs=[("table", _COUNTS)],
        output_descriptions={"table": "The replicate's counts."},
        name="Take one table out of a simulation.",
        description="Gives an ordinary feature table. Pass the simulation itself as its metadata.",
    )
    described = _one_result(DABenchCharacteristics, "The 40 characteristics of each table.")
    add(
        plugin.pipelines,
        actions.data_characteristics,
        [*study, "name", *run],
        {"name": "template"},
        _TEMPLATE | _SIMULATIONS | _OTHERS,
        name="Describe a table, and its simulations, by 40 characteristics.",
        description="Sparsity, depth, diversity, correlation, mean-variance trend, clustering and "
        "effect size. With simulations, the result is an input of equivalence-test.",
        **described,
    )
    tested = results_and_report(DABenchEquivalence, "Each test, its margin and its difference.")
    add(
        plugin.pipelines,
        actions.equivalence_test,
        ["alpha"],
        {},
        {"characteristics": (List[DABenchCharacteristics], "One result per template.")},
        required=("ctx", "characteristics"),
        name="Test whether simulated tables are equivalent to their templates.",
        description="Two one-sided t-tests per characteristic, with margins of one SD across the "
        "templates or, with fewer than five, across public data sets.",
        **tested,
    )
    trial = {"simulators": None, "all_pipelines": False, "replicates": 10}
    add(
        plugin.pipelines,
        actions.validate_simulation,
        [*study, "names", *trial, "alpha", *run],
        trial,
        _TEMPLATES,
        name="Simulate from real tables, and show how alike the results are.",
        description="simulate, data-characteristics and equivalence-test in one. With --parallel, "
        "each template is a job.",
        **tested,
    )
    add(
        plugin.methods,
        actions.validate_template,
        [*study, "name", *trial, *run],
        trial | {"name": "template"},
        _TEMPLATE,
        name="Simulate from one template of validate-simulation.",
        description="A building block of validate-simulation, which most users should call.",
        **described,
    )
    add(
        plugin.pipelines,
        actions.check_claims,
        [*study, "names", "hiv_template", "min_depth", *run],
        {},
        _TEMPLATES | _SIMULATIONS,
        required=("ctx",),
        name="Judge 27 published claims about the methods.",
        description="Runs the 14 methods on real tables, simulations or both, filtered and "
        "unfiltered, and judges the hypotheses that Kohnert and Kreutz drew from Nearing et al.",
        **results_and_report(DABenchClaims, "The verdicts, and each data set's outcomes."),
    )
    register_report(
        plugin,
        actions.equivalence_heatmap,
        DABenchEquivalence,
        "Show how alike simulated tables and their templates are.",
        "The heatmap of characteristic by template, box plots, a PCA and counts per pipeline.",
    )
    register_report(
        plugin,
        actions.claims_report,
        DABenchClaims,
        "Draw the report of check-claims.",
        "From its stored results.",
    )
