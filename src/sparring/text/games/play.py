"""Seeded iterated learning: on your own agents, on the Lewis game, and on the translation game."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import nn

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.reading import Data, Location
from sparring.resolver import load
from sparring.settings import Reading
from sparring.storage.saved import Saved
from sparring.text.corpus import UNTOKENISED, read_corpus
from sparring.text.games.iterated_learning import Game, Generations, IteratedLearning
from sparring.text.games.lewis import PRETRAINING_STEPS, LewisAgents, lewis_game
from sparring.text.games.own import OwnAgents
from sparring.text.games.translation import Translators, parts_of, translation_game
from sparring.text.options import GameOptions, TranslationOptions
from sparring.text.vocabulary import learned_spec
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.optimisation import Optimisation
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import single_process_run

_OWN = Generations("sil", 1000, 200, 1e-4)
_LEWIS = Generations(
    "sil",
    2000,
    200,
    1e-4,
    0.2,
    None,
    Optimisation("adamw", 1e-3, schedule="constant"),
    0,
    PRETRAINING_STEPS,
    log_every=600,
)
_TRANSLATION = Generations(
    "sil",
    50,
    50,
    7e-4,
    imitation_rate=3e-4,
    pretraining=Optimisation("muon", 0.02, 0.02),
    clip=1.0,
    log_every=400,
    receiver=Optimisation("muon", 0.015),
)
_LEWIS_STEPS, _LEWIS_BATCH = 90_050, 50
_GENERATIONS, _TRANSLATION_STEPS, _TRANSLATION_BATCH = 10, 2000, 48
_VOCABULARY, _MOST_TOKENS = 2000, 48
_READING = tuple(asdict(Reading()))


def iterated_learning(agents: nn.Module, game: Game, out: Location | None = None, **options: Any) -> OwnAgents:
    """Train your pretrained `agents` in place on `game`, without letting their language drift.

    `options` are the fields of `sparring.text.options.GameOptions`. An epoch is a generation.
    """
    chosen = GameOptions(**options)
    chosen.refuse(*_READING, "batch_size", unless="verbs that read data; your game draws its own batches")

    def plan(device: torch.device) -> Job[OwnAgents]:
        return _job("own game", OwnAgents(agents), game, _chosen(_OWN, chosen), chosen.seed)

    return single_process_run(plan, out, chosen, time.monotonic())


def lewis(out: Location | None = None, *, started: float | None = None, **options: Any) -> LewisAgents:
    """Play the Lewis signalling game. `options` are the fields of `sparring.text.options.GameOptions`."""
    started, chosen = started or time.monotonic(), GameOptions(**options)
    chosen.refuse(*_READING, unless="commands that read data")

    def plan(device: torch.device) -> Job[LewisAgents]:
        size = chosen.batch_size or _LEWIS_BATCH
        job = _job("lewis", LewisAgents(), lewis_game(chosen.seed, size, device), _chosen(_LEWIS, chosen), chosen.seed)
        job.default_steps, job.config["batch_size"] = _LEWIS_STEPS, size
        return job

    return single_process_run(plan, out, chosen, started)


def translation(
    source: Data,
    pivot: Data,
    target: Data,
    out: Location | None = None,
    *,
    started: float | None = None,
    **options: Any,
) -> Translators:
    """Play the translation game on three texts whose lines correspond.

    `options` are the fields of `sparring.text.options.TranslationOptions`.
    """
    started, chosen, given = started or time.monotonic(), TranslationOptions(**options), (source, pivot, target)

    def plan(device: torch.device) -> Job[Translators]:
        sides = [read_corpus(each, chosen) for each in given]
        corpus, size = _aligned(sides), chosen.batch_size or _TRANSLATION_BATCH
        if chosen.init is None:
            taught = parts_of(len(corpus[0]), chosen.taught)[1]
            specs = [learned_spec([texts[row] for row in taught], _VOCABULARY, _MOST_TOKENS) for texts in corpus]
            agents = Translators(specs, chosen.width + chosen.width % 2, chosen.taught)
        elif not isinstance(agents := load(chosen.init), Translators):
            raise SparringError("--init needs a run of `text translation`.")
        generations = replace(_chosen(_TRANSLATION, chosen), pretraining_share=0 if chosen.init else chosen.pretraining)
        job = _job("translation", agents, translation_game(corpus, agents, size, device), generations, chosen.seed)
        job.default_steps, job.figures_seconds = _TRANSLATION_STEPS, 4.0
        sources = [remembered(data, chosen, side) for data, side in zip(given, sides, strict=True)]
        job.config |= {"batch_size": size, "data": sources}
        return job

    return single_process_run(plan, out, chosen, started, *given)


def reopen(config: dict[str, Any], model: Saved, resumption: Resumption) -> Job[Saved]:
    if isinstance(model, Translators):
        moved = (None,) * 3 if resumption.data is None else resumption.data
        if not isinstance(moved, list | tuple) or len(moved) != 3:
            raise SparringError("This run has three texts. In Python: resume(run, [source, pivot, target]).")
        sides = [read_unchanged(*pair, UNTOKENISED) for pair in zip(config["data"], moved, strict=True)]
        game = translation_game(_aligned(sides), model, config["batch_size"], resumption.device)
    elif isinstance(model, LewisAgents):
        game = lewis_game(config["seed"], config["batch_size"], resumption.device)
    elif not isinstance(game := resumption.data, Game):
        raise SparringError("This run played your own game. In Python: resume(run, game, encoder=agents).")
    return _job(config["job"], model, game, Generations.from_json(config["recipe"]), config["seed"])


def _chosen(usual: Generations, options: GameOptions) -> Generations:
    names = ("arm", "teacher_steps", "imitation_steps", "supervision", "learning_rate")
    return replace(usual, **{name: value for name in names if (value := getattr(options, name)) is not None})


def _aligned(sides: Sequence[Samples]) -> list[list[str]]:
    """The lines that no side leaves empty. They are matched by number, so an empty one shifts nothing."""
    numbers = [side.table()["id"].str.rpartition(":")[2].astype(int) for side in sides]
    if len({each.iloc[-1] for each in numbers}) > 1 or not all(each.is_unique for each in numbers):
        counts = ", ".join(f"{each.iloc[-1]:,}" for each in numbers)
        raise SparringError(f"Each language must be one file with the same number of lines; they end at {counts}.")
    shared = set(numbers[0]).intersection(*numbers[1:])
    return [
        [text for text, number in zip(side.texts, own, strict=True) if number in shared]
        for side, own in zip(sides, numbers, strict=True)
    ]


def _job(name: str, model: Any, game: Game, generations: Generations, seed: int) -> Job[Any]:
    agents = model.agents if isinstance(model, OwnAgents) else model
    generation = generations.teacher_steps + generations.imitation_steps * len(game.imitation_losses)

    def final_figures() -> dict[str, Any]:
        with torch.no_grad():
            return {"method": generations.arm, "scores": {"agents": game.scored(agents)}}

    return Job(
        model,
        lambda: IteratedLearning(agents, game, generations),
        Steps(seed, generation),
        _GENERATIONS * generation,
        {"job": name, "recipe": asdict(generations)},
        final_figures,
    )
