"""Kohnert and Kreutz's test of the claims that Nearing et al. made about the methods."""

from .check import check_claims

__all__ = ["check_claims"]
