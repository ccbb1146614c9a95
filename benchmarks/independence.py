"""How often a run stops for a forgotten column, and what happens in the runs that do not.

Usage: python -m benchmarks.independence [part ...]. The parts are named in PARTS.
"""

import sys
import time
from functools import cache

import numpy as np
import pandas as pd

from q2_dabench import InputError, consensus_differential_abundance
from q2_dabench.study.copies import check_copies
from q2_dabench.study.independence import check_independence
from q2_dabench.study.options import Options
from q2_dabench.study.study import read_study
from tests.support import data

FIRST_SEED = 1_000_000  # Smaller seeds were used to choose the limits.
INDEPENDENT = (
    "gut-cdi-schubert",
    "gut-ob-goodrich",
    "ibd-morgan",
    "load-bmis2020",
    "load-vandeputte2017",
    "multi-crc-wirbel",
    "multi-obesity-sze",
    "qza-moving-pictures",
    "soil-whitman",
    "truth-hmp-gingival",
    "truth-ravel-bv",
)
REPEATED = ("qza-ecam", "load-vandeputte2021", "ibd-hmp2", "ibd-gevers")
MAX_FEATURES = 300
RUNS = 40


@cache
def load(name):
    table, metadata = data.study(f"data/{name}")
    table = table[(table > 0).mean().nlargest(MAX_FEATURES).index]
    deep = table.sum(axis=1) >= table.sum(axis=1).median() / 5
    return table[deep], metadata[deep].replace("na", np.nan)


def randoms(count=RUNS):
    return [np.random.default_rng(FIRST_SEED + run) for run in range(count)]


def outcome(table, metadata, column="x", **options):
    """'stopped', 'ran', or 'refused' for another reason."""
    if metadata[column].dtype != object:
        options["numeric"] = [column]
    try:
        read_study(table, metadata, column, None, Options(**options))
    except InputError as error:
        return "stopped" if "not independent" in str(error) else "refused"
    return "ran"


def some(name, size, random):
    table, metadata = load(name)
    rows = random.permutation(len(table))[:size]
    return table.iloc[rows], metadata.iloc[rows]


def labels_by(units, random):
    """Half of the units get each label."""
    codes, distinct = pd.factorize(units)
    return np.array(["a", "b"], object)[random.permutation(len(distinct)) % 2][codes]


def show(name, outcomes):
    outcomes = pd.Series(outcomes)
    stopped = (outcomes == "stopped").sum()
    print(f"{name}: {stopped} of {(outcomes != 'refused').sum()} stopped", flush=True)


def whole_studies():
    """Each column is tested in turn, in the whole table and in each of its studies."""
    outcomes = {}
    for name in INDEPENDENT:
        table, metadata = load(name)
        parts = {"all": metadata}
        for by in metadata.columns.intersection(["study", "cohort"]):
            parts |= dict(list(metadata.groupby(by)))
        for part, rows in parts.items():
            for column in rows.columns.drop("subject", errors="ignore"):
                outcomes[name, part, column] = outcome(table.loc[rows.index], rows, column)
    show("Real columns, whole studies", list(outcomes.values()))
    print([case for case, result in outcomes.items() if result == "stopped"])


def false_stops():
    def subset(random):
        size = round(10 * 30 ** random.random())  # From 10 to 300.
        return some(random.choice(INDEPENDENT), size, random)

    def real_column(random):
        table, metadata = subset(random)
        return outcome(table, metadata, random.choice(metadata.columns))

    def random_label(random, added=0):
        table, metadata = subset(random)
        size = len(table)
        noise = {
            f"c{i}": random.integers(random.integers(2, size), size=size).astype(str)
            for i in range(added)
        }
        metadata = pd.concat([metadata, pd.DataFrame(noise, metadata.index)], axis=1)
        return outcome(table, metadata.assign(x=labels_by(metadata.index, random)))

    show("Real columns, subsets", [real_column(random) for random in randoms(1000)])
    show("Random labels", [random_label(random) for random in randoms(1000)])
    show("With 100 random columns", [random_label(random, 100) for random in randoms(300)])


def repeats(name, subjects, each, random):
    """Neighbouring samples of real subjects. If `subjects` is None, the whole study."""
    table, metadata = load(name)
    if subjects is not None:
        members = [
            rows for rows in metadata.groupby("subject").indices.values() if len(rows) >= each
        ]
        chosen = [members[i] for i in random.permutation(len(members))[:subjects]]
        rows = np.concatenate([random.permutation(rows)[:each] for rows in chosen])
        table, metadata = table.iloc[rows], metadata.iloc[rows]
    return table, metadata.assign(x=labels_by(metadata["subject"], random)), {}


def cages(count, each, sd, samples, random, crossing=0):
    """Real people, whose features are thinned by cage. A mouse's `samples` are Poisson redraws."""
    table, _ = some("gut-ob-goodrich", count * each, random)
    mouse = np.arange(count * each).repeat(samples)
    cage = mouse // each
    logs = sd * random.normal(size=(count, table.shape[1])).clip(-2, 2)
    counts = random.binomial(table.to_numpy(int)[mouse], np.exp(logs - logs.max(axis=0))[cage])
    labels = labels_by(cage, random)
    labels = np.where(
        random.random(len(labels)) < crossing, np.where(labels == "a", "b", "a"), labels
    )
    metadata = pd.DataFrame({"x": labels.astype(object), "cage": cage, "mouse": mouse}).rename(str)
    return pd.DataFrame(counts).rename(str), metadata, {"subject": "mouse"} if samples > 1 else {}


def arm_by_time(name, time, random):
    table, metadata, _ = repeats(name, None, None, random)
    return table, metadata, {"interaction": time, "numeric": [time]}


def forgotten_columns():
    """There is no effect, so every call is false."""
    cases = {}
    for name in REPEATED:
        cases[f"{name}, whole"] = (repeats, name, None, None)
        for subjects, each in [(12, 2), (30, 2), (6, 2), (8, 3)]:
            cases[f"{name}, {subjects} x {each}"] = (repeats, name, subjects, each)
    for sd in (0.25, 0.5, 1):
        cases[f"6 cages of 4, SD {sd}"] = (cages, 6, 4, sd, 1)
        cases[f"12 cages of 2, 3 samples a mouse, SD {sd}"] = (cages, 12, 2, sd, 3)
        cases[f"4 plates of 24, SD {sd}"] = (cages, 4, 24, sd, 1)
        cases[f"8 plates of 24, a fifth crossing, SD {sd}"] = (
            lambda sd, random: cages(8, 24, sd, 1, random, 0.2),
            sd,
        )
    cases["qza-ecam, label by month"] = (arm_by_time, "qza-ecam", "month")
    cases["ibd-hmp2, label by week"] = (arm_by_time, "ibd-hmp2", "week_num")
    for case, (draw, *arguments) in cases.items():
        calls = []
        for random in randoms():
            table, metadata, options = draw(*arguments, random)
            if outcome(table, metadata, **options) != "stopped":
                result = consensus_differential_abundance(
                    table, metadata, "x", methods=["maaslin2"], n_jobs=1, **options
                )
                calls.append(result.features["significant"].any())
        print(f"{case}: {RUNS - len(calls)} of {RUNS} stopped; calls in {sum(calls)} of the rest")


def cost():
    for samples, features, added in [
        (40, 200, 5),
        (40, 200, 200),
        (200, 2000, 200),
        (2300, 2000, 200),
    ]:
        table, metadata = data.sized_study(samples, features)
        noise = np.random.default_rng(0).integers(2 + np.arange(added), size=(samples, added))
        metadata = metadata.join(pd.DataFrame(noise.astype(str), metadata.index).add_prefix("c"))
        study = read_study(table, metadata, "group", None, Options())
        for _ in range(2):  # The first run loads the compiled code.
            start = time.process_time()
            consensus_differential_abundance(table, metadata, "group", n_jobs=1)
            run = time.process_time() - start
        start = time.process_time()
        check_independence(study.cohort, study.design, study.options)
        check_copies(study.inputs.table, study.cohort.metadata.index, study.design, study.options)
        checks = time.process_time() - start
        print(f"{samples} x {features}, {added} more columns: {checks:.3f} s of {run:.2f} s")


PARTS = {"whole": whole_studies, "false": false_stops, "forgotten": forgotten_columns, "cost": cost}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
