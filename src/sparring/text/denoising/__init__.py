"""The denoising adversarial autoencoder."""
