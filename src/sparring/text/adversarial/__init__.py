"""The character-level text GAN."""
