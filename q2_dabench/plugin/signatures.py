"""Registers an action from the names of its parameters, so that none is spelled out twice."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import biom
import pandas as pd
from decorator import FunctionMaker
from qiime2.plugin import Visualization

from ..results import ConsensusResult
from ..results.loads import LoadResult
from ..study.options import Options
from .examples import examples_of
from .parameters import INPUTS, PARAMETERS

REQUIRED = ("ctx", "table", "metadata", "column", "columns", "study_column", "study", "studies")
VIEWS = {
    "table": biom.Table,
    "taxonomy": pd.Series,
    "studies": ConsensusResult,
    "loads": LoadResult,
}
_OPTION_DEFAULTS = {
    name: None if value == () else value for name, value in asdict(Options()).items()
}


def register_analysis(
    registry: Any,
    function: Callable[..., Any],
    names: list[str],
    defaults: dict[str, Any],
    inputs: dict[str, Any] = INPUTS,
    parameters: dict[str, Any] = PARAMETERS,
    views: dict[str, type] = VIEWS,
    required: tuple[str, ...] = REQUIRED,
    **details: Any,
) -> None:
    """Wrap `function`, which takes keywords, in the full signature that QIIME 2 reads."""
    is_pipeline = "ctx" in function.__annotations__
    # QIIME 2 can resume a method only if all its inputs come before its parameters. After the
    # optional taxonomy, a building block's other arguments must then have defaults too.
    required = required if is_pipeline else ("table",)
    ordered = sorted([*["ctx"] * is_pipeline, *inputs, *names], key=lambda n: n not in required)
    required = tuple(name for name in required if name not in defaults)  # They still come first.
    defaults = _OPTION_DEFAULTS | defaults
    action = FunctionMaker.create(
        f"{function.__name__}({', '.join(ordered)})",
        "return function(**locals())",
        {"function": function},
        defaults=tuple(defaults.get(name) for name in ordered if name not in required),
        module=function.__module__,
        addsource=False,
    )
    # QIIME 2 2022.11 refuses annotations on pipelines, and needs them on methods.
    annotations = (
        dict.fromkeys(names, object)
        | {name: views[name] for name in inputs}
        | {"return": function.__annotations__["return"]}
    )
    action.__annotations__ = {} if is_pipeline else annotations
    registry.register_function(
        function=action,
        inputs={name: kind for name, (kind, _) in inputs.items()},
        input_descriptions={name: text for name, (_, text) in inputs.items()},
        parameters={name: parameters[name][0] for name in names},
        parameter_descriptions={name: parameters[name][1] for name in names},
        examples=examples_of(function),
        **details,
    )


def results_and_report(semantic_type: Any, what: str) -> dict[str, Any]:
    return {
        "outputs": [("results", semantic_type), ("report", Visualization)],
        "output_descriptions": {"results": what, "report": "The report."},
    }


def register_report(plugin: Any, function: Any, kind: Any, name: str, description: str) -> None:
    plugin.visualizers.register_function(
        function=function,
        inputs={"results": kind},
        input_descriptions={"results": "The results to show."},
        parameters={},
        name=name,
        description=description,
        examples=examples_of(function),
    )
