"""Fitting and using models with labels: `train`, `probe`, `predict` and `evaluate`."""
