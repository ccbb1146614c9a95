"""The layout of each kind of result on disk.

To add a column or a table, raise `FORMAT_VERSION`, and mark each new column with `added_in`.
"""

from . import differential, loads, simulation
from .schema import FORMAT_VERSION, Column, Schema

__all__ = ["FORMAT_VERSION", "SCHEMAS", "Column", "Schema"]

SCHEMAS = {
    schema.result: schema
    for schema in (
        differential.CONSENSUS,
        differential.SHUFFLE,
        differential.POWER,
        differential.PERMANOVA,
        differential.CROSS_STUDY,
        differential.COMPARISON,
        differential.SPLIT_HALF,
        loads.LOADS,
        loads.REPRESENTATIONS,
        simulation.SIMULATION,
        simulation.CHARACTERISTICS,
        simulation.EQUIVALENCE,
        simulation.CLAIMS,
    )
}
