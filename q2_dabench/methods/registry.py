"""What each method takes and supports. This module imports none of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..study.checks import require_choice
from ..study.errors import InputError


@dataclass(frozen=True)
class Method:
    name: str
    module: str  # In this package. It has `test`, and the function that `prepare` names.
    citation: str  # A key of the plugin's citations.bib.
    original: str  # The release whose numbers it gives.
    effect_unit: str
    prepare: str = "prepare"
    proportions: bool = False  # Valid for input that is not read counts.
    regression: bool = True  # Takes covariates and a numeric column.
    subjects: Literal["never", "paired", "any"] = "never"
    joint: bool = True  # Fits all groups at once, rather than each pair on its own samples.
    signed_statistic: bool = True
    in_r: bool = False  # The R engine can run the original.
    default: bool = True


PAPER_METHODS = (
    Method(
        "aldex2",
        module="aldex2",
        citation="fernandes2014",
        original="ALDEx2 1.18.0",
        effect_unit="log2 CLR difference",
        subjects="paired",
        joint=False,
    ),
    Method(
        "ancom-ii",
        module="ancom_ii",
        citation="kaul2017",
        original="ANCOM 2.1",
        effect_unit="ln CLR difference",
        subjects="any",
        joint=False,
        signed_statistic=False,
    ),
    Method(
        "corncob",
        module="corncob",
        citation="martin2020",
        original="corncob 0.1.0",
        effect_unit="logit difference",
    ),
    Method(
        "deseq2",
        module="deseq2",
        citation="love2014",
        original="DESeq2 1.38.3",
        effect_unit="log2 fold change",
        subjects="paired",
        in_r=True,
    ),
    Method(
        "edger",
        module="edger",
        citation="robinson2010",
        original="edgeR 3.40.2",
        effect_unit="log2 fold change",
        subjects="paired",
        in_r=True,
    ),
    Method(
        "lefse",
        module="lefse",
        citation="segata2011",
        original="LEfSe 1.1.2",
        effect_unit="signed LDA score",
        proportions=True,
        regression=False,
        joint=False,
        signed_statistic=False,
    ),
    Method(
        "limma-voom-tmm",
        module="voom",
        citation="law2014",
        original="limma 3.54.1",
        effect_unit="log2 fold change",
        prepare="prepare_tmm",
        subjects="any",
        in_r=True,
    ),
    Method(
        "limma-voom-tmmwsp",
        module="voom",
        citation="law2014",
        original="limma 3.54.1",
        effect_unit="log2 fold change",
        prepare="prepare_tmmwsp",
        subjects="any",
        in_r=True,
    ),
    Method(
        "maaslin2",
        module="maaslin2",
        citation="mallick2021",
        original="MaAsLin2 0.99.12",
        effect_unit="arcsine-root difference",
        proportions=True,
        subjects="any",
    ),
    Method(
        "maaslin2-rare",
        module="maaslin2",
        citation="mallick2021",
        original="MaAsLin2 0.99.12",
        effect_unit="arcsine-root difference",
        prepare="prepare_rarefied",
        subjects="any",
    ),
    Method(
        "metagenomeseq",
        module="metagenomeseq",
        citation="paulson2013",
        original="metagenomeSeq 1.40.0",
        effect_unit="ln fold change",
        regression=False,
        joint=False,
        in_r=True,
    ),
    Method(
        "t-test-rare",
        module="t_test",
        citation="welch1947",
        original="R 4.2.2",
        effect_unit="difference of means",
        proportions=True,
        regression=False,
        subjects="paired",
        joint=False,
        in_r=True,
    ),
    Method(
        "wilcoxon-clr",
        module="wilcoxon",
        citation="wilcoxon1945",
        original="R 4.2.2",
        effect_unit="rank-biserial correlation",
        prepare="prepare_clr",
        regression=False,
        subjects="paired",
        joint=False,
        in_r=True,
    ),
    Method(
        "wilcoxon-rare",
        module="wilcoxon",
        citation="wilcoxon1945",
        original="R 4.2.2",
        effect_unit="rank-biserial correlation",
        prepare="prepare_rarefied",
        proportions=True,
        regression=False,
        subjects="paired",
        joint=False,
        in_r=True,
    ),
)
LATER_METHODS = (
    Method(
        "ancom-bc",
        module="ancom_bc.bc",
        citation="lin2020",
        original="ANCOMBC 2.6.1",
        effect_unit="ln fold change",
        default=False,
    ),
    Method(
        "ancom-bc2",
        module="ancom_bc.bc2",
        citation="lin2024",
        original="ANCOMBC 2.6.1",
        effect_unit="ln fold change",
    ),
    Method(
        "linda",
        module="linda",
        citation="zhou2022",
        original="LinDA 0.2.0",
        effect_unit="log2 fold change",
        proportions=True,
        subjects="any",
    ),
    Method(
        "maaslin3",
        module="maaslin3",
        citation="nickols2024",
        original="MaAsLin 3 0.99.1",
        effect_unit="log2 fold change or log odds ratio",
        proportions=True,
        subjects="any",
    ),
    Method(
        "birdman",
        module="birdman",
        citation="rahman2023",
        original="BIRDMAn's model, by nested Laplace approximation",
        effect_unit="ln fold change",
        subjects="any",
        default=False,
    ),
)
METHODS = {method.name: method for method in (*PAPER_METHODS, *LATER_METHODS)}


def select(names: Sequence[str] | None) -> list[Method]:
    if names is None:
        return [method for method in METHODS.values() if method.default]
    if not names:
        raise InputError("`methods` is empty. Name at least one, or leave it out for the defaults.")
    for name in names:
        require_choice("methods", name, list(METHODS))
    return [method for method in METHODS.values() if method.name in names]
