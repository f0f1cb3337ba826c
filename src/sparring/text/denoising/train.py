"""`text autoencoder`: training the denoising adversarial autoencoder."""

import time
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from sparring.data import Samples
from sparring.data.text.tokens import tokenizer_of
from sparring.model import Architecture
from sparring.reading import Data, Location
from sparring.text.corpus import read_corpus
from sparring.text.denoising.method import Denoising
from sparring.text.generation import reconstruct
from sparring.text.models import Autoencoder
from sparring.text.options import AutoencoderOptions
from sparring.text.scores import bleu, held_out_rows
from sparring.text.vocabulary import learned_spec
from sparring.training.batches import LengthSortedBatches
from sparring.training.jobs import Job, Resumption
from sparring.training.optimisation import Optimisation
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import single_process_run

_HELD_OUT = 1000
_BATCH_SIZE, _RATE, _EPOCHS, _STEP_RANGE = 96, 0.02, 15, (500, 5000)


def autoencoder(
    data: Data, out: Location | None = None, *, started: float | None = None, **options: Any
) -> Autoencoder:
    """Train a denoising adversarial autoencoder on short texts. A tenth, at most 1,000, is held out and scored.

    `options` are the fields of `sparring.text.options.AutoencoderOptions`.
    """
    started, chosen = started or time.monotonic(), AutoencoderOptions(**options)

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
        samples = corpus.tokenised(spec)
        optimisation = Optimisation("muon", chosen.rate_or(_RATE), 0.01)
        recipe = {
            "batch_size": chosen.batch_size or _BATCH_SIZE,
            "noise": chosen.noise,
            "optimisation": asdict(optimisation),
        }
        job = _job(Autoencoder(spec, Architecture(encoder), 2 * chosen.width), samples, recipe, chosen.seed)
        job.config = {"job": "autoencoder", "data": remembered(data, chosen, samples), "recipe": recipe}
        return job

    return single_process_run(plan, out, chosen, started, data)


def reopen(config: dict[str, Any], model: Autoencoder, resumption: Resumption) -> Job[Autoencoder]:
    samples = read_unchanged(config["data"], resumption.data, model.spec)
    return _job(model, samples, config["recipe"], config["seed"])


def _job(model: Autoencoder, samples: Samples, recipe: dict[str, Any], seed: int) -> Job[Autoencoder]:
    trained, held = held_out_rows(samples.texts, _HELD_OUT)
    batches = LengthSortedBatches(samples, recipe["batch_size"], seed, trained)

    def final_figures() -> dict[str, Any]:
        originals = samples.at_most(len(held), held)
        score = bleu(reconstruct(model, originals, device="cpu"), originals.texts)
        return {"method": "autoencoder", "scores": {"held-out text": {"reconstruction BLEU": score}}}

    method = partial(Denoising, model, Optimisation(**recipe["optimisation"]), recipe["noise"], samples)
    steps = int(np.clip(_EPOCHS * batches.per_epoch, *_STEP_RANGE))
    return Job(model, method, batches, steps, final_figures=final_figures, figures_seconds=1.0)
