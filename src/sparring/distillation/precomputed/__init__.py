"""Distilling from answers that the teacher gives once, each network reading the files in its own way."""
