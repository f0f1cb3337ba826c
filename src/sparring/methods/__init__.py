"""One file a training method: no file reading, no loop."""
