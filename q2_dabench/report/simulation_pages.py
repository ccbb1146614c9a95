"""The reports on simulated data."""

from typing import Any

from ..results.simulation import ClaimsResult, EquivalenceResult
from .claims_page import write_claims
from .equivalence_page import write_equivalence

WRITERS: dict[type, Any] = {EquivalenceResult: write_equivalence, ClaimsResult: write_claims}
