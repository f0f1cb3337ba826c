"""`distill`: a small student from a teacher, with or without data."""
