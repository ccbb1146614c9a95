"""One module per method: `prepare` does the work that needs no labels, and `test` the rest."""
