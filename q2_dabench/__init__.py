"""Which taxa differ, and can that list be trusted?"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that other `qiime` commands do not wait for Numba.
_MODULES = {
    "consensus_differential_abundance": "analyses.consensus",
    "shuffle_fdr": "analyses.shuffling",
    "estimate_power": "analyses.power",
    "merge_shuffles": "analyses.shuffling",
    "merge_power": "analyses.power",
    "cross_study_consistency": "analyses.cross_study",
    "consensus_of_study": "analyses.cross_study",
    "list_studies": "analyses.cross_study",
    "combine_studies": "analyses.combination",
    "consistency_from_calls": "analyses.consistency",
    "compare_methods": "analyses.comparison",
    "split_half_replicability": "analyses.split_half",
    "permanova": "analyses.permanova",
    "estimate_absolute_abundance": "analyses.absolute_abundance",
    "fit_load_model": "analyses.load_model",
    "compare_representations": "analyses.representations",
    "LoadModel": "load.model",
    "LoadResult": "load.results",
    "AbsoluteAbundanceResult": "load.results",
    "RepresentationResult": "load.results",
    "simulate": "synthetic.simulation",
    "data_characteristics": "synthetic.characteristics",
    "equivalence_test": "synthetic.equivalence",
    "characterise": "synthetic.validation",
    "validate_template": "synthetic.validation",
    "validate_simulation": "synthetic.validation",
    "check_claims": "analyses.claims",
    "SimulationResult": "synthetic.results",
    "CharacteristicsResult": "synthetic.results",
    "EquivalenceResult": "synthetic.results",
    "ClaimsResult": "synthetic.results",
    "example_study": "synthetic.example",
    "write_report": "report.pages",
    "InputError": "study.errors",
    "ConsensusResult": "results",
    "ShuffleResult": "results",
    "PowerResult": "results",
    "PermanovaResult": "results",
    "CrossStudyResult": "results",
    "ComparisonResult": "results",
    "SplitHalfResult": "results",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
