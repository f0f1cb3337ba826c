"""`text gan`: training TextKD-GAN, or the plain WGAN-GP."""

import math
import time
from collections import Counter
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from sparring.data.draws import some_of
from sparring.reading import Data, Location
from sparring.text.adversarial.method import TextAdversary
from sparring.text.corpus import UNTOKENISED, read_corpus
from sparring.text.generation import sample
from sparring.text.models import GanShape, TextGan
from sparring.text.options import GanOptions
from sparring.text.scores import RealText, held_out_rows
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import single_process_run

_PADDING, _OTHER = "\0", "\ufffd"
_COVERED, _MOST_CHARACTERS, _MOST_COUNTED = 0.999, 3000, 100_000
_SCORED, _MOST_REFERENCES = 640, 20_000
_BATCH_SIZE, _RATE, _STEPS = 32, 0.04, 4000


def gan(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> TextGan:
    """Train a character-level GAN on short texts, and score it beside real text and two plain samplers.

    `options` are the fields of `sparring.text.options.GanOptions`.
    """
    started, chosen = started or time.monotonic(), GanOptions(**options)

    def plan(device: torch.device) -> Job[TextGan]:
        corpus = read_corpus(data, chosen)
        shape = GanShape(_alphabet(corpus.texts, chosen.length), chosen.length, chosen.width, chosen.blocks)
        recipe = {"batch_size": chosen.batch_size or _BATCH_SIZE, "rate": chosen.rate_or(_RATE)}
        recipe["distilled"] = chosen.method == "textkd"
        job = _job(TextGan(shape), corpus.texts, recipe, chosen.seed)
        job.config = {"job": "text gan", "data": remembered(data, chosen, corpus), "recipe": recipe}
        job.model.info["method"] = chosen.method
        return job

    return single_process_run(plan, out, chosen, started, data)


def reopen(config: dict[str, Any], model: TextGan, resumption: Resumption) -> Job[TextGan]:
    return _job(
        model, read_unchanged(config["data"], resumption.data, UNTOKENISED).texts, config["recipe"], config["seed"]
    )


def _alphabet(texts: list[str], length: int) -> str:
    """The commonest characters, as many as cover nearly all of the text."""
    counts = Counter(chain.from_iterable(text[:length] for text in some_of(texts, _MOST_COUNTED)))
    characters, numbers = zip(*counts.most_common(_MOST_CHARACTERS), strict=True)
    needed = np.searchsorted(np.cumsum(numbers), _COVERED * counts.total()) + 1
    # Sorted, since characters that are seen once would otherwise stand in the order of the text that has them.
    return "".join(dict.fromkeys([_PADDING, _OTHER, *sorted(characters[:needed])]))


def _job(model: TextGan, whole: list[str], recipe: dict[str, Any], seed: int) -> Job[TextGan]:
    shape = model.shape
    texts = [text[: shape.length].rstrip() for text in whole]
    trained, held = ([texts[row] for row in rows] for rows in held_out_rows(texts, _SCORED))
    points = np.array(trained, f"U{shape.length}").view(np.uint32).reshape(len(trained), -1)
    indices = np.ones(0x110000, np.int16)
    indices[list(map(ord, shape.alphabet))] = range(len(shape.alphabet))

    def final_figures() -> dict[str, Any]:
        real = RealText(some_of(trained, _MOST_REFERENCES))
        rows = {
            "this model": sample(model, _SCORED),
            "independent characters": real.independent_characters(_SCORED),
            "trigram sampler": real.trigram_samples(_SCORED),
            "held-out real text": held,
        }
        return {"scores": {name: real.scores(each) for name, each in rows.items() if each}}

    steps = Steps(seed, math.ceil(len(trained) / recipe["batch_size"]))
    method = partial(TextAdversary, model, torch.from_numpy(indices[points]), **recipe)
    return Job(model, method, steps, _STEPS, final_figures=final_figures, figures_seconds=min(len(trained) / 10_000, 2))
