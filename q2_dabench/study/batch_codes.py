"""Signs, in a column's name and values, that its whole numbers are codes and not a quantity."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ..runtime.arrays import Array

MIN_DENSITY = 0.5  # Of the numbers from the first code to the last, half may be unused.
MAX_DISTINCT_SHARE = 0.75  # Values per sample. With more, most batches would be single samples.
MIN_RELATIVE_SIZE = 0.25  # Batches are of similar size. Rarer values are a quantity's thin tail.
ROUND_BASE = 100  # Numbering starts just above a multiple of it: at 1, 101 or 2301.
MAX_FIRST_CODE = 5  # Above that base. The first few plates may be missing.
YEARS = range(1900, 2100)
_DATE_FORMATS = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 6: ("%y%m%d", "%Y%m")}  # By digits.

# Words are matched whole, in lower case and without accents.
_AGE = "age|edad|idade|eta|alter|alder|leeftijd|wiek|возраст|年龄|年齢"
_YEAR = "year|yr|ano|anno|anni|annee|jahre?|jaar"
_TIME = (
    f"{_YEAR}|time|duration|month|mo|week|wk|day|hour|hr|minute|dpi|dol"
    "|mes|meses|mois|monate?|semana|semaine|wochen?|dia|jour|tage"
)
_MEASURE = (
    "bmi|imc|weight|height|length|depth|size|read|count|load|score|dose|temperature|percent"
    "|concentration|distance|kg|mg|cm|mm"
)
_BATCH = (
    "batch|plate|run|lane|flowcell|chip|kit|lot|extraction|sequencing|seq|pcr|pool|library"
    "|barcode|block|group|code|id|date"
)
_UNIT = (
    "subject|patient|participant|individual|person|donor|animal|mouse|cage|litter|tank|pen|plot"
    "|pair|family|household|site|center|centre|hospital|farm|cohort|study"
)
_NUMBER = "number|num|no|nr"


def _words(name: str) -> list[str]:
    """Of `hostAge`, `host_age` or `Host âge (2)`: host and age."""
    letters = unicodedata.normalize("NFKD", str(name))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _has_word(words: list[str], choices: str) -> bool:
    """Also in the plural, or joined to another choice, as in `ageyears`."""
    return any(re.fullmatch(f"(?:(?:{choices})s?){{1,2}}", word) for word in words)


def _mentions_quantity(words: list[str]) -> bool:
    return _has_word(words, f"{_AGE}|{_TIME}|{_MEASURE}")


def is_named_as_quantity(name: str) -> bool:
    """`subject_age` and `week_num` are, but `extraction_day` may be a batch."""
    words = _words(name)
    return _mentions_quantity(words) and not _has_word(words, _BATCH)


def is_named_as_age_or_year(name: str) -> bool:
    return _has_word(_words(name), f"{_AGE}|{_YEAR}")


def _is_named_as_code(name: str) -> bool:
    """`seq_run` and `patient_no` are, but `patient_crp` and `reads_per_run` are not."""
    words = [word for word in _words(name) if not re.fullmatch(_NUMBER, word)]
    return _has_word(words[-1:], f"{_BATCH}|{_UNIT}") and not _mentions_quantity(words)


def _are_dates(distinct: Array) -> bool:
    digits = len(f"{distinct[-1]:.0f}")
    text = pd.Series([f"{number:0{digits}.0f}" for number in distinct])
    for form in _DATE_FORMATS.get(digits, ()):
        dates = pd.to_datetime(text, format=form, errors="coerce")
        if dates.dt.strftime(form).eq(text).all() and dates.dt.year.isin(YEARS).all():
            return True
    return False


def _are_numbered_in_turn(numbers: Array) -> bool:
    distinct, sizes = np.unique(numbers, return_counts=True)
    distinct = distinct[sizes >= MIN_RELATIVE_SIZE * np.median(sizes)]
    first = int(distinct[0])
    last = int(distinct[-1])
    if first < 0 or (first in YEARS and last in YEARS):
        return False
    starts_at_base = first % ROUND_BASE <= MAX_FIRST_CODE
    is_dense = len(distinct) >= MIN_DENSITY * (last - first + 1)
    is_repeated = len(distinct) <= MAX_DISTINCT_SHARE * len(numbers)
    return starts_at_base and is_dense and is_repeated


def why_codes(name: str, numbers: Array) -> str:
    """Why these whole numbers, one per sample, could be codes. Empty if nothing suggests it."""
    distinct = np.unique(numbers)
    if _are_dates(distinct):
        return "they read as dates"
    if is_named_as_quantity(name):
        return ""
    if _is_named_as_code(name):
        return "the column is named like a code"
    if _are_numbered_in_turn(numbers):
        return "they are numbered in turn, and repeat"
    return ""
