"""Runs methods on a table, for one labelling or many. No method can stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from ..runtime.blocks import is_large
from ..runtime.threads import parallel_map
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import OUTCOME_COLUMNS, NotApplicable, Outcome
from .registry import Method, select
from .support import blocks_note, require_support


@dataclass(frozen=True)
class MethodRun:
    method: Method
    status: str
    reason: str = ""
    outcome: Outcome | None = None


def _stack(outcomes: list[Outcome]) -> Outcome:
    """One outcome from those of several contrasts, with the extras that all of them have."""
    columns: dict[str, Any] = {
        name: np.vstack([getattr(outcome, name) for outcome in outcomes])
        for name in OUTCOME_COLUMNS
    }
    shared = [name for name in outcomes[0].extras if all(name in o.extras for o in outcomes)]
    extras = {name: np.vstack([outcome.extras[name] for outcome in outcomes]) for name in shared}
    note = " ".join(dict.fromkeys(outcome.note for outcome in outcomes if outcome.note))
    return Outcome(extras=extras, note=note, **columns)


class Runner:
    """Keeps each method's label-free work from one labelling to the next."""

    def __init__(self, data: Abundances, options: Options) -> None:
        self.data = data
        self.options = options
        self.methods = select(options.methods)
        self._prepared: dict[str, Any] = {}
        self.r_versions: dict[str, str] = {}
        if options.engine == "r":
            names = [method.name for method in self.methods if method.in_r]
            self.r_versions = import_module(".r_engine", __package__).versions(names)

    def _compute(self, method: Method, data: Abundances, design: Design) -> Outcome:
        if method.name in self.r_versions:
            return import_module(".r_engine", __package__).test(method, data, design, self.options)
        module = import_module(f".{method.module}", __package__)
        prepare = getattr(module, method.prepare)
        if data is not self.data:  # The samples of one comparison depend on the labels.
            return module.test(prepare(data), design, self.options)
        if method.name not in self._prepared:
            self._prepared[method.name] = prepare(data)
        return module.test(self._prepared[method.name], design, self.options)

    def _test(self, method: Method, data: Abundances, design: Design) -> Outcome:
        require_support(method, data, design)
        outcome = self._compute(method, data, design)
        return replace(outcome, note=f"{outcome.note} {blocks_note(method, design)}".strip())

    def _test_each_comparison(self, method: Method, design: Design) -> Outcome:
        outcomes = []
        for comparison in design.comparisons:
            samples, compared = design.of_comparison(comparison)
            features, data = self.data.take(samples)
            outcomes.append(self._test(method, data, compared).to_all_features(features))
        return _stack(outcomes)

    def _run(self, method: Method, design: Design) -> MethodRun:
        try:
            if method.joint or len(design.comparisons) == 1:
                outcome = self._test(method, self.data, design)
            else:
                outcome = self._test_each_comparison(method, design)
        except NotApplicable as reason:
            return MethodRun(method, "skipped", str(reason))
        except Exception as error:
            return MethodRun(method, "failed", f"{type(error).__name__}: {error}".strip())
        if not outcome.tested.any():
            return MethodRun(method, "failed", "It could test none of the features.")
        untested = np.sum(~outcome.tested.any(axis=0))
        note = f"{untested} features could not be tested." if untested else ""
        return MethodRun(method, "ok", f"{outcome.note} {note}".strip(), outcome)

    def run(self, design: Design, done: Callable[[], object] = lambda: None) -> list[MethodRun]:
        def run_one(method: Method) -> MethodRun:
            run = self._run(method, design)
            done()
            return run

        # R is not thread-safe, so its methods stay on this thread. On a large table all do, so that
        # memory does not grow with the threads, which then share each method's blocks.
        native = [method for method in self.methods if method.name not in self.r_versions]
        concurrent = [] if is_large(self.data.counts) else native
        runs = dict(zip(concurrent, parallel_map(run_one, concurrent), strict=True))
        return [runs.get(method) or run_one(method) for method in self.methods]
