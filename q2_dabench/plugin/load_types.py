"""The semantic types of loads, load models and comparisons of representations."""

from qiime2.plugin import SemanticType, ValidationError, model

import q2_dabench

from ..results.load_tables import COLUMNS
from ..results.loads import LoadResult, RepresentationResult
from ..results.storage import DROPPED, Schema
from .formats import define_type

DABenchLoads, DABenchLoadsDirFmt = define_type(
    "DABenchLoads",
    Schema(
        LoadResult,
        "loads",
        {
            "loads": "sample-id load lower upper source held_out share_known",
            "metrics": "metric score",
        }
        | {name: " ".join(columns) for name, columns in COLUMNS.items()},
        text="source metric estimator",
        numbers="samples",
        indexed="loads metrics",
    ),
    __name__,
)
DABenchRepresentations, DABenchRepresentationsDirFmt = define_type(
    "DABenchRepresentations",
    Schema(
        RepresentationResult,
        "differences",
        {
            "differences": "model metric absolute relative difference lower upper p q significant",
            "scores": "model representation metric score",
            "predictions": "model representation sample-id fold value predicted",
            "importance": "model representation feature-id taxon importance",
            **DROPPED,
        },
        text="model representation metric predicted",
        whole="fold",
    ),
    __name__,
)
DABenchLoadModel = SemanticType("DABenchLoadModel")


class DABenchLoadModelFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            q2_dabench.LoadModel.from_json(self.path.read_text(encoding="utf-8"))
        except ValueError as error:
            raise ValidationError(f"{self.path.name}: {error}") from error


DABenchLoadModelDirFmt = model.SingleFileDirectoryFormat(
    "DABenchLoadModelDirFmt", "model.json", DABenchLoadModelFormat
)
