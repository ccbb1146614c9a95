"""Artifacts that a release wrote must open in every later one. Never write these again."""

from pathlib import Path

import pytest
import qiime2

import q2_dabench

STORED = Path(__file__).with_name("stored")
CLASSES = {
    "Loads": "LoadResult",
    "LoadModel": "LoadModel",
    "Representations": "RepresentationResult",
}


def test_every_type_has_one():
    types = qiime2.sdk.PluginManager().plugins["dabench"].type_fragments
    assert {path.stem for path in STORED.glob("*.qza")} == set(types)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.qza")), ids=lambda path: path.stem)
def test_it_opens_whole(path, tmp_path):
    stored, kind = qiime2.Artifact.load(str(path)), path.stem.removeprefix("DABench")
    stored.validate()
    result = stored.view(getattr(q2_dabench, CLASSES.get(kind, f"{kind}Result")))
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
