"""Registers an analysis as an action, with the signature of its public function."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import Parameter
from typing import Any, NamedTuple

from decorator import FunctionMaker
from qiime2.plugin import Plugin, Visualization

from .analysis import Analysis, Argument
from .examples import examples_of


class Output(NamedTuple):
    qiime_type: Any
    help: str


REPORT = Output(Visualization, "The report.")


def results_and_report(analysis: Analysis, results_help: str) -> dict[str, Output]:
    return {"results": Output(analysis.result_type, results_help), "report": REPORT}


def with_report(ctx: Any, results: Any, visualizer: str = "report") -> tuple[Any, Any]:
    return results, ctx.get_action("dabench", visualizer)(results)[0]


def run_and_wrap(analysis: Analysis, ctx: Any, **arguments: Any) -> Any:
    """Run the analysis within the pipeline itself, and make an artifact of its result."""
    return ctx.make_artifact(analysis.result_type, analysis.on_artifacts(**arguments))


def run_and_report(analysis: Analysis, ctx: Any, **arguments: Any) -> tuple[Any, Any]:
    return with_report(ctx, run_and_wrap(analysis, ctx, **arguments))


def register_pipeline(
    plugin: Plugin,
    analysis: Analysis,
    outputs: Mapping[str, Output],
    *,
    run: Callable[..., Any] = run_and_report,
    action: str | None = None,
    arguments: Sequence[Argument] | None = None,
    **details: Any,
) -> None:
    """`run` is called with the analysis, QIIME 2's context, and the arguments by name.

    The name of the `action`, and its `arguments`, are by default those of the function. `details`
    go to QIIME 2: the summary line (`name`), the `description` and the `citations`.
    """
    if arguments is None:
        arguments = pipeline_arguments(analysis)
    action = action or analysis.function.__name__
    # It has no annotations: QIIME 2 2022.11 refuses them on a pipeline.
    function = _with_signature(action, partial(run, analysis), arguments, "ctx")
    _register(plugin.pipelines, function, arguments, outputs, **details)


def register_building_block(
    plugin: Plugin,
    analysis: Analysis,
    results_help: str,
    *,
    action: str | None = None,
    part_of: str,
    summary: str,
    **details: Any,
) -> None:
    """A method that the pipeline `part_of` calls, so that its jobs can run apart and be resumed."""
    # QIIME 2 can resume a method only if all its inputs come before its parameters.
    arguments = inputs_first(analysis.arguments())
    function = _with_signature(action or analysis.function.__name__, analysis.on_views, arguments)
    function.__annotations__ = {argument.name: argument.view or object for argument in arguments}
    function.__annotations__["return"] = analysis.result_class
    _register(
        plugin.methods,
        function,
        arguments,
        {"results": Output(analysis.result_type, results_help)},
        name=f"Internal: {summary}",
        description=f"A building block of {part_of}, which most users should call instead.",
        **details,
    )


def pipeline_arguments(analysis: Analysis) -> list[Argument]:
    """The function's leading arguments in their order, then its other inputs, then the rest."""
    arguments = analysis.arguments()
    leading = [argument for argument in arguments if argument.is_leading]
    return leading + inputs_first([argument for argument in arguments if not argument.is_leading])


def inputs_first(arguments: Sequence[Argument]) -> list[Argument]:
    """After an optional input, Python wants a default for every argument. It is then None."""
    inputs = [argument for argument in arguments if argument.view is not None]
    parameters = [argument for argument in arguments if argument.view is None]
    if any(argument.default is not Parameter.empty for argument in inputs):
        parameters = [
            argument._replace(default=None) if argument.default is Parameter.empty else argument
            for argument in parameters
        ]
    return inputs + parameters


def _with_signature(
    name: str, run: Callable[..., Any], arguments: Sequence[Argument], *first: str
) -> Callable[..., Any]:
    """A function with exactly these arguments, which passes them to `run` by name.

    Setting `__signature__` will not do. Before rachis, QIIME 2 drops `ctx` by making a copy of the
    function with `decorator`, and the copy inherits that attribute, `ctx` and all.
    """
    names = [*first, *(argument.name for argument in arguments)]
    defaults = [argument.default for argument in arguments]
    return FunctionMaker.create(
        f"{name}({', '.join(names)})",
        "return run(**locals())",
        {"run": run},
        defaults=tuple(default for default in defaults if default is not Parameter.empty),
        module=__name__,
        addsource=False,
    )


def _register(
    registry: Any,
    function: Callable[..., Any],
    arguments: Sequence[Argument],
    outputs: Mapping[str, Output],
    **details: Any,
) -> None:
    inputs = [argument for argument in arguments if argument.view is not None]
    parameters = [argument for argument in arguments if argument.view is None]
    registry.register_function(
        function=function,
        inputs={argument.name: argument.qiime_type for argument in inputs},
        input_descriptions={argument.name: argument.help for argument in inputs},
        parameters={argument.name: argument.qiime_type for argument in parameters},
        parameter_descriptions={argument.name: argument.help for argument in parameters},
        outputs=[(name, output.qiime_type) for name, output in outputs.items()],
        output_descriptions={name: output.help for name, output in outputs.items()},
        examples=examples_of(function),
        **details,
    )
