"""Input as people bring it gives the clean input's result, or a message that names the cause."""

from functools import cache

import biom
import numpy as np
import pandas as pd
import pytest

import q2_dabench as q
from q2_dabench import InputError

from .analyses import ANALYSES, WITH_GROUPS, all_text, assert_same_numbers, small_study


@cache
def clean(name):
    return ANALYSES[name](*small_study(), "group")


def untidy(table, metadata):
    """Other order, unused columns with gaps, rows with no sample, and empty rows."""
    metadata = metadata.assign(notes=np.nan, weight="1,5")
    metadata.loc["never sequenced"] = metadata.iloc[0].replace("a", "c")
    metadata = pd.concat([metadata, pd.DataFrame(index=[np.nan, np.nan])])
    counts = table.iloc[::-1, ::-1]
    return biom.Table(counts.to_numpy().T, counts.columns, counts.index), metadata[::-1], "group"


def renamed(table, metadata):
    """IDs that look like numbers or hold odd signs, in the same order, and labels likewise."""
    table.index = metadata.index = [f"1e{i:03}" for i in range(len(table))]
    table.columns = [f"k__B; [é]: {i:03}/'\"" for i in range(table.shape[1])]
    labels = metadata.pop("group").map({"a": "O'Neil 1", "b": "O'Neil 1 对照"})
    return table, metadata.assign(**{"body-site (µ)": labels}), "body-site (µ)"


def retyped(table, metadata):
    """As pandas reads files with its nullable types, or all as text."""
    metadata = metadata.astype({"load": str, "group": "category", "site": "string"})
    return table.astype("Int64"), metadata, "group"


@pytest.mark.parametrize("name", ANALYSES)
@pytest.mark.parametrize("change", [untidy, renamed, retyped])
def test_harmless_differences_change_no_number(name, change):
    table, metadata, column = change(*small_study())
    result = ANALYSES[name](table, metadata, column)
    assert_same_numbers(result, clean(name))
    if change is renamed:
        new = dict(zip(small_study()[0].columns, table.columns, strict=True))
        new |= dict(zip(small_study()[0].index, table.index, strict=True))
        assert {new[text] for text in all_text(clean(name)) & new.keys()} <= all_text(result)


def cell(frame, row, column, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


FAULTS = {
    "transposed": (lambda t, m: (t.T, m), "rows of a DataFrame"),
    "IDs in a column": (lambda t, m: (t, m.reset_index()), "set_index"),
    "IDs in capitals": (lambda t, m: (t, m.rename(str.upper)), "letter case"),
    "ID with a space": (lambda t, m: (t, m.rename({"s003": "s003 "})), "'s003 '"),
    "ID twice": (lambda t, m: (t, pd.concat([m, m[:1]])), "'s000'.*unique"),
    "decimal comma": (lambda t, m: (cell(t, "s003", "f002", "1,5"), m), "'f002'"),
    "gap in the table": (lambda t, m: (cell(t, "s003", "f002", np.nan), m), "'f002'.*'s003'"),
    "no reads at all": (lambda t, m: (t * 0, m), "Every value of the table is zero"),
}
LABEL_FAULTS = {
    "capital": (lambda t, m: (t, cell(m, "s003", "group", "A")), "letter case"),
    "carriage return": (lambda t, m: (t, cell(m, "s003", "group", "a\r")), "spaces"),
    "NA": (lambda t, m: (t, cell(m, ["s001", "s002", "s030"], "group", "NA")), "missing value"),
    "heading": (lambda t, m: (t, m.rename(columns={"group": "Group "})), "Did you mean 'Group '"),
    "no labels": (lambda t, m: (t, m.assign(group=np.nan)), "'group'"),
}


@pytest.mark.parametrize(
    "name, fault",
    [(n, f) for n in ANALYSES for f in FAULTS]
    + [(n, f) for n in WITH_GROUPS for f in LABEL_FAULTS],
)
def test_faults_are_named(name, fault):
    change, message = (FAULTS | LABEL_FAULTS)[fault]
    with pytest.raises(InputError, match=message):
        ANALYSES[name](*change(*small_study()), "group")


@pytest.mark.parametrize("name", [name for name in ANALYSES if name != "representations"])
def test_an_empty_sample_is_left_out_and_named(name):
    table, metadata = small_study()
    table.loc["s003"] = 0
    assert "s003" in set(ANALYSES[name](table, metadata, "group").dropped["id"])


@pytest.mark.parametrize(
    "analysis", [q.consensus_differential_abundance, q.shuffle_fdr, q.fit_load_model]
)
def test_na_is_not_taken_for_one_subject(analysis):
    table, metadata = small_study()
    metadata["person"] = ["NA"] * 4 + list(metadata.index[4:])
    with pytest.raises(InputError, match="'person' has 'NA' in 's000'"):
        analysis(
            table, metadata, "load" if analysis is q.fit_load_model else "group", subject="person"
        )


def test_absolute_and_relative_results_are_not_pooled():
    with pytest.raises(InputError, match="Only 'study 2' tested absolute"):
        q.combine_studies([clean("consensus"), clean("absolute consensus")])


@pytest.mark.parametrize("option", ["methods", "rule", "engine", "alpha", "rarefaction_depth"])
def test_an_unused_option_is_refused_and_not_recorded(option):
    with pytest.raises(TypeError, match=option):
        q.permanova(*small_study(), "group", **{option: None})
    assert option not in clean("permanova").run


def test_odd_labels_of_the_design_change_no_number():
    table, metadata = small_study()
    mice = np.arange(32) // 2
    plain = metadata.assign(mouse=mice, cage=mice // 2)
    odd = metadata.assign(
        mouse=[f"O'Neil {mouse:02}" for mouse in mice],
        cage=[f"1e{mouse // 2}" for mouse in mice],
        site=metadata["site"].map({"north": "001", "south": "对照"}),
    )
    design = {"subject": "mouse", "cluster": "cage", "interaction": "site", "methods": ["linda"]}
    expected, result = (
        q.consensus_differential_abundance(table, rows, "group", **design) for rows in (plain, odd)
    )
    assert_same_numbers(result, expected)
    assert result.run["interaction_levels"] == ["001", "对照"]
