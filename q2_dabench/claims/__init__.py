"""Kohnert and Kreutz's test of the claims that Nearing et al. made about the methods."""
