"""Learned, generic and hand-made views, made a batch at a time."""
