"""The text autoencoder, the text GAN and seeded iterated learning. For a text classifier, see `distill`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
