"""The file formats. `results` reads and checks the files: these classes tell QIIME 2 of that."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import new_class
from typing import Any, ClassVar

from q2_types.feature_table import BIOMV210Format
from qiime2.plugin import ValidationError, model

from ..loads.model import LoadModel
from ..results import storage
from ..results.schemas import SCHEMAS, Schema
from ..results.simulation import SimulationResult
from ..results.tsv import require_whole_file
from ..study.errors import InputError

QUICK_ROWS = 100  # How many a minimal validation reads of each table.


@contextmanager
def _validating() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise ValidationError(str(error)) from error


class DABenchRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with _validating():
            storage.read_record(Path(self.path))


class DABenchTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        """The columns depend on the folder, which checks them."""
        with _validating(), storage.reading(Path(self.path)) as path:
            require_whole_file(path)


class DABenchLoadModelFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with _validating(), storage.reading(Path(self.path)) as path:
            LoadModel.from_json(path.read_text(encoding="utf-8"))


DABenchLoadModelDirFmt = model.SingleFileDirectoryFormat(
    "DABenchLoadModelDirFmt", storage.MODEL_FILE, DABenchLoadModelFormat
)


class ResultFolder(model.DirectoryFormat):
    schema: ClassVar[Schema]

    def read_table(self, name: str, rows: int | None = None) -> Any:
        return storage.read_table(self.schema, Path(self.path), name, rows)

    def _validate_(self, level: str) -> None:
        with _validating():
            for name in self.schema.tables:
                self.read_table(name, QUICK_ROWS if level == "min" else None)


class SimulationFolder(ResultFolder):
    def _validate_(self, level: str) -> None:
        super()._validate_(level)
        with _validating():
            paths = storage.replicate_paths(Path(self.path))
        if lost := [path.name for path in paths if not path.exists()]:
            raise ValidationError(f"These replicates are missing: {', '.join(lost)}.")


def _replicate_files() -> Any:
    files = model.FileCollection(r"replicate-\d+\.biom", format=BIOMV210Format)
    files.set_path_maker(lambda folder, number: f"replicate-{number}.biom")
    return files


def folder_format(name: str, result: type, module: str) -> Any:
    """The directory format of a kind of result. For pickle, `module` must keep it as `name`."""
    schema = SCHEMAS[result]
    members = {"__module__": module, "schema": schema}
    members["run"] = model.File(storage.RECORD_FILE, format=DABenchRunFormat)
    for table in schema.tables:
        is_new = schema.first_version(table) > 1
        members[table] = model.File(f"{table}.tsv", format=DABenchTableFormat, optional=is_new)
    base: type = ResultFolder
    if result is SimulationResult:
        base = SimulationFolder
        members["tables"] = _replicate_files()
    return new_class(name, (base,), exec_body=lambda body: body.update(members))
