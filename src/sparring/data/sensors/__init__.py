"""Sensor tables as windows of evenly spaced steps."""
