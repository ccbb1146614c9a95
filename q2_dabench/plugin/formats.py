"""The formats that every kind of result is stored in."""

import os
from types import new_class
from typing import Any, ClassVar

from qiime2.plugin import SemanticType, ValidationError, model

from ..results.storage import Schema, read_record, read_tsv

FOLDERS: list[tuple[Any, Any]] = []  # Each semantic type and its format, for the plugin.


class DABenchRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            read_record(self.path)
        except ValueError as error:
            raise ValidationError(f"{self.path.name}: {error}") from error


class DABenchTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        """The columns depend on the folder, which checks them."""
        with self.path.open("rb") as file:
            if b"\t" not in file.readline():
                raise ValidationError(f"{self.path.name} has no tab-separated header.")
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                raise ValidationError(f"{self.path.name} ends in the middle of a line.")


class ResultFolder(model.DirectoryFormat):
    schema: ClassVar[Schema]

    def _validate_(self, level: str) -> None:
        for name in self.schema.tables:
            try:
                read_tsv(self.schema, self.path, name, 100 if level == "min" else None)
            except (ValueError, OSError) as error:
                raise ValidationError(f"{name}.tsv: {error}") from error


def define_type(name: str, schema: Schema, module: str) -> tuple[Any, Any]:
    """A semantic type and its format, which `module` must keep as `<name>DirFmt`, for pickle."""
    files = {
        table: model.File(f"{table}.tsv", format=DABenchTableFormat) for table in schema.tables
    }
    files["run"] = model.File("run.json", format=DABenchRunFormat)
    members = files | {"schema": schema, "__module__": module}
    folder = new_class(
        f"{name}DirFmt", (ResultFolder,), exec_body=lambda body: body.update(members)
    )
    FOLDERS.append((SemanticType(name), folder))
    return FOLDERS[-1]
