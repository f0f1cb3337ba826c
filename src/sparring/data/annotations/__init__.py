"""Labels that come from outside the data: a `--labels` table, a `metadata.csv`, or the paths."""

from sparring.data.annotations.assigning import outside_labels
from sparring.data.annotations.timed import given_spans, labelled_lengths

__all__ = ["given_spans", "labelled_lengths", "outside_labels"]
