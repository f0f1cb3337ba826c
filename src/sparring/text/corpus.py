"""Reading text before there is a tokenizer."""

from sparring.data import Samples
from sparring.data.text.tokens import text_spec
from sparring.errors import SparringError
from sparring.reading import Data, read
from sparring.settings import Reading

UNTOKENISED = text_spec(None, 1)
FEWEST_TEXTS = 20


def read_corpus(data: Data, options: Reading) -> Samples:
    samples = read(data, options, UNTOKENISED).for_fitting()
    if (count := len(set(samples.texts))) < FEWEST_TEXTS:
        raise SparringError(f"Training needs at least {FEWEST_TEXTS} different texts; there are {count}.")
    return samples
