"""Semantic types and their formats."""

from types import new_class
from typing import ClassVar

from qiime2.plugin import SemanticType, ValidationError, model

from ..results import (
    ComparisonResult,
    ConsensusResult,
    CrossStudyResult,
    PermanovaResult,
    PowerResult,
    ShuffleResult,
    SplitHalfResult,
)
from .storage import TABLES, read_record, read_tsv

DABenchConsensus = SemanticType("DABenchConsensus")
DABenchShuffle = SemanticType("DABenchShuffle")
DABenchPower = SemanticType("DABenchPower")
DABenchPermanova = SemanticType("DABenchPermanova")
DABenchCrossStudy = SemanticType("DABenchCrossStudy")
DABenchComparison = SemanticType("DABenchComparison")
DABenchSplitHalf = SemanticType("DABenchSplitHalf")


class DABenchRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            read_record(self.path)
        except ValueError as error:
            raise ValidationError(f"{self.path.name}: {error}") from error


class DABenchTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        """Only the header. The columns depend on the folder, which checks them."""
        with self.open() as lines:
            if "\t" not in lines.readline():
                raise ValidationError(f"{self.path.name} has no tab-separated header.")


class _ResultFolder(model.DirectoryFormat):
    result: ClassVar[type]

    def _validate_(self, level: str) -> None:
        for name, required in TABLES[self.result].items():
            try:
                read_tsv(self.path / f"{name}.tsv", required, 100 if level == "min" else None)
            except (ValueError, OSError) as error:
                raise ValidationError(f"{name}.tsv: {error}") from error


def _folder_format(name: str, result: type) -> type:
    files = {
        table: model.File(f"{table}.tsv", format=DABenchTableFormat) for table in TABLES[result]
    }
    files["run"] = model.File("run.json", format=DABenchRunFormat)
    members = files | {"result": result, "__module__": __name__}
    return new_class(name, (_ResultFolder,), exec_body=lambda body: body.update(members))


DABenchConsensusDirFmt = _folder_format("DABenchConsensusDirFmt", ConsensusResult)
DABenchShuffleDirFmt = _folder_format("DABenchShuffleDirFmt", ShuffleResult)
DABenchPowerDirFmt = _folder_format("DABenchPowerDirFmt", PowerResult)
DABenchPermanovaDirFmt = _folder_format("DABenchPermanovaDirFmt", PermanovaResult)
DABenchCrossStudyDirFmt = _folder_format("DABenchCrossStudyDirFmt", CrossStudyResult)
DABenchComparisonDirFmt = _folder_format("DABenchComparisonDirFmt", ComparisonResult)
DABenchSplitHalfDirFmt = _folder_format("DABenchSplitHalfDirFmt", SplitHalfResult)

FOLDERS = [
    (DABenchConsensus, DABenchConsensusDirFmt),
    (DABenchShuffle, DABenchShuffleDirFmt),
    (DABenchPower, DABenchPowerDirFmt),
    (DABenchPermanova, DABenchPermanovaDirFmt),
    (DABenchCrossStudy, DABenchCrossStudyDirFmt),
    (DABenchComparison, DABenchComparisonDirFmt),
    (DABenchSplitHalf, DABenchSplitHalfDirFmt),
]
