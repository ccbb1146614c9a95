"""How processor time and memory grow with the job, on one thread.

Usage: python -m benchmarks.scaling [methods | runs | largest | unfiltered]. Without a name, the
first three run. `unfiltered` takes about eight minutes.
"""

import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from q2_dabench import consensus_differential_abundance, shuffle_fdr
from q2_dabench.methods.registry import METHODS
from tests.support import data

from .speed import method_seconds
from .timing import cpu_seconds, show

USUAL = (100, 300)
TENFOLD = {"samples": (1000, 300), "features": (100, 3000)}
SETTINGS = {"n_jobs": 1, **data.UNFILTERED}


def _study(samples, features):
    """More features are shuffled copies of the usual ones, so that as many pass every filter."""
    table, metadata = data.sized_study(samples, USUAL[1])
    frame, random = table.to_dataframe(dense=True).T, np.random.default_rng(0)
    counts = np.hstack(
        [frame, *(random.permutation(frame) for _ in range(features // USUAL[1] - 1))]
    )
    pairs = {"visit": np.arange(samples) % 2, "pair": np.arange(samples) // 2}
    return pd.DataFrame(counts, frame.index), metadata.assign(**pairs)


def methods():
    studies = {name: _study(*size) for name, size in {"usual": USUAL, **TENFOLD}.items()}
    rows = []
    for method in METHODS:
        usual = method_seconds(*studies["usual"], method)
        growth = {f"10 x {k}": method_seconds(*studies[k], method, 1) / usual for k in TENFOLD}
        rows.append({"method": method, "seconds": usual} | growth)
    show("Seconds at {} x {}, and how many times as long at ten times that".format(*USUAL), rows)


def _cost(call):
    """Processor seconds and peak megabytes. Tracing memory takes time, so it has its own run."""
    seconds = cpu_seconds(call, 1)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def runs():
    """Without ANCOM-II, whose time is quadratic in the features and would hide the rest."""
    others = [name for name, method in METHODS.items() if method.default and name != "ancom-ii"]
    consensus = partial(
        consensus_differential_abundance, column="group", methods=others, **SETTINGS
    )
    shuffle = partial(shuffle_fdr, column="group", shuffle="labels", methods=others, **SETTINGS)
    calls = {
        "two groups": consensus,
        "calibration, with one quick method": partial(consensus, methods=["maaslin2"]),
        "two covariates": partial(consensus, covariates=["age", "site"]),
        "repeated subjects": partial(consensus, subject="subject"),
        "paired subjects": partial(consensus, column="visit", subject="pair"),
        "three groups": partial(consensus, column="site"),
        "2 shuffles": partial(shuffle, replicates=2),
    }
    usual, rows = _study(*USUAL), []
    for name, call in calls.items():
        call(*usual)
        cost = _cost(partial(call, *usual))
        larger = {k: partial(call, *_study(*size)) for k, size in TENFOLD.items()}
        if "shuffles" in name:
            larger["replicates"] = partial(call, *usual, replicates=20)
        growth = {
            f"10 x {k}": "{:.1f}, {:.1f}".format(*_cost(run) / cost) for k, run in larger.items()
        }
        rows.append({"run": name, "seconds": cost[0], "MB": cost[1]} | growth)
    rows = pd.DataFrame(rows).fillna("")
    show("Cost at {} x {}, and its growth in time, memory".format(*USUAL), rows)


def _largest(**options):
    """In a process of its own, for its peak memory."""
    study, start = data.sized_study(*data.SIZES[-1]), time.process_time()
    result = consensus_differential_abundance(*study, "group", n_jobs=1, **options)
    return {
        "features": len(result.features),
        "methods that ran": int(np.sum(result.methods["status"] == "ok")),
        "seconds": time.process_time() - start,
        "peak GB": int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6,
    }


def largest(**options):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        row = pool.submit(_largest, **options).result()
    show("The default run on {} x {}".format(*data.SIZES[-1]), [options | row])


def unfiltered():
    largest(min_prevalence=0)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["methods", "runs", "largest"]:
        {call.__name__: call for call in (methods, runs, largest, unfiltered)}[part]()
