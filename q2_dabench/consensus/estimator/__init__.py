"""The consensus's own estimator: size factors, a panel of statistics, and its calibration."""
