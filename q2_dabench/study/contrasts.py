"""The comparisons of a design, named and signed for the user's references."""

from typing import NamedTuple

from .columns import Variable
from .design import Comparison, Design, Pair


class Sides(NamedTuple):
    """Two groups of one column, or the two ends of a number."""

    name: str
    level: str
    reference: str
    sign: int  # From sorted order to the user's reference.


class Contrast(NamedTuple):
    comparison: Comparison
    tested: Sides
    modifier: Sides | None

    @property
    def name(self) -> str:
        if self.modifier is None:
            return self.tested.name
        return f"{self.tested.name} by {self.modifier.name}"

    @property
    def sign(self) -> int:
        return self.tested.sign * (self.modifier.sign if self.modifier else 1)


def _sides(variable: Variable, pair: Pair, reference: int) -> Sides:
    if not variable.levels:
        return Sides(str(variable.name), f"higher {variable.name}", f"lower {variable.name}", 1)
    first, second = (variable.levels[code] for code in pair)
    if pair[1] == reference:
        return Sides(f"{first} vs {second}", first, second, -1)
    return Sides(f"{second} vs {first}", second, first, 1)


def contrasts_of(design: Design, reference: int, modifier_reference: int = 0) -> list[Contrast]:
    """The references are codes of levels."""
    contrasts = []
    for comparison in design.comparisons:
        modifier = None
        if design.modifier is not None and comparison.modifier_pair is not None:
            modifier = _sides(design.modifier, comparison.modifier_pair, modifier_reference)
        tested = _sides(design.tested, comparison.pair, reference)
        contrasts.append(Contrast(comparison, tested, modifier))
    return contrasts
