"""Usage examples of the simulators, and of the checks on them."""

from typing import Any

from .examples import _analyse, _study


def _one_output(use: Any, action: str, output: str, name: str, **inputs: Any) -> Any:
    (made,) = use.action(
        use.UsageAction("dabench", action),
        use.UsageInputs(**inputs),
        use.UsageOutputNames(**{output: name}),
    )
    return made


def simulation(use: Any, study: dict[str, Any] | None = None) -> Any:
    settings = (study or _study(use)) | {"column": "group", "replicates": 3}
    return _one_output(use, "simulate", "results", "simulation", **settings)


def replicate(use: Any) -> None:
    settings = {"simulation": simulation(use), "replicate": 2}
    table = _one_output(use, "extract_replicate", "table", "second", **settings)
    table.assert_output_type("FeatureTable[Frequency]")


def characteristics(use: Any) -> Any:
    study = _study(use)
    settings = study | {"column": "group", "simulations": [simulation(use, study)]}
    return _one_output(use, "data_characteristics", "results", "characteristics", **settings)


def equivalence(use: Any) -> Any:
    return _analyse(use, "equivalence_test", {"characteristics": [characteristics(use)]})


def validation(use: Any) -> None:
    study = _study(use)
    inputs = study | {"table": [study["table"]]}
    _analyse(
        use, "validate_simulation", inputs, column="group", simulators=["copula"], replicates=3
    )


def claims(use: Any) -> Any:
    return _analyse(use, "check_claims", {"simulations": [simulation(use)]})
