"""Artifacts that a release wrote must open in every later one. Never write these again."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qiime2
from hypothesis import example, given
from hypothesis import strategies as st

import q2_dabench

from ..users.test_properties import seeded, texts

STORED = Path(__file__).with_name("stored")
CLASSES = {
    "Loads": "LoadResult",
    "LoadModel": "LoadModel",
    "Representations": "RepresentationResult",
}


def viewed(artifact):
    kind = str(artifact.type).removeprefix("DABench")
    return artifact.view(getattr(q2_dabench, CLASSES.get(kind, f"{kind}Result")))


def test_every_type_has_one():
    types = qiime2.sdk.PluginManager().plugins["dabench"].type_fragments
    assert {path.stem for path in STORED.glob("*.qza")} == set(types)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.qza")), ids=lambda path: path.stem)
def test_it_opens_whole(path, tmp_path):
    stored, kind = qiime2.Artifact.load(str(path)), path.stem.removeprefix("DABench")
    stored.validate()
    result = viewed(stored)
    stored.export_data(str(tmp_path / "then"))
    qiime2.Artifact.import_data(path.stem, result).export_data(str(tmp_path / "now"))
    for then in (tmp_path / "then").iterdir():
        now = tmp_path / "now" / then.name
        assert now.exists() if then.suffix == ".biom" else now.read_bytes() == then.read_bytes()
    if kind not in ("Simulation", "Characteristics"):
        q2_dabench.write_report(result, tmp_path / "report")


@pytest.mark.parametrize("path", sorted(STORED.glob("*.qza")), ids=lambda path: path.stem)
@pytest.mark.parametrize("damage", ["newer", "cut"])
def test_a_newer_or_damaged_one_is_refused(path, damage, tmp_path):
    qiime2.Artifact.load(str(path)).export_data(str(tmp_path))
    (record,) = tmp_path.glob("*.json")
    if damage == "newer":
        text = record.read_text("utf-8").replace('"format_version": 1', '"format_version": 99')
        record.write_text(text, "utf-8")
    else:
        largest = max([record, *tmp_path.glob("*.tsv")], key=lambda own: own.stat().st_size)
        largest.write_bytes(largest.read_bytes()[: largest.stat().st_size // 2])
    with pytest.raises(qiime2.plugin.ValidationError, match="upgrade" * (damage == "newer") or "."):
        qiime2.Artifact.import_data(path.stem, str(tmp_path))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.qza")), ids=lambda path: path.stem)
@seeded(4)
@given(st.lists(texts, min_size=5, max_size=5), st.lists(st.floats(0, 1), min_size=5, max_size=5))
@example(["NA", "001", " a\r", '"', "\n\t"], [0.1, 5e-324, 1 / 3, 0, float("nan")])
def test_any_text_and_any_number_come_back(path, words, numbers):
    def refilled(table):
        table, fillings = table.copy(), {"O": words, "f": numbers}
        for name, cells in table.items():
            if filling := fillings.get(cells.dtype.kind):
                table[name] = np.resize(np.array(filling, cells.dtype), len(table))
        return table

    result = viewed(qiime2.Artifact.load(str(path)))
    tables = {k: refilled(v) for k, v in vars(result).items() if isinstance(v, pd.DataFrame)}
    back = viewed(qiime2.Artifact.import_data(path.stem, replace(result, **tables)))
    for name, table in tables.items():
        pd.testing.assert_frame_equal(getattr(back, name), table, check_exact=True, obj=name)
