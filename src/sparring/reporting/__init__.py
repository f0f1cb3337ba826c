"""Self-contained HTML pages about a run or a pair of models."""
