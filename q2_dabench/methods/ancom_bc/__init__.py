"""ANCOM-BC and ANCOM-BC2, and the estimate of bias that they share."""
