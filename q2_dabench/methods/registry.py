"""What each method takes and supports. This module imports none of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..study.checks import require_choice
from ..study.errors import InputError


@dataclass(frozen=True)
class Method:
    name: str
    module: str
    citation: str
    original: str  # The release whose numbers it gives.
    effect_unit: str
    prepare: str = "prepare"
    proportions: bool = False  # Valid for input that is not read counts.
    regression: bool = True  # Takes covariates and a numeric column.
    subjects: Literal["never", "paired", "any"] = "never"
    joint: bool = True  # Fits all groups at once, rather than each pair on its own samples.
    signed_statistic: bool = True
    in_r: bool = False
    default: bool = True


# fmt: off
PAPER_METHODS = (
    Method("aldex2", "aldex2", "fernandes2014", "ALDEx2 1.18.0", "log2 CLR difference",
           subjects="paired", joint=False),
    Method("ancom-ii", "ancom_ii", "kaul2017", "ANCOM 2.1", "ln CLR difference",
           subjects="any", joint=False, signed_statistic=False),
    Method("corncob", "corncob", "martin2020", "corncob 0.1.0", "logit difference"),
    Method("deseq2", "deseq2", "love2014", "DESeq2 1.38.3", "log2 fold change",
           subjects="paired", in_r=True),
    Method("edger", "edger", "robinson2010", "edgeR 3.40.2", "log2 fold change",
           subjects="paired", in_r=True),
    Method("lefse", "lefse", "segata2011", "LEfSe 1.1.2", "signed LDA score",
           proportions=True, regression=False, joint=False, signed_statistic=False),
    Method("limma-voom-tmm", "voom", "law2014", "limma 3.54.1", "log2 fold change",
           prepare="prepare_tmm", subjects="any", in_r=True),
    Method("limma-voom-tmmwsp", "voom", "law2014", "limma 3.54.1", "log2 fold change",
           prepare="prepare_tmmwsp", subjects="any", in_r=True),
    Method("maaslin2", "maaslin2", "mallick2021", "MaAsLin2 0.99.12", "arcsine-root difference",
           proportions=True, subjects="any"),
    Method("maaslin2-rare", "maaslin2", "mallick2021", "MaAsLin2 0.99.12",
           "arcsine-root difference", prepare="prepare_rarefied", subjects="any"),
    Method("metagenomeseq", "metagenomeseq", "paulson2013", "metagenomeSeq 1.40.0",
           "ln fold change", regression=False, joint=False, in_r=True),
    Method("t-test-rare", "t_test", "welch1947", "R 4.2.2", "difference of means",
           proportions=True, regression=False, subjects="paired", joint=False, in_r=True),
    Method("wilcoxon-clr", "wilcoxon", "wilcoxon1945", "R 4.2.2", "rank-biserial correlation",
           prepare="prepare_clr", regression=False, subjects="paired", joint=False, in_r=True),
    Method("wilcoxon-rare", "wilcoxon", "wilcoxon1945", "R 4.2.2", "rank-biserial correlation",
           prepare="prepare_rarefied", proportions=True, regression=False, subjects="paired",
           joint=False, in_r=True),
)
LATER_METHODS = (
    Method("ancom-bc", "ancom_bc.bc", "lin2020", "ANCOMBC 2.6.1", "ln fold change", default=False),
    Method("ancom-bc2", "ancom_bc.bc2", "lin2024", "ANCOMBC 2.6.1", "ln fold change"),
    Method("linda", "linda", "zhou2022", "LinDA 0.2.0", "log2 fold change",
           proportions=True, subjects="any"),
    Method("maaslin3", "maaslin3", "nickols2024", "MaAsLin 3 0.99.1",
           "log2 fold change or log odds ratio", proportions=True, subjects="any"),
    Method("birdman", "birdman", "rahman2023", "BIRDMAn's model, by nested Laplace approximation",
           "ln fold change", subjects="any", default=False),
)
# fmt: on
METHODS = {method.name: method for method in (*PAPER_METHODS, *LATER_METHODS)}


def select(names: Sequence[str] | None) -> list[Method]:
    if names is None:
        return [method for method in METHODS.values() if method.default]
    if not names:
        raise InputError("`methods` is empty. Name at least one, or leave it out for the defaults.")
    for name in names:
        require_choice("methods", name, list(METHODS))
    return [method for method in METHODS.values() if method.name in names]
