"""The reports of the text autoencoder, the text GAN and the games."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sparring.reporting import sections, tables
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest
from sparring.text.generation import sample
from sparring.text.models import TextGan

_GOOD_BLEU, _EXAMPLES = 40, 12


def _page(judge: Callable[[Any], Verdict], request: ReportRequest) -> Page:
    info = request.model.info
    parts, scores = [], info.get("scores")
    if scores:
        parts.append(Section("Scores", table=tables.scores(scores)))
    if request.with_samples and isinstance(request.model, TextGan):
        parts.append(Section("Examples", table=[["Generated text"], *zip(sample(request.model, _EXAMPLES))]))
    verdict = Verdict("unsure", "This run has no scores yet.", sections.unfinished(info))
    if scores:
        verdict = judge(scores)
    return Page(request.title, verdict, parts + sections.training(request.log, info))


def _autoencoder(scores: dict[str, dict[str, float]]) -> Verdict:
    bleu = scores["held-out text"]["reconstruction BLEU"]
    how = "well" if bleu >= _GOOD_BLEU else "only loosely; train it for longer, or on shorter texts"
    reason = (
        f"BLEU is {bleu:.0f} of 100 on texts that it never saw. Denoising gives up some of that for a smoother space."
    )
    return Verdict("good" if bleu >= _GOOD_BLEU else "unsure", f"The autoencoder rebuilds new texts {how}.", [reason])


def _gan(scores: dict[str, dict[str, float]]) -> Verdict:
    own, letters, trigrams = (
        scores[row]["JS-3"] for row in ("this model", "independent characters", "trigram sampler")
    )
    reason = (
        f"JS-3, where lower is better, is {own:.2f}: {letters:.2f} for random characters, {trigrams:.2f} for trigrams."
    )
    if own >= letters:
        return Verdict("bad", "The generator writes no better than characters drawn at random.", [reason])
    if own >= trigrams:
        return Verdict("unsure", "The generator has learned some spelling, but a trigram sampler beats it.", [reason])
    return Verdict("good", "The generator beats a trigram sampler.", [reason])


def _game(scores: dict[str, dict[str, float]]) -> Verdict:
    figures = ", ".join(f"{name} {value:.1f}" for name, value in scores["agents"].items())
    advice = "A high task score with a falling language score is drift. Compare arms at the same seed."
    return Verdict("unsure", f"The agents end at {figures or 'no given score'}.", [advice])


autoencoder_page, gan_page, game_page = (partial(_page, judge) for judge in (_autoencoder, _gan, _game))
