"""The comparisons of a design, named and signed for the user's reference."""

from typing import NamedTuple

from .design import Design


class Contrast(NamedTuple):
    name: str
    level: str
    reference: str
    sign: int  # From sorted order to the user's reference.
    pair: tuple[int, int]


def contrasts_of(design: Design, reference: int) -> list[Contrast]:
    column, levels = design.tested.name, design.tested.levels
    if design.is_numeric:
        return [Contrast(str(column), f"higher {column}", f"lower {column}", 1, (0, 1))]
    contrasts = []
    for pair in design.pairs:
        sign = -1 if pair[1] == reference else 1
        base, level = (levels[code] for code in pair[::sign])
        contrasts.append(Contrast(f"{level} vs {base}", level, base, sign, pair))
    return contrasts
