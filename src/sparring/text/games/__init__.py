"""Seeded iterated learning, and the games that it plays."""
