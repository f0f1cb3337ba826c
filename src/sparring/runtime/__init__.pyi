from .predictor import Predictor as Predictor
from .stream import Stream as Stream
