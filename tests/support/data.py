"""Public data and the original tools' outputs, from the folder named by DABENCH_DATA."""

import io
import os
import zipfile
from functools import cache
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from q2_dabench import consensus_differential_abundance

ROOT = Path(os.environ.get("DABENCH_DATA", Path(__file__).parents[3] / "shared"))
CASES = ("mall", "cdi", "obesity")
TAKE_RAREFIED = ("lefse", "maaslin2-rare", "t-test-rare", "wilcoxon-rare")
UNFILTERED = {"min_prevalence": 0, "min_depth": 0}
SIZES = ((20, 200), (200, 2_000), (2_000, 5_000), (2_300, 65_000))  # Samples, features.


def read(path, **settings):
    return pd.read_csv(ROOT / path, sep="\t", index_col=0, converters={0: str}, **settings)


def study(folder, table="table"):
    """A table with samples in rows, and its metadata."""
    counts = read(f"{folder}/{table}.tsv.gz").T
    return counts, read(f"{folder}/metadata.tsv").loc[counts.index]


@cache
def _goodrich():
    """Its samples of 5,000 reads or more. Read in pieces, to keep it out of any peak memory."""
    pieces = []
    for piece in read("data/gut-ob-goodrich/table.tsv.gz", chunksize=5000):
        pieces.append(sparse.csr_matrix(piece.to_numpy()))
    counts = sparse.vstack(pieces).tocsc()
    metadata = read("data/gut-ob-goodrich/metadata.tsv").loc[piece.columns]
    usable = (counts.sum(axis=0).A1 >= 5000) & metadata["age"].notna().to_numpy()
    return counts[:, usable], metadata[usable]


def sized_study(samples, features):
    """A `biom.Table` of that size from gut-ob-goodrich, and `group`, `site`, `age` and `subject`.

    It has real samples and their most prevalent features, as far as those go. Further samples are
    Poisson redraws of real ones, and further features are real ones in shuffled samples. `site`
    (three levels) and `subject` (two samples each, of one group and one site) are made up.
    """
    (counts, real), random = _goodrich(), np.random.default_rng(0)
    order = random.permutation(len(real))
    # The groups take turns, so that a small study has both.
    turns = real.iloc[order].groupby("group").cumcount().to_numpy()
    chosen = np.resize(order[np.argsort(turns, kind="stable")], samples)
    counts, real = counts[:, chosen], real.iloc[chosen]
    redrawn = counts.data[counts.indptr[min(len(order), samples)] :]
    redrawn[:] = random.poisson(redrawn)
    counts = counts.tocsr()
    counts.eliminate_zeros()
    counts = counts[np.argsort(-counts.getnnz(axis=1), kind="stable")]
    counts = counts[counts.getnnz(axis=1) > 0][:features]
    while (lacking := features - counts.shape[0]) > 0:
        copies = counts[random.permutation(counts.shape[0])[:lacking]]
        counts = sparse.vstack([counts, copies[:, random.permutation(samples)]]).tocsr()

    pair = real.groupby("group").cumcount().to_numpy() // 2
    columns = {
        "group": real["group"].to_numpy(),
        "site": np.array(["east", "north", "south"])[pair % 3],
        "age": real["age"].to_numpy(float),
        "subject": [f"{group}-{k}" for group, k in zip(real["group"], pair, strict=True)],
    }
    ids = pd.Index([f"s{i:05}" for i in range(samples)], name="sample-id")
    table = biom.Table(counts, [f"f{i:06}" for i in range(features)], list(ids))
    return table, pd.DataFrame(columns, ids)


# By data set: the group in which each annotation is expected to be higher.
TRUTHS = {
    "truth-ravel-bv": {"bv-associated": "BV", "hv-associated": "healthy"},
    "truth-hmp-gingival": {"aerobic": "supragingival", "anaerobic": "subgingival"},
}


def annotated_calls(name, features):
    """How many annotated taxa were called in the right direction, and in the wrong one."""
    expected = read(f"data/{name}/truth.tsv")["annotation"].map(TRUTHS[name]).dropna()
    called = features[features["significant"] & features["feature-id"].isin(expected.index)]
    right = int((called["feature-id"].map(expected) == called["higher_in"]).sum())
    return right, len(called) - right


def taxonomy(name):
    return read(f"data/{name}/taxonomy.tsv").iloc[:, 0]


def crohns_results(**options):
    """Three studies with different taxonomies, labels and designs, ready for `combine_studies`."""
    designs = {"ibd-gevers": {"subject": "subject"}, "ibd-morgan": {}, "load-vandeputte2017": {}}
    results = [
        consensus_differential_abundance(
            *study(f"data/{name}"),
            "group",
            taxonomy=taxonomy(name),
            level="genus",
            **design,
            **options,
        )
        for name, design in designs.items()
    ]
    return {"results": results, "names": list(designs), "cases": ["CD"] * 3}


def ecam_genera():
    """ECAM's genus proportions, from the artifact that its repository has, and their metadata."""
    with zipfile.ZipFile(ROOT / "data/qza-ecam/original/ecam-table-taxa.qza") as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".biom"))
        with h5py.File(io.BytesIO(archive.read(name))) as file:
            table = biom.Table.from_hdf5(file).to_dataframe(dense=True).T
    metadata = read("data/qza-ecam/metadata.tsv")
    return table[table.index.isin(metadata.index)], metadata
