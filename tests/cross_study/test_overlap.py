import pandas as pd
import pytest

from q2_dabench.cross_study.overlap import jaccard_distances


def test_the_jaccard_distance_is_averaged_over_data_sets():
    one_of_four_shared = pd.DataFrame({"a": [1, 1, 1, 0, 0], "b": [0, 0, 1, 1, 0]}, dtype=bool)
    one_of_two_shared = pd.DataFrame({"a": [1, 1], "b": [1, 0]}, dtype=bool)
    distances = jaccard_distances([one_of_four_shared, one_of_two_shared])
    assert distances.to_dict("list") == {
        "a": pytest.approx([0, (3 / 4 + 1 / 2) / 2]),
        "b": pytest.approx([(3 / 4 + 1 / 2) / 2, 0]),
    }
