"""The text autoencoder, the text GAN and seeded iterated learning. For a text classifier, see `distill`."""

from sparring.api.text.autoencoding import autoencoder
from sparring.api.text.generating import gan
from sparring.api.text.playing import iterated_learning, lewis, translation
from sparring.api.text.writing import edit, interpolate, reconstruct, sample
from sparring.methods.iterated_learning import Game

__all__ = [
    "Game",
    "autoencoder",
    "edit",
    "gan",
    "interpolate",
    "iterated_learning",
    "lewis",
    "reconstruct",
    "sample",
    "translation",
]
