"""Encoders, ours and public ones, and the layers that they share."""
