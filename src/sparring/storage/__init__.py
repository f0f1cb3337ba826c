"""Run folders and safe writing."""
