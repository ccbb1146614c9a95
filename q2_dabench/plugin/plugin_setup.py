"""The plugin, and what it registers."""

from qiime2.plugin import Citations, Plugin

from .._version import __version__
from . import transformers, types
from .actions import differential, loads, reports, simulation

citations = Citations.load("citations.bib", package=__package__)
plugin = Plugin(
    name="dabench",
    version=__version__,
    website="https://library.qiime2.org",
    package="q2_dabench",
    short_description="Differential abundance by many methods, with a calibrated consensus.",
    description="Runs the common differential abundance methods without R, forms a consensus "
    "with a false discovery rate, and measures false positives and power on your own data.",
    citations=[citations["nearing2022"]],
    user_support_text="See the README and docs/ in the q2-dabench source.",
)

types.register(plugin)
transformers.register(plugin)
differential.register(plugin, citations)
loads.register(plugin, citations)
simulation.register(plugin, citations)
reports.register(plugin)
