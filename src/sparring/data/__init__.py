"""Reading images, audio, sensor tables and arrays as windows for a network."""

from sparring.data.cache import cache_folder, clear_cache
from sparring.data.loading import load
from sparring.data.samples import Samples
from sparring.data.spec import InputSpec

__all__ = ["InputSpec", "Samples", "cache_folder", "clear_cache", "load"]
