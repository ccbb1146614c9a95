import pytest

from q2_dabench import InputError, split_half_replicability

from ..helpers import make_study


def test_true_calls_recur_between_halves_and_chance_ones_do_not():
    table, metadata = make_study((40, 40), carried=2)
    real, null = (
        split_half_replicability(
            counts, metadata, "group", replicates=6, methods=["lefse"]
        ).summary.set_index("method")
        for counts in (table, table.iloc[:, 8:])
    )
    assert (
        real.loc["consensus", "share_recurring"] > 0.8 and real.loc["consensus", "mean_calls"] > 6
    )
    assert null.loc["lefse", "mean_calls"] > 1 and null.loc["lefse", "share_recurring"] < 0.2
    with pytest.raises(InputError, match="Group 'a' has 5 .* too small to split"):
        split_half_replicability(table[35:], metadata, "group")
