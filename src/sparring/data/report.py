"""The former names of `notes`."""

from sparring.data.notes import Notes as Report
from sparring.data.notes import some

__all__ = ["Report", "some"]
