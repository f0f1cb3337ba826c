"""Small, useful models from data that nobody labelled."""
