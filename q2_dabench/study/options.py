"""The options that the analyses share."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from .errors import InputError, listing

RULES = ("calibrated", "majority", "unanimous")
ENGINES = ("native", "r")
LEVELS = ("domain", "phylum", "class", "order", "family", "genus", "species")


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"`{name}` is {value!r}. Choose one of {listing(choices, 30)}.")


def require_whole(name: str, value: object, lowest: int, highest: int | None = None) -> None:
    if isinstance(value, Integral) and lowest <= int(value) <= (highest or int(value)):
        return
    bounds = f"from {lowest} to {highest}" if highest else f"of {lowest} or more"
    raise InputError(f"`{name}` is {value!r}. It must be a whole number {bounds}.")


@dataclass(frozen=True)
class Options:
    """Keyword options of every analysis. docs/options.md says what each one means."""

    reference: str | float | None = None
    covariates: Sequence[str] = ()
    subject: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    all_pairs: bool = False
    methods: Sequence[str] | None = None
    rule: str = "calibrated"
    engine: str = "native"
    level: str | None = None
    min_prevalence: float = 0.1
    min_depth: float | None = None
    rarefaction_depth: int | None = None
    ancom_structural_zeros: bool = False
    alpha: float = 0.05
    random_seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name in ("covariates", "categorical", "numeric", "methods"):
            value = getattr(self, name)
            if value is not None or name != "methods":
                names = [value] if isinstance(value, str) else [] if value is None else value
                object.__setattr__(self, name, tuple(dict.fromkeys(names)))
        require_choice("rule", self.rule, RULES)
        require_choice("engine", self.engine, ENGINES)
        if self.level is not None:
            require_choice("level", self.level, LEVELS)
        require_whole("random_seed", self.random_seed, 0)
        for name in ("rarefaction_depth", "n_jobs"):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), 1)
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise InputError(f"`alpha` is {self.alpha!r}. It must lie between 0 and 1.")
        if not (isinstance(self.min_prevalence, Real) and 0 <= self.min_prevalence <= 1):
            raise InputError(
                f"`min_prevalence` is {self.min_prevalence!r}. It must be a share from 0 to 1: "
                "write 0.1 for 10%."
            )
        if self.min_depth is not None and not self.min_depth >= 0:
            raise InputError(f"`min_depth` is {self.min_depth!r}. It must be 0 or more.")
        if both := sorted(set(self.categorical) & set(self.numeric)):
            raise InputError(f"{listing(both)} is in both `categorical` and `numeric`. Keep one.")
