import importlib.util
import inspect
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import qiime2
import qiime2.sdk.usage

import q2_dabench
from benchmarks import jobs
from q2_dabench import ConsensusResult, PowerResult, ShuffleResult
from q2_dabench.methods.registry import METHODS
from q2_dabench.plugin.examples import EXAMPLES

from ..helpers import QUICK, assert_same_result, make_studies, make_study, run

ANALYSES = [
    "consensus_differential_abundance",
    "shuffle_fdr",
    "estimate_power",
    "permanova",
    "combine_studies",
    "split_half_replicability",
    "estimate_absolute_abundance",
    "fit_load_model",
    "compare_representations",
    "simulate",
    "validate_template",
    "equivalence_test",
]
REPLICATED = [
    ("shuffle_fdr", ShuffleResult, {"replicates": 6}),
    ("estimate_power", PowerResult, {"replicates": 5, "fold_changes": [4.0], "sample_sizes": [12]}),
]


def has(module):
    return importlib.util.find_spec(module) is not None


def test_the_action_gives_what_the_function_gives(actions, inputs):
    results, report = actions["consensus_differential_abundance"](*inputs, "group", reference="b")
    assert_same_result(results.view(ConsensusResult), run(*make_study(carried=1.2), reference="b"))
    assert str(report.type) == "Visualization"
    cited = " ".join(results.citations.keys())
    assert cited.count("consensus_differential_abundance") == len(
        {m.citation for m in METHODS.values()}
    )


@pytest.mark.parametrize("name", ANALYSES)
def test_actions_and_functions_have_the_same_defaults(actions, name):
    own = inspect.signature(getattr(q2_dabench, name)).parameters
    for parameter, spec in actions[name].signature.parameters.items():
        if parameter in own and spec.has_default() and spec.default is not None:
            assert spec.default == own[parameter].default


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_usage_example_runs(actions, name):
    for example in actions[name].examples.values():
        example(qiime2.sdk.usage.ExecutionUsage())


def test_every_action_has_help_an_example_and_a_benchmark(actions):
    assert actions.keys() == EXAMPLES.keys() == {job.action for job in jobs.EVERY}
    for action in actions.values():
        signature = action.signature
        assert action.examples and action.description
        assert not signature.inputs.keys() & signature.outputs.keys()  # Galaxy confuses them.
        for part in (signature.inputs | signature.parameters).values():
            assert part.has_description()


def test_declared_categorical_numbers_are_groups(actions, inputs):
    metadata = inputs[1].to_dataframe().assign(stage=["01", "02", "03"] * 10)
    results, _ = actions["consensus_differential_abundance"](
        inputs[0], qiime2.Metadata(metadata), "stage", **QUICK
    )
    assert list(results.view(pd.DataFrame)["contrast"].unique()) == ["02 vs 01", "03 vs 01"]
    view = results.view(qiime2.Metadata)
    assert view.id_count == 80
    assert {"q (02 vs 01)", "significant (03 vs 01)", "q (overall)"} <= set(view.columns)


@pytest.fixture(scope="module")
def studies():
    table, metadata = make_studies()
    parts = [table.loc[rows.index] for _, rows in metadata.groupby("study")]
    tables = [qiime2.Artifact.import_data("FeatureTable[Frequency]", part) for part in parts]
    expected = q2_dabench.cross_study_consistency(
        table, metadata, "group", study_column="study", **QUICK
    )
    return (tables, qiime2.Metadata(metadata), "group", "study"), expected


def test_cross_study_gives_what_the_function_gives(actions, studies):
    results, _ = actions["cross_study_consistency"](*studies[0], **QUICK)
    assert_same_result(results.view(q2_dabench.CrossStudyResult), studies[1])


@pytest.mark.parametrize("name, kind, options", REPLICATED)
@pytest.mark.parametrize("partitions", [1, 4])
def test_partitions_change_nothing(actions, inputs, name, kind, options, partitions):
    results, _ = actions[name](*inputs, "group", num_partitions=partitions, **options, **QUICK)
    expected = getattr(q2_dabench, name)(*make_study(carried=1.2), "group", **options, **QUICK)
    assert_same_result(results.view(kind), expected)


@pytest.mark.skipif(not has("parsl"), reason="this release of QIIME 2 has no parallel pipelines")
def test_two_parsl_workers_give_the_serial_result(actions, inputs, studies, tmp_path, monkeypatch):
    import parsl
    from qiime2.sdk.parallel_config import ParallelConfig

    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    workers = parsl.HighThroughputExecutor(
        label="default", address="127.0.0.1", max_workers_per_node=2, cores_per_worker=0.5
    )
    with ParallelConfig(parsl.Config(executors=[workers], run_dir=str(tmp_path))):
        results, _ = actions["cross_study_consistency"].parallel(*studies[0], **QUICK)._result()
        assert_same_result(results.view(q2_dabench.CrossStudyResult), studies[1])
        templates, trial = studies[0][:3], {"simulators": ["sparsedossa2"], "replicates": 2}
        results, _ = actions["validate_simulation"].parallel(*templates, **trial)._result()
        serial, _ = actions["validate_simulation"](*templates, **trial)
        assert_same_result(*(own.view(q2_dabench.EquivalenceResult) for own in (results, serial)))
        for name, kind, options in REPLICATED:
            results, _ = (
                actions[name]
                .parallel(*inputs, "group", num_partitions=4, **options, **QUICK)
                ._result()
            )
            serial, _ = actions[name](*inputs, "group", **options, **QUICK)
            assert_same_result(results.view(kind), serial.view(kind))


@pytest.mark.skipif(not has("parsl"), reason="this release of QIIME 2 cannot resume pipelines")
def test_an_interrupted_run_resumes(actions, inputs, tmp_path, monkeypatch):
    shuffle, ran, fail_at = q2_dabench.shuffle_fdr, [], [3]

    def interrupted(**arguments):
        if arguments["batch"] in fail_at:
            raise RuntimeError("interrupted")
        ran.append(arguments["batch"])
        return shuffle(**arguments)

    monkeypatch.setattr(q2_dabench, "shuffle_fdr", interrupted, raising=False)
    cache = qiime2.Cache(str(tmp_path / "cache"))
    with cache:
        pool = cache.create_pool("run", reuse=True)
        with pool, pytest.raises(RuntimeError, match="interrupted"):
            actions["shuffle_fdr"](*inputs, "group", replicates=4, num_partitions=4, **QUICK)
        fail_at.clear()
        with pool:
            results, _ = actions["shuffle_fdr"](
                *inputs, "group", replicates=4, num_partitions=4, **QUICK
            )
        assert ran == [1, 2, 3, 4]
        assert results.view(ShuffleResult).replicates["replicate"].nunique() == 4


@pytest.mark.skipif(not has("q2cli"), reason="this lane has no `qiime` command")
def test_the_command_line_and_filtering_by_the_result(inputs, tmp_path):
    def qiime(command):
        arguments = shlex.split(command)
        done = subprocess.run(
            [sys.executable, "-m", "q2cli", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    inputs[0].save(str(tmp_path / "table.qza"))
    inputs[1].save(str(tmp_path / "metadata.tsv"))
    qiime(
        "dabench consensus-differential-abundance --i-table table.qza --p-column group "
        "--m-metadata-file metadata.tsv --p-reference a --o-results results.qza --o-report r.qzv"
    )
    qiime(
        "feature-table filter-features --i-table table.qza --m-metadata-file results.qza "
        "--o-filtered-table called.qza --p-where \"significant='True' AND q<0.05\""
    )
    features, called = (
        qiime2.Artifact.load(str(tmp_path / name)).view(pd.DataFrame)
        for name in ("results.qza", "called.qza")
    )
    assert set(called.columns) == set(features.query("significant")["feature-id"]) != set()


@pytest.mark.parametrize(
    "code, absent",
    [
        (
            "import q2_types, sys; sys.modules.pop('numba', None); "  # scikit-bio 0.7 loads it.
            "sys.modules.pop('sklearn', None); "
            "import q2_dabench.plugin.plugin_setup",
            {"numba", "plotly", "rpy2", "sklearn", "xgboost"},
        ),
        (
            "import q2_dabench as q; s = q.example_study(12, 30); "
            "q.consensus_differential_abundance(s.table, s.metadata, 'group')",
            {"qiime2", "rachis", "rpy2", "xgboost"},
        ),
    ],
)
def test_heavy_and_optional_modules_stay_unloaded(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not absent & set(loaded.split())
