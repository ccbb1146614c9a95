"""Which taxa differ, and can that list be trusted?"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that other `qiime` commands do not wait for Numba.
_MODULES = {
    "consensus_differential_abundance": "consensus.api",
    "shuffle_fdr": "resampling.api",
    "estimate_power": "resampling.api",
    "merge_shuffles": "resampling.api",
    "merge_power": "resampling.api",
    "cross_study_consistency": "cross_study.api",
    "consensus_of_study": "cross_study.api",
    "list_studies": "cross_study.api",
    "combine_studies": "cross_study.api",
    "consistency_from_calls": "cross_study.api",
    "compare_methods": "cross_study.api",
    "split_half_replicability": "resampling.api",
    "permanova": "community.api",
    "estimate_absolute_abundance": "loads.api",
    "fit_load_model": "loads.api",
    "compare_representations": "prediction.api",
    "LoadModel": "loads.model",
    "LoadResult": "results.loads",
    "AbsoluteAbundanceResult": "results.loads",
    "RepresentationResult": "results.loads",
    "simulate": "simulation.api",
    "data_characteristics": "simulation.validation.api",
    "equivalence_test": "simulation.validation.api",
    "characterise": "simulation.validation.api",
    "validate_template": "simulation.validation.api",
    "validate_simulation": "simulation.validation.api",
    "check_claims": "claims.api",
    "SimulationResult": "results.simulation",
    "CharacteristicsResult": "results.simulation",
    "EquivalenceResult": "results.simulation",
    "ClaimsResult": "results.simulation",
    "example_study": "simulation.api",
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
