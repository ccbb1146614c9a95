"""Speed and error rates, on public data."""
