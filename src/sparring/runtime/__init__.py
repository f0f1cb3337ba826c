"""Running an exported model, with no PyTorch."""
