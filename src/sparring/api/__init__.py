"""The verbs that span features."""
