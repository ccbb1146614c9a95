"""Results in folders. It lies above `results`, since a load model reads its own file."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .interface import public
from .loads.model import LoadModel
from .results import Result
from .results.schemas import SCHEMAS
from .results.storage import MODEL_FILE, read_result, reading, schema_of_folder, write_result
from .study.errors import InputError


@public
def save_result(result: Result, path: str | PathLike) -> None:
    """Write a result to a folder, as the files of its QIIME 2 artifact.

    `qiime tools import` takes the folder as it is. The `table` of an `AbsoluteAbundanceResult` is
    not saved, since it is an artifact of its own: it is a `biom.Table`, which can write itself.

    Parameters
    ----------
    result
        What any analysis returned, or a load model.
    path
        A folder that is empty, or does not exist yet.

    Returns
    -------
    None

    Raises
    ------
    InputError
        If `path` is a file, or a folder that holds anything. Nothing is ever overwritten.

    See Also
    --------
    load_result : Reads the folder back.

    Examples
    --------
    >>> import tempfile
    >>> import q2_dabench
    >>> study = q2_dabench.example_study()
    >>> result = q2_dabench.permanova(study.table, study.metadata, ["group"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     q2_dabench.save_result(result, folder)
    ...     q2_dabench.load_result(folder).terms.equals(result.terms)
    True
    """
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"'{folder}' exists, and is not an empty folder. Give another `path`, or remove it."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as draft:  # A failure then leaves no part of a result.
        _write(result, Path(draft))
        for file in list(Path(draft).iterdir()):
            file.rename(folder / file.name)


@public
def load_result(path: str | PathLike) -> Any:
    """Read a result from a folder, written by this release or an older one.

    Parameters
    ----------
    path
        A folder from `save_result`, or from `qiime tools export` of one of the plugin's artifacts.

    Returns
    -------
    Result
        Of the class that was saved, such as `ConsensusResult` or `LoadModel`. The result of
        `estimate_absolute_abundance` comes back as a `LoadResult`.

    Raises
    ------
    InputError
        If the folder holds no result, a damaged one, or one from a newer release.
    """
    folder = Path(path)
    if not folder.is_dir():
        raise InputError(
            f"'{folder}' is not a folder. Give one that `save_result` wrote or, for a .qza file, "
            "the one that `qiime tools export` makes of it."
        )
    try:
        return _read(folder)
    except InputError as error:
        raise InputError(f"'{folder}' holds no result that can be loaded. {error}") from error


def _write(result: Result, folder: Path) -> None:
    if isinstance(result, LoadModel):
        (folder / MODEL_FILE).write_text(result.to_json(), encoding="utf-8")
        return
    for kind, schema in SCHEMAS.items():
        if isinstance(result, kind):
            write_result(schema, result, folder)
            return
    raise InputError(f"`result` is a {type(result).__name__}, which no analysis returns.")


def _read(folder: Path) -> Result:
    if (folder / MODEL_FILE).exists():
        with reading(folder / MODEL_FILE) as path:
            return LoadModel.from_json(path.read_text(encoding="utf-8"))
    return read_result(schema_of_folder(folder), folder)
