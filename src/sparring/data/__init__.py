"""Reading images, audio, sensor tables, text and arrays as windows for a network. No PyTorch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
