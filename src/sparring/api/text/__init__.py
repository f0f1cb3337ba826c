"""The text verbs."""
