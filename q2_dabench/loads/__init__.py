"""Microbial loads: their prediction, and what is known of its error."""
