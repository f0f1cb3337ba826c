"""The one exception that stands for a user's mistake."""


class SparringError(Exception):
    """A problem that the user can fix. The command prints its text alone and exits 2."""
