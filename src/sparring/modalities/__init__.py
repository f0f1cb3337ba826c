"""One class for each kind of data: its defaults, views, front end, synthetic inputs and pictures."""

from sparring.data import InputSpec
from sparring.modalities.audio import Audio
from sparring.modalities.image import Images
from sparring.modalities.modality import Modality
from sparring.modalities.series import Series
from sparring.modalities.text import Text

_MODALITIES = {"image": Images, "audio": Audio, "series": Series, "text": Text}


def modality_of(spec: InputSpec) -> Modality:
    return _MODALITIES[spec.kind](spec)
