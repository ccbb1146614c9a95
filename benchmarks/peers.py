"""Run times beside peers that compute the same thing, on one thread.

Usage: python -m benchmarks.peers scikit_bio | lmertest | stan. The first needs scikit-bio 0.7, the
second rpy2 with lmerTest, and the third cmdstanpy with CmdStan.
"""

import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from q2_dabench import consensus_differential_abundance
from q2_dabench.runtime.threads import using_threads

from . import data
from .speed import method_seconds
from .timing import seconds, show

BIRDMAN_MODEL = """
data { int n; array[n] int y; vector[n] log_size; vector[n] group; }
parameters { real intercept; real effect; real<lower=0> dispersion; }
model {
  [intercept, effect] ~ normal(0, 5);
  dispersion ~ lognormal(0, 0.5);
  y ~ neg_binomial_2_log(log_size + intercept + effect * group, 1 / dispersion);
}
"""


def scikit_bio():
    from skbio.stats.composition import ancombc, ancombc2

    rows = []
    for case in data.CASES:
        table, metadata = data.study(f"reference/{case}")
        peers = {
            "ancom-bc": partial(ancombc, table + 1, metadata[["group"]], "group"),
            "ancom-bc2": partial(ancombc2, table, metadata[["group"]], "group"),
        }
        for name, peer in peers.items():
            with using_threads(1):
                theirs = seconds(peer)
            ours = method_seconds(table, metadata, name)
            rows.append(
                {"case": case, "method": name, "peer": theirs, "ours": ours, "times": theirs / ours}
            )
    show("scikit-bio", rows)


def lmertest():
    from rpy2 import robjects as r

    table, metadata = data.study("data/qza-ecam")
    table = table.loc[:, (table > 0).mean() >= 0.1]
    table = table[table.any(axis=1)]
    metadata, values = (
        metadata.loc[table.index],
        np.arcsin(np.sqrt(table.div(table.sum(axis=1), axis=0))),
    )
    loop = r.r("""function(y, group, id) apply(matrix(y, length(id)), 2, function(y)
        coef(summary(suppressMessages(lmerTest::lmer(y ~ group + (1 | id))))))""")
    columns = r.StrVector(metadata["group"]), r.StrVector(metadata["subject"])
    with using_threads(1):
        theirs = seconds(partial(loop, r.FloatVector(values.to_numpy().ravel("F")), *columns), 2)
    ours = method_seconds(table, metadata, "maaslin2", subject="subject")
    show("Mixed models on qza-ecam", [{"lmerTest": theirs, "ours": ours, "times": theirs / ours}])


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
                model.sample(shared | {"y": table[feature].to_numpy()}, chains=4, parallel_chains=1,
                             iter_warmup=500, iter_sampling=500, seed=1, show_progress=False)
                for feature in ours.index
            ]  # fmt: skip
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
    {"scikit_bio": scikit_bio, "lmertest": lmertest, "stan": stan}[sys.argv[1]]()
