import dataclasses
import doctest
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import q2_dabench
from q2_dabench import InputError
from q2_dabench.interface import parameter_help

from .helpers import make_study, run

PUBLIC = {name: getattr(q2_dabench, name) for name in q2_dabench.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
RESULTS = [name for name, value in PUBLIC.items() if dataclasses.is_dataclass(value)]
WITH_EXAMPLES = [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")]


def test_the_public_names_are_functions_and_results_and_no_module_hides_one():
    assert {*FUNCTIONS, *RESULTS, "InputError"} == PUBLIC.keys()
    assert {"consensus_differential_abundance", "shuffle_fdr", "save_result"} <= {*WITH_EXAMPLES}
    assert not PUBLIC.keys() & {module.name for module in pkgutil.iter_modules(q2_dabench.__path__)}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_names_types_and_describes_every_parameter(name):
    function = PUBLIC[name]
    parameters = inspect.signature(function).parameters
    for parameter in parameters.values():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation is not parameter.empty
    assert list(parameter_help(function)) == list(parameters)
    assert "\nReturns\n-------\n" in inspect.getdoc(function)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_describes_every_field(name):
    _, _, attributes = inspect.cleandoc(PUBLIC[name].__doc__).partition("Attributes\n----------\n")
    entries = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?\n +\S", attributes, re.MULTILINE)
    described = {field for entry in entries for field in entry.split(", ")}
    assert {field.name for field in dataclasses.fields(PUBLIC[name])} <= described


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_in_a_docstring_runs(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_checks_types(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    first = next(iter(parameters))
    with pytest.raises(InputError, match=f"`{first}` is .* It must be "):
        PUBLIC[name](**dict.fromkeys(parameters, object()))


@pytest.mark.parametrize(
    "wrong",
    [{"column": ["group"]}, {"alpha": "0.05"}, {"all_pairs": "yes"}, {"covariates": {"age": 1}}],
    ids=str,
)
def test_a_wrong_type_is_named(wrong):
    with pytest.raises(InputError, match=f"`{next(iter(wrong))}` is .* It must be "):
        run(*make_study(), **wrong)


def test_a_tuple_of_results_gives_their_overlap(tmp_path):
    result = run(*make_study(), methods=["linda", "maaslin2"], rule="majority", n_jobs=1)
    q2_dabench.write_report((result, result), tmp_path)
    assert (tmp_path / "jaccard.tsv").exists()
    with pytest.raises(InputError, match="empty list"):
        q2_dabench.write_report([], tmp_path)


SCRIPT = """\
import q2_dabench
study = q2_dabench.example_study()
right = q2_dabench.shuffle_fdr(study.table, study.metadata, "group", replicates=5)
print(right.summary)
q2_dabench.shuffle_fdr(study.table, study.metadata, "group", replicate=5)
q2_dabench.shuffle_fdr(study.table, study.metadata, ["group"])
print(right.sumary)
"""


def test_mypy_finds_the_mistakes_in_a_user_s_script_and_nothing_else(tmp_path):
    pytest.importorskip("mypy", reason="mypy comes with the current lane")
    (tmp_path / "script.py").write_text(SCRIPT + f"from q2_dabench import {', '.join(PUBLIC)}\n")
    # On the interpreter's path, mypy takes it for an installed package, and wants `py.typed`.
    environment = os.environ | {"PYTHONPATH": str(Path(q2_dabench.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "script.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    errors = re.findall(r"^(.*:\d+): error: .*\[(.+)\]$", done.stdout, re.MULTILINE)
    assert errors == [
        ("script.py:5", "call-arg"),
        ("script.py:6", "arg-type"),
        ("script.py:7", "attr-defined"),
    ], done.stdout + done.stderr
