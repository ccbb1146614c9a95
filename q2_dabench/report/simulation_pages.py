"""The reports on simulated data."""

from typing import Any

WRITERS: dict[type, Any] = {}
