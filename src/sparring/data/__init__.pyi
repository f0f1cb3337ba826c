from .cache import cache_folder as cache_folder
from .cache import clear_cache as clear_cache
from .loading import load as load
from .samples import Samples as Samples
from .spec import InputSpec as InputSpec
