"""Ways to find inputs for a student when there is no data."""
