"""Audio clips as log-mel spectrograms."""
