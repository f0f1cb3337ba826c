"""Measuring features: probes and spectra."""
