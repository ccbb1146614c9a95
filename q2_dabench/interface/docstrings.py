"""The `Parameters` section of a NumPy-style docstring: completed, and read back for the plugin."""

import re
import textwrap
from collections.abc import Callable
from inspect import Parameter, getdoc, signature
from types import NoneType
from typing import Any, get_args

from .argument_types import type_name
from .shared_help import SHARED_HELP

WIDTH = 88
_HEADING = "Parameters\n----------\n"
_SECTION_START = re.compile(r"^(?=\w[\w ]*\n-{3,}$)", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+).*\n((?: +.*\n?)+)", re.MULTILINE)


def parameter_help(function: Callable[..., Any]) -> dict[str, str]:
    """The help of each parameter that the docstring describes, on one line."""
    for section in _SECTION_START.split(getdoc(function) or ""):
        if section.startswith(_HEADING):
            entries = _ENTRY.findall(section.removeprefix(_HEADING))
            return {name: " ".join(text.split()) for name, text in entries}
    return {}


def _entry(parameter: Parameter, text: str) -> str:
    kind = type_name(parameter.annotation)
    if parameter.default is None and NoneType in get_args(parameter.annotation):
        kind = kind.removesuffix(" or None") + ", optional"
    elif parameter.default is not Parameter.empty:
        kind += f", default {parameter.default!r}"
    wrapped = textwrap.indent(textwrap.fill(text, WIDTH, break_on_hyphens=False), "    ")
    return f"{parameter.name} : {kind}\n{wrapped}\n"


def complete_docstring(function: Callable[..., Any]) -> str | None:
    """The docstring, with an entry for every parameter, in the order of the signature.

    Types and defaults come from the signature. The text comes from the docstring's own entry (a
    bare name, and an indented text) or, without one, from `SHARED_HELP`.
    """
    written = getdoc(function)
    if written is None:  # Under `python -OO`.
        return None
    texts = SHARED_HELP | parameter_help(function)
    parameters = signature(function).parameters.values()
    entries = "".join(_entry(parameter, texts[parameter.name]) for parameter in parameters)
    summary, *sections = _SECTION_START.split(written)
    others = [section for section in sections if not section.startswith(_HEADING)]
    return "".join([summary, _HEADING, entries, "\n", *others])
