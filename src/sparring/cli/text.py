"""The `text` commands."""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import App

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.options import DeviceOptions
from sparring.text.options import AutoencoderOptions, GameOptions, GanOptions, TranslationOptions

text = App(name="text", help="A text autoencoder, a text GAN, and seeded iterated learning.", sort_key=13)
app.command(text)


@text.command(sort_key=0)
def autoencoder(
    data: Path, /, *, out: Path, options: Annotated[AutoencoderOptions, FLAGS] = AutoencoderOptions()
) -> Outcome:
    """Train a denoising adversarial autoencoder on the short texts of DATA."""
    started = time.monotonic()
    return {"out": out, **sparring.text.autoencoder(data, out, started=started, **vars(options)).info}, wording.run


@text.command(sort_key=1)
def reconstruct(model: Path, data: Path, /, *, options: Annotated[DeviceOptions, FLAGS] = DeviceOptions()) -> Outcome:
    """Print each text of DATA as the autoencoder rebuilds it."""
    return {"texts": sparring.text.reconstruct(model, data, **vars(options))}, _texts


@text.command(sort_key=2)
def interpolate(model: Path, first: str, last: str, /, *, count: int = 7) -> Outcome:
    """Print the texts on the way from FIRST to LAST."""
    return {"texts": sparring.text.interpolate(model, first, last, count)}, _texts


@text.command(sort_key=3)
def edit(
    model: Path,
    data: Path,
    /,
    *,
    away: Path,
    towards: Path,
    strength: float = 1.5,
    options: Annotated[DeviceOptions, FLAGS] = DeviceOptions(),
) -> Outcome:
    """Print each text of DATA with an attribute changed, such as its tense or its sentiment.

    Args:
        away: Examples that lack the attribute; a hundred will do.
        towards: Examples that have it.
        strength: More changes the attribute more surely, and keeps less of the rest.
    """
    edited = sparring.text.edit(model, data, away=away, towards=towards, strength=strength, **vars(options))
    return {"texts": edited}, _texts


@text.command(sort_key=4)
def gan(data: Path, /, *, out: Path, options: Annotated[GanOptions, FLAGS] = GanOptions()) -> Outcome:
    """Train TextKD-GAN, or the plain WGAN-GP, on the first characters of each text of DATA."""
    started = time.monotonic()
    return {"out": out, **sparring.text.gan(data, out, started=started, **vars(options)).info}, wording.run


@text.command(sort_key=5)
def sample(model: Path, /, *, count: int = 10, seed: int = 0) -> Outcome:
    """Print new texts from an autoencoder or a GAN."""
    return {"texts": sparring.text.sample(model, count, seed=seed)}, _texts


@text.command(sort_key=6)
def lewis(*, out: Path, options: Annotated[GameOptions, FLAGS] = GameOptions()) -> Outcome:
    """Play the Lewis signalling game, and measure how far its language drifts."""
    started = time.monotonic()
    return {"out": out, **sparring.text.lewis(out, started=started, **vars(options)).info}, wording.run


@text.command(sort_key=7)
def translation(
    source: Path,
    pivot: Path,
    target: Path,
    /,
    *,
    out: Path,
    options: Annotated[TranslationOptions, FLAGS] = TranslationOptions(),
) -> Outcome:
    """Translate SOURCE to TARGET by way of PIVOT, three files whose lines correspond, and measure the drift."""
    started = time.monotonic()
    agents = sparring.text.translation(source, pivot, target, out, started=started, **vars(options))
    return {"out": out, **agents.info}, wording.run


def _texts(figures: wording.Figures) -> str:
    return "\n".join(figures["texts"])
