"""Run times beside peers that compute the same thing, on one thread.

Usage: python -m benchmarks.peers [--slow] [method ...]. Without `--slow`, it leaves out the calls
of a minute or so. The peers are in `peer_calls`; those that are not installed are named.
`python -m benchmarks.peers stan` compares
birdman with Stan, and needs cmdstanpy with CmdStan.
"""

import argparse
import logging
import re
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from q2_dabench import consensus_differential_abundance, permanova
from q2_dabench.study.options import Options
from tests.support import data

from .peer_calls import PEERS, SLOW
from .speed import method_seconds, prepared
from .timing import cpu_seconds, show

NOTICEABLE = 0.05  # Seconds.
sized_study = cache(data.sized_study)

BIRDMAN_MODEL = """
data { int n; array[n] int y; vector[n] log_size; vector[n] group; }
parameters { real intercept; real effect; real<lower=0> dispersion; }
model {
  [intercept, effect] ~ normal(0, 5);
  dispersion ~ lognormal(0, 0.5);
  y ~ neg_binomial_2_log(log_size + intercept + effect * group, 1 / dispersion);
}
"""


def _best(timed):
    """Quick calls are repeated. `timed` takes the number of repeats."""
    first = timed(1)
    return first if first > 1 else min(first, timed(4 if first < 0.1 else 1))


def _our_seconds(name, options, size):
    if name == "permanova":
        call = partial(permanova, *sized_study(*size), "group", n_jobs=1, **data.UNFILTERED)
        return _best(partial(cpu_seconds, call))
    return _best(partial(method_seconds, *sized_study(*size), name, **options))


def _against(name, options, peer, make_call, slow):
    """A row per size. The first call, on a tiny study, lets both sides load and compile."""
    sizes = SLOW.get((name, peer), (3, 3))[slow]
    for size in [(20, 60), *data.SIZES[:sizes]]:
        call = make_call(*prepared(*sized_study(*size), Options(**data.UNFILTERED, **options)))
        with threadpool_limits(1), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            theirs = _best(partial(cpu_seconds, call))
        ours = _our_seconds(name, options, size)
        if size in data.SIZES:
            yield {
                "method": " + ".join([name, *options]),
                "peer": peer,
                "size": "{} x {}".format(*size),
                "peer's seconds": theirs,
                "ours": ours,
                "times": theirs / ours,
            }


def compare(methods, slow):
    logging.disable(logging.WARNING)
    rows, absent = [], []
    for name, options, peer, make_call in PEERS:
        try:
            if name in methods or not methods:
                print(name, peer, file=sys.stderr, flush=True)
                rows.extend(_against(name, options, peer, make_call, slow))
        except Exception as error:
            why = "not installed" if isinstance(error, ImportError) else "failed"
            absent.append({"method": name, "peer": peer, "why": f"{why}: {str(error)[:80]!r}"})
    if rows:
        table = pd.DataFrame(rows)
        show("Against peers", table)
        gaps = table[table["peer's seconds"] > NOTICEABLE].nsmallest(8, "times")
        show(f"The smallest leads, where the peer takes over {NOTICEABLE} s", gaps)
    if absent:
        show("Peers that did not run", absent)


def _sampling_seconds(fit):
    logs = "".join(Path(file).read_text() for file in fit.csv_files)
    return sum(map(float, re.findall(r"([\d.]+) seconds \(Total\)", logs)))


def stan():
    """NUTS with 4 chains of 500 warm-up steps and 500 draws, on 60 features of each case."""
    from cmdstanpy import CmdStanModel

    with tempfile.TemporaryDirectory() as folder:
        source, rows = Path(folder) / "model.stan", []
        source.write_text(BIRDMAN_MODEL)
        model = CmdStanModel(stan_file=source)
        for case in ("mall", "cdi"):
            table, metadata = data.study(f"reference/{case}")
            result = consensus_differential_abundance(
                table, metadata, "group", methods=["birdman"], **data.UNFILTERED
            )
            ours = result.tests.set_index("feature-id").sample(60, random_state=0)
            shared = {
                "n": len(table),
                "log_size": np.log(table.sum(axis=1) / table.shape[1]).to_numpy(),
                "group": (metadata["group"] != result.run["reference"]).to_numpy(float),
            }
            fits = [
                model.sample(
                    shared | {"y": table[feature].to_numpy()},
                    chains=4,
                    parallel_chains=1,
                    iter_warmup=500,
                    iter_sampling=500,
                    seed=1,
                    show_progress=False,
                )
                for feature in ours.index
            ]
            # Stan's own clock, which leaves out starting processes and reading their files.
            sampling = np.mean([_sampling_seconds(fit) for fit in fits])
            draws = np.array([fit.stan_variable("effect") for fit in fits])
            error = np.abs(ours["effect"] - draws.mean(axis=1)) / draws.std(axis=1)
            low, high = np.quantile(draws, [0.025, 0.975], axis=1)
            rows.append(
                {
                    "case": case,
                    "times": sampling * table.shape[1] / method_seconds(table, metadata, "birdman"),
                    "median error in SDs": error.median(),
                    "largest": error.max(),
                    "median SD ratio": np.median(ours["se"] / draws.std(axis=1)),
                    "same call": np.mean(ours["significant"] == ((low > 0) | (high < 0))),
                }
            )
    show("birdman against Stan", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--slow", action="store_true")
    arguments = parser.parse_args()
    if arguments.methods == ["stan"]:
        stan()
    else:
        compare(arguments.methods, arguments.slow)
