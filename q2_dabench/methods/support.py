"""Whether a method has a valid form for a study and, if it has none, whose limit that is."""

from ..study.abundances import Abundances
from ..study.design import Design
from ..study.errors import listing
from .outcome import NotApplicable
from .registry import Gap, Method

MIN_BLOCKS = 2  # One block cannot show that a change repeats.


def _unit(design: Design) -> str:
    return "cluster" if design.subjects is None else "subject"


def _term(method: Method, design: Design) -> str:
    """With its groups, if the method sees one comparison at a time."""
    groups = [level for factor in design.factors for level in factor.levels]
    name = repr(design.terms[0].name)
    return name if method.joint or not groups else f"{name} ({listing(groups)})"


def _refuse_if_gap(support: Gap | str | None, task: str, design: Design) -> None:
    if not isinstance(support, Gap):
        return
    if support.only_here:
        verdict = f"This version cannot {task}, though the original can."
    else:
        verdict = f"Like the original, it cannot {task}."
    raise NotApplicable(f"{verdict} {support.detail.format(unit=_unit(design))}".strip())


def _require_comparison_within_blocks(method: Method, design: Design) -> None:
    unit = _unit(design)
    term = _term(method, design)
    form = f"Like the original, it has no random effects, so it can only compare within {unit}s."
    varying = design.varies_within_block.sum()
    if varying < MIN_BLOCKS:
        raise NotApplicable(f"{form} {term} varies within {'only one' if varying else 'none'}.")
    if not design.is_estimable_within_blocks:
        raise NotApplicable(f"{form} There, {term} cannot be told from the rest of the design.")
    samples, coefficients = design.blocked_matrix.shape
    if samples <= coefficients:
        raise NotApplicable(f"{form} A term for each leaves no samples to estimate the noise.")


def require_support(method: Method, data: Abundances, design: Design) -> None:
    if not data.are_reads and not method.proportions:
        raise NotApplicable("It needs read counts; the table holds proportions or scaled values.")
    if design.modifier is not None:
        _refuse_if_gap(method.interaction, "test an interaction", design)
    if design.covariates:
        _refuse_if_gap(method.covariates, "adjust for covariates", design)
    if design.is_numeric:
        _refuse_if_gap(method.covariates, "test a numeric column", design)
    if design.blocks is None:
        return
    _refuse_if_gap(method.blocks, f"allow for several samples of one {_unit(design)}", design)
    if design.is_nested:
        _refuse_if_gap(method.nested, "allow for both subjects and their clusters", design)
    if method.compares_within_blocks:
        _require_comparison_within_blocks(method, design)


def blocks_note(method: Method, design: Design) -> str:
    """What a reader must know about a comparison within blocks."""
    if design.blocks is None or not method.compares_within_blocks:
        return ""
    varies = design.varies_within_block
    notes = []
    if not varies.all():
        notes.append(
            f"It compares within the {varies.sum()} of {len(varies)} {_unit(design)}s in which "
            f"{_term(method, design)} varies."
        )
    if design.is_nested:
        notes.append("Comparing within subjects also removes each cluster's baseline.")
    return " ".join(notes)
