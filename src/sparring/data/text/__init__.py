"""Text as lines or tables, and as tokens."""
