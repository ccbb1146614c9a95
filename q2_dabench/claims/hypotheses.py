"""The 13 primary and 14 secondary hypotheses, in the parts that are judged one by one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import collection_rules as whole
from . import rules
from .evidence import DataSet
from .rules import LIMMA

U, F = "unfiltered", "filtered"


@dataclass(frozen=True)
class Claim:
    """`usually` and `sometimes` claims are judged per data set, `overall` ones on all together."""

    name: str
    text: str
    data: str  # U, F or "both".
    kind: Literal["usually", "sometimes", "overall"]
    rule: Callable[..., Any]
    arguments: tuple[Any, ...] = ()

    def of_data_set(self, data: DataSet, every: Sequence[DataSet]) -> bool:
        seen = data if self.data == "both" else getattr(data, self.data)
        context = [every] if self.rule is rules.keeps_its_shape else []
        return bool(self.rule(seen, *context, *self.arguments))


def _usually(name: str, text: str, data: str, rule: Callable[..., Any], *arguments: Any) -> Claim:
    return Claim(name, text, data, "usually", rule, arguments)


def _sometimes(name: str, text: str, rule: Callable[..., Any], *arguments: Any) -> Claim:
    return Claim(name, text, U, "sometimes", rule, arguments)


def _overall(name: str, text: str, data: str, rule: Callable[..., Any], *arguments: Any) -> Claim:
    return Claim(name, text, data, "overall", rule, arguments)


def _each(name: str, text: str, data: str, rule: Callable[..., Any], *methods: str) -> list[Claim]:
    return [_usually(f"{name} {m}", text.format(m), data, rule, m) for m in methods]


def claims(hiv_template: str | None = None) -> list[Claim]:
    careful, middling = ("aldex2", "ancom-ii"), ("corncob", "deseq2", "metagenomeseq")
    liberal = (*LIMMA, "wilcoxon-clr", "lefse")
    backed = "Most calls of {} are shared by 10 or more other methods."
    changes = [("a", U, False), ("b", F, False), ("c", U, True), ("d", F, True)]
    # fmt: off
    return [
        _usually("P1", "Most calls that both limma variants make are backed by under half of the "
                 "others.", U, rules.limma_stands_apart),
        _usually("P2", "Those calls overlap most with wilcoxon-clr.", U,
                 rules.limma_is_closest_to, "wilcoxon-clr"),
        _usually("P3", "The two Wilcoxon tests' overlap profiles differ more than other pairs'.", U,
                 rules.profiles_differ, "wilcoxon-clr", "wilcoxon-rare"),
        _usually("P4", "The two MaAsLin2 variants' profiles differ less than other pairs'.", U,
                 rules.profiles_agree, "maaslin2", "maaslin2-rare"),
        *_each("P5", backed, U, rules.is_mostly_backed, *careful),
        *_each("P6", "{} has the largest share of calls that no other method makes.", U,
               rules.is_most_alone, "edger", "lefse"),
        *_each("P7", "{} has an intermediate profile.", U, rules.is_intermediate, *middling),
        *[_usually(f"P8 {part}", "Limma aside, filtering changes a profile less than another "
                   f"{'method' if of_methods else 'template'} does, in {side} data.", "both",
                   rules.keeps_its_shape, side, of_methods) for part, side, of_methods in changes],
        *_each("P9", "Filtering raises the share of {}'s calls that most methods back.", "both",
               rules.gains_backing, *LIMMA),
        _usually("P10", "The profile of wilcoxon-clr is bimodal.", F,
                 rules.is_bimodal, "wilcoxon-clr"),
        _usually("P11", "Filtering raises the share of features that at most one method misses.",
                 "both", rules.gains_unanimity),
        *_each("P12", "Filtering moves the profile of {} towards an extreme method's.", "both",
               rules.nears_an_extreme, *middling),
        *_each("P13", backed, F, rules.is_mostly_backed, *careful),

        *[_overall(f"S1 {side}", "The share of features called varies with method and template.",
                   side, whole.shares_vary, side) for side in (U, F)],
        *[_overall(f"S2 {side}", "The methods' ranking depends on the template.",
                   side, whole.ranks_vary, side) for side in (U, F)],
        _overall("S3", "It does so more in unfiltered data.", "both",
                 whole.ranks_vary_more_unfiltered),
        _usually("S4", "A limma variant, wilcoxon-clr or lefse calls most.", U,
                 rules.leads, *liberal),
        _sometimes("S5", "edger sometimes calls most.", rules.leads, "edger"),
        _overall("S6", "limma-voom-tmmwsp calls most on Noguera-Julian's HIV data.", U,
                 whole.leads_in_template, hiv_template, LIMMA[1]),
        _sometimes("S7", "Both limma variants sometimes call over 99% of the features.",
                   rules.call_over, 0.99, *LIMMA),
        _sometimes("S8", "wilcoxon-clr sometimes calls over 90% of the features.",
                   rules.call_over, 0.9, "wilcoxon-clr"),
        _sometimes("S9", "lefse sometimes calls most.", rules.leads, "lefse"),
        _usually("S10", "aldex2 or ancom-ii calls least.", U, rules.trails, *careful),
        _usually("S11", "aldex2 or ancom-ii calls least.", F, rules.trails, *careful),
        _usually("S12", "No method but aldex2 calls more after filtering.", "both",
                 rules.loses_calls, "aldex2"),
        *[_overall(f"S13 {side}", "Over all templates, ancom-ii ranks lowest in calls.",
                   side, whole.rank_sums_stand_out, side, -1, "ancom-ii") for side in (U, F)],
        _overall("S14", "Over all templates, edger, lefse, both limma variants and wilcoxon-clr "
                 "rank highest.", F, whole.rank_sums_stand_out, F, 1, "edger", *liberal),
    ]
    # fmt: on
