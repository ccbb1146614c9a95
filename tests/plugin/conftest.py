import pytest
import qiime2

from ..helpers import make_study


@pytest.fixture(scope="session")
def actions():
    return qiime2.sdk.PluginManager().plugins["dabench"].actions


@pytest.fixture(scope="session")
def inputs():
    table, metadata = make_study(carried=1.2)
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", table), qiime2.Metadata(metadata)
