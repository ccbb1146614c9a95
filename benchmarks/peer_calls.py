"""Other tools' calls that compute what one of our methods does.

Each function imports its tool and converts the study, then returns the call that is timed.
"""

from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from scipy import spatial, stats

from q2_dabench.methods import r_engine
from q2_dabench.methods.registry import METHODS
from q2_dabench.study.options import Options


def _frame(values):
    """Samples in rows."""
    frame = pd.DataFrame(values.T.astype(int))
    return frame.rename(index="s{}".format, columns="f{}".format)


def _groups(design):
    return pd.DataFrame({"group": np.where(design.in_second_group, "b", "a")}).rename(
        index="s{}".format
    )


def _r(package):
    robjects = import_module("rpy2.robjects")
    if not robjects.r["system.file"](package=package)[0]:
        raise ImportError(f"R has no package {package}")
    return robjects


def original(name, data, design):
    for package in r_engine.PACKAGES[METHODS[name].module]:
        _r(package)
    return partial(r_engine.test, METHODS[name], data, design, Options())


def lmertest(data, design):
    r = _r("lmerTest")
    loop = r.r("""function(y, group, id) apply(matrix(y, length(id)), 2, function(y)
        coef(summary(suppressWarnings(suppressMessages(lmerTest::lmer(y ~ group + (1 | id)))))))""")
    values = np.arcsin(np.sqrt(data.proportions)).ravel()
    return partial(loop, *map(r.FloatVector, (values, design.in_second_group, design.blocks)))


def adonis2(data, design):
    r = _r("vegan")
    call = r.r("function(y, group) vegan::adonis2(matrix(y, length(group)) ~ group)")
    return partial(
        call, r.FloatVector(data.proportions.ravel()), r.FloatVector(design.in_second_group)
    )


def skbio_permanova(data, design):
    distance = import_module("skbio.stats.distance")
    samples = np.ascontiguousarray(data.proportions.T)
    return lambda: distance.permanova(
        distance.DistanceMatrix(spatial.distance.pdist(samples, "braycurtis")), design.tested.values
    )


def skbio_ancom(data, design):
    """With the rank test, on the features that pass ANCOM-II's own filter."""
    ancom = import_module("skbio.stats.composition").ancom
    table = _frame(data.counts[data.present.mean(axis=1) > 0.1] + 1)
    return partial(ancom, table, _groups(design)["group"], p_adjust="bh", sig_test="mannwhitneyu")


def skbio_ancombc(name, added, data, design):
    fit = getattr(import_module("skbio.stats.composition"), name)
    return partial(fit, _frame(data.counts + added), _groups(design), "group")


def pydeseq2(data, design):
    dds, ds = import_module("pydeseq2.dds"), import_module("pydeseq2.ds")
    inputs = {"counts": _frame(data.counts), "metadata": _groups(design), "design": "~group"}

    def call():
        fit = dds.DeseqDataSet(**inputs, size_factors_fit_type="poscounts", n_cpus=1, quiet=True)
        fit.deseq2()
        ds.DeseqStats(fit, ["group", "b", "a"], n_cpus=1, quiet=True).summary()

    return call


def inmoose_deseq2(data, design):
    """With a flat trend: it stops where DESeq2 would turn to a local one."""
    tool, counts, groups = import_module("inmoose.deseq2"), _frame(data.counts), _groups(design)
    return lambda: tool.DESeq(
        tool.DESeqDataSet(counts, groups, "~group"), fitType="mean", sfType="poscounts", quiet=True
    ).results()


def edgepython(data, design):
    tool = import_module("edgepython")

    def call():
        y = tool.make_dgelist(data.counts + 1, group=design.tested.values)
        y = tool.estimate_common_disp(tool.calc_norm_factors(y, method="RLE"))
        tool.exact_test(tool.estimate_tagwise_disp(y))

    return call


def inmoose_edger(data, design):
    """It has only the GLM's dispersions, and no normalisation."""
    tool, counts = import_module("inmoose.edgepy"), _frame(data.counts + 1).T
    x = import_module("patsy").DesignMatrix(design.matrix)

    def call():
        y = tool.DGEList(counts).estimateGLMCommonDisp(x).estimateGLMTagwiseDisp(x)
        tool.glmLRT(y.glmFit(x), coef=1)

    return call


def pylimma(factors, data, design):
    """It has no TMM, so edgepython gives the library sizes."""
    limma, edger = import_module("pylimma"), import_module("edgepython")

    def call():
        reference = np.sqrt(data.counts).sum(axis=0).argmax()
        scale = edger.calc_norm_factors(data.counts, method=factors, ref_column=reference)
        weighted = limma.voom(data.counts, design.matrix, data.depths * scale, adaptive_span=False)
        limma.e_bayes(limma.lm_fit(weighted["E"], design.matrix, weights=weighted["weights"]))

    return call


def scipy_test(test, values, data, design):
    def call():
        rows = values(data)
        test(rows[:, design.in_second_group], rows[:, ~design.in_second_group], axis=1)

    return call


def _rarefied(data):
    return data.rarefied.counts


def _clr(data):
    logs = np.log(data.counts + 1)
    return logs - logs.mean(axis=0)


_welch = partial(stats.ttest_ind, equal_var=False)
_mann_whitney = partial(stats.mannwhitneyu, method="asymptotic")

# Our method, its options, the peer's name and its call.
PEERS = [
    *(
        (name, {}, f"R: {r_engine.PACKAGES[method.module][0]}", partial(original, name))
        for name, method in METHODS.items()
        if method.in_r
    ),
    ("maaslin2", {"subject": "subject"}, "R: lmerTest", lmertest),
    ("permanova", {}, "R: vegan", adonis2),
    ("permanova", {}, "scikit-bio", skbio_permanova),
    ("ancom-ii", {}, "scikit-bio", skbio_ancom),
    ("ancom-bc", {}, "scikit-bio", partial(skbio_ancombc, "ancombc", 1)),
    ("ancom-bc2", {}, "scikit-bio", partial(skbio_ancombc, "ancombc2", 0)),
    ("deseq2", {}, "PyDESeq2", pydeseq2),
    ("deseq2", {}, "InMoose", inmoose_deseq2),
    ("edger", {}, "edgepython", edgepython),
    ("edger", {"covariates": ["age"]}, "InMoose", inmoose_edger),
    ("limma-voom-tmm", {}, "pylimma", partial(pylimma, "TMM")),
    ("limma-voom-tmmwsp", {}, "pylimma", partial(pylimma, "TMMwsp")),
    ("t-test-rare", {}, "SciPy", partial(scipy_test, _welch, _rarefied)),
    ("wilcoxon-rare", {}, "SciPy", partial(scipy_test, _mann_whitney, _rarefied)),
    ("wilcoxon-clr", {}, "SciPy", partial(scipy_test, _mann_whitney, _clr)),
]
# How many of the sizes a slow peer gets: by default, and with `--slow`. The rest take minutes.
SLOW = {
    ("deseq2", "R: DESeq2"): (2, 2),
    ("edger", "R: edgeR"): (2, 2),
    ("metagenomeseq", "R: metagenomeSeq"): (2, 2),
    ("maaslin2", "R: lmerTest"): (1, 2),
    ("permanova", "R: vegan"): (2, 2),
    ("permanova", "scikit-bio"): (2, 3),
    ("ancom-ii", "scikit-bio"): (2, 2),
    ("deseq2", "PyDESeq2"): (2, 2),
    ("deseq2", "InMoose"): (2, 2),
    ("edger", "edgepython"): (2, 2),
    ("limma-voom-tmm", "pylimma"): (2, 3),
    ("limma-voom-tmmwsp", "pylimma"): (2, 3),
    ("wilcoxon-clr", "R: stats"): (2, 3),
    ("wilcoxon-rare", "R: stats"): (2, 3),
    ("edger", "InMoose"): (0, 1),
}
