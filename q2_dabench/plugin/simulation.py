"""The actions that simulate tables, and judge them."""

from typing import Any


def register(plugin: Any) -> None:
    """Add the actions."""
