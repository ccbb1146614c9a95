"""Processor times beside the originals', on one thread unless said.

Usage: python -m benchmarks.speed [part ...]. The parts are named in PARTS.

The originals' times are the recorded ones, rescaled by DESeq2's time on this machine. To use times
taken here instead, name a TSV file of case, method and seconds in DABENCH_ORIGINAL_TIMES.
"""

import os
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from q2_dabench import consensus_differential_abundance, shuffle_fdr
from q2_dabench.methods.registry import METHODS, PAPER_METHODS
from q2_dabench.methods.runner import Runner
from q2_dabench.runtime.threads import using_threads
from q2_dabench.study.options import Options
from q2_dabench.study.study import read_study
from tests.support import data

from .timing import cpu_seconds, in_new_process, seconds, show

PAPER = [method.name for method in PAPER_METHODS]
VOTE = {"methods": PAPER, "rule": "majority"}
study = cache(data.study)


def prepared(table, metadata, settings, column="group"):
    """The analysed table, already rarefied, and the design."""
    study = read_study(table, metadata, column, None, settings)
    cohort, design = study.cohort, study.design
    abundances = replace(cohort.data)
    # Rarefied from a twin, so that nothing else that rarefying works out comes free.
    vars(abundances)["rarefied"] = cohort.data.rarefied
    return abundances, design


def method_seconds(table, metadata, name, repeats=3, **options):
    """One method alone, its own preparation included. Like the original's, without rarefying."""
    settings, times = Options(methods=[name], **data.UNFILTERED | options), []
    for _ in range(repeats):
        abundances, design = prepared(table, metadata, settings)
        with using_threads(1):
            times.append(cpu_seconds(partial(_run_alone, Runner(abundances, settings), design), 1))
    return min(times)


def _run_alone(runner, design):
    (run,) = runner.run(design)
    if run.status != "ok":
        raise RuntimeError(f"{run.method.name}: {run.reason}")


def whole_run(folder, repeats=3, **options):
    run = partial(
        consensus_differential_abundance, *study(folder), "group", **{"n_jobs": 1} | options
    )
    return (seconds if "n_jobs" in options else cpu_seconds)(run, repeats)


@cache
def original_seconds(case):
    if path := os.environ.get("DABENCH_ORIGINAL_TIMES"):
        return pd.read_csv(path, sep="\t", index_col=[0, 1])["seconds"][case]
    recorded = data.read(f"reference/{case}/timings.tsv")["seconds"]
    here = method_seconds(*study(f"reference/{case}"), "deseq2", 2, engine="r")
    return recorded * here / recorded["deseq2"]


def methods():
    for case in data.CASES:
        theirs, repeats = original_seconds(case), 2 if case == "obesity" else 5
        ours = {
            name: method_seconds(
                *study(f"reference/{case}", "rarefied" if name in data.TAKE_RAREFIED else "table"),
                name,
                repeats,
            )
            for name in METHODS
            if name in theirs
        }
        ours["all 14"] = whole_run(f"reference/{case}", repeats, **VOTE, **data.UNFILTERED)
        theirs = {**theirs, "all 14": theirs[PAPER].sum()}
        show(
            case,
            [
                {"method": m, "original": theirs[m], "ours": t, "times": theirs[m] / t}
                for m, t in ours.items()
            ],
        )


def runs():
    rows = []
    for case in data.CASES:
        timed = partial(whole_run, f"reference/{case}", 2, **data.UNFILTERED)
        rows.append(
            {
                "case": case,
                "vote of 14": timed(**VOTE),
                "default": timed(),
                "two cores": timed(n_jobs=2, **VOTE),
            }
        )
    show("Whole runs", rows)
    rows = []
    for case, covariates in [
        ("cdi", ["age", "sex", "antibiotics"]),
        ("obesity", ["age", "sex", "bmi"]),
    ]:
        table, metadata = study(f"reference/{case}")
        complete = metadata.dropna().index
        run = partial(
            consensus_differential_abundance, table.loc[complete], metadata, "group", n_jobs=1
        )
        rows.append(
            {
                "case": case,
                "plain": cpu_seconds(run, 2),
                "three covariates": cpu_seconds(partial(run, covariates=covariates), 2),
            }
        )
    show("Covariates", rows)


def shuffling():
    rows, one_run = [], original_seconds("cdi")[PAPER].sum()
    for shuffle in ("group", "labels"):
        run = partial(
            shuffle_fdr,
            *study("reference/cdi"),
            "group",
            shuffle=shuffle,
            n_jobs=1,
            **VOTE,
            **data.UNFILTERED,
        )
        run(replicates=1)
        total = cpu_seconds(run, 1)
        rows.append({"shuffle": shuffle, "100 replicates": total, "times": 100 * one_run / total})
    show("shuffle-fdr on cdi, against the originals on all its samples", rows)


def memory():
    start = "import q2_dabench as q, biom; from tests.support import data\n"
    with tempfile.NamedTemporaryFile(suffix=".biom") as file:
        # Stored as users have it. Parsing the dense text would take more memory than the analysis.
        in_new_process(
            f"{start}import h5py; t = data.read('data/gut-ob-goodrich/table.tsv.gz')\n"
            f"biom.Table(t.values, t.index, t.columns)"
            f".to_hdf5(h5py.File('{file.name}', 'w'), ''); print(0)"
        )
        goodrich = f"biom.load_table('{file.name}'), data.read('data/gut-ob-goodrich/metadata.tsv')"
        calls = {
            "gut-ob-goodrich, defaults": f"consensus_differential_abundance({goodrich}, 'group')"
        }
        for n in (100, 500):
            calls[f"{n} shuffles of cdi"] = (
                f"shuffle_fdr(*data.study('reference/cdi'), 'group', replicates={n}, n_jobs=1)"
            )
        show(
            "Peak memory",
            [
                {"run": name, "GB": in_new_process(f"{start}q.{call}; print(peak())")}
                for name, call in calls.items()
            ],
        )


def start_up():
    clock = "; import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
    first_run = "import q2_dabench as q; s = q.example_study()" + clock.format(
        "q.consensus_differential_abundance(s.table, s.metadata, 'group')"
    )
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        cold, warm = (in_new_process(first_run, env=environment) for _ in range(2))
    plugin = "import qiime2.sdk, q2_types.plugin_setup" + clock.format(
        "import q2_dabench.plugin.plugin_setup"
    )
    show(
        "Start-up",
        [
            {
                "first run": cold,
                "later runs": warm,
                "plugin import": np.median([in_new_process(plugin) for _ in range(5)]),
            }
        ],
    )


PARTS = [methods, runs, shuffling, memory, start_up]

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
