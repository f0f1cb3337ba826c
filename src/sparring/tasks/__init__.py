"""One class for each question that a model answers: its targets, head, loss, fit, split, scores and columns."""
