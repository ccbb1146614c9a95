"""The input artifacts that several families of actions take."""

import biom
import pandas as pd
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency

from ..results.loads import LoadResult
from .analysis import Input
from .types import TYPE_OF

TABLE = Input(
    FeatureTable[Frequency | RelativeFrequency],
    biom.Table,
    "Read counts, not rarefied. Proportions go only to the methods that are valid for them.",
)
TAXONOMY = Input(
    FeatureData[Taxonomy], pd.Series, "Names the features in reports. Needed for `level`."
)
LOADS = Input(
    TYPE_OF[LoadResult],
    LoadResult,
    "Each sample's microbial load, from estimate-absolute-abundance.",
)
