"""`text autoencoder`: training the denoising adversarial autoencoder."""

import time
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from sparring.analysis.text_scores import bleu, held_out_rows
from sparring.api.reading import Data, Location, read
from sparring.api.runs import Given, Job, single_process_run
from sparring.api.sources import read_unchanged, remembered
from sparring.api.text.corpus import read_corpus
from sparring.api.text.writing import reconstruct
from sparring.data import Samples
from sparring.data.text.tokens import learned_spec, tokenizer_of
from sparring.methods.denoising import Denoising
from sparring.model import Architecture
from sparring.text_models import Autoencoder
from sparring.text_options import Autoencoding
from sparring.training.batches import Batches
from sparring.training.optimisation import Optimisation

_HELD_OUT = 1000
_BATCH_SIZE, _RATE, _EPOCHS, _STEP_RANGE = 96, 0.02, 15, (500, 5000)


def autoencoder(
    data: Data, out: Location | None = None, *, started: float | None = None, **options: Any
) -> Autoencoder:
    """Train a denoising adversarial autoencoder on short texts. A tenth, at most 1,000, is held out and scored.

    `options` are the fields of `sparring.text_options.Autoencoding`.
    """
    started, chosen = started or time.monotonic(), Autoencoding(**options)

    def plan(device: torch.device) -> Job[Autoencoder]:
        corpus = read_corpus(data, chosen)
        spec = learned_spec(corpus.texts, chosen.vocabulary, chosen.max_tokens)
        sizes = {"token_width": chosen.width, "hidden": chosen.width, "code": min(chosen.code, chosen.width)}
        encoder = {
            "family": "sentence_code",
            "vocabulary": tokenizer_of(spec).get_vocab_size(),
            "pad": spec.pad,
            **sizes,
        }
        samples = read(corpus.texts, Autoencoding(), spec)
        optimisation = Optimisation("muon", chosen.rate_or(_RATE), 0.01)
        recipe = {
            "batch_size": chosen.batch_size or _BATCH_SIZE,
            "noise": chosen.noise,
            "optimisation": asdict(optimisation),
        }
        job = _job(Autoencoder(spec, Architecture(encoder), 2 * chosen.width), samples, recipe, chosen.seed)
        job.config = {"job": "autoencoder", "data": remembered(data, chosen, samples, []), "recipe": recipe}
        return job

    return single_process_run(plan, out, chosen, started)


def reopen(config: dict[str, Any], model: Autoencoder, given: Given) -> Job[Autoencoder]:
    samples = read_unchanged(config["data"], given.data, model.spec, [])
    return _job(model, samples, config["recipe"], config["seed"])


def _job(model: Autoencoder, samples: Samples, recipe: dict[str, Any], seed: int) -> Job[Autoencoder]:
    trained, held = held_out_rows(samples.texts, _HELD_OUT)
    batches = Batches(samples, recipe["batch_size"], seed, trained)

    def assess() -> dict[str, Any]:
        originals = [samples.texts[row] for row in held]
        score = bleu(reconstruct(model, originals, device="cpu"), originals)
        return {"method": "autoencoder", "scores": {"held-out text": {"reconstruction BLEU": score}}}

    method = partial(Denoising, model, Optimisation(**recipe["optimisation"]), recipe["noise"])
    steps = int(np.clip(_EPOCHS * batches.per_epoch, *_STEP_RANGE))
    return Job(model, method, batches, steps, assess=assess, assessing_seconds=1.0)
