"""Sound as windows: log-mel spectrograms, or waveforms for a model with a front end of its own."""
