"""The text autoencoder and the text GAN, on short Yelp sentences."""

import random
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

import sparring
from benchmarks.runs import finished_run, kept
from benchmarks.text_students import SST2_TEACHER
from sparring import text
from sparring.analysis.neighbours import neighbours
from sparring.cli.process import keep_freed_memory
from sparring.data import load
from sparring.inference import outputs_of
from sparring.text.scores import RealText, bleu

TRAINED, HELD_OUT, EDITED, EXAMPLES = 60_000, 2000, 150, 100

app = cyclopts.App()


def _arms(steps: int) -> dict[str, dict[str, Any]]:
    return {"denoising": {"steps": steps}, "no noise": {"steps": steps, "noise": 0}, "untrained": {"steps": 0}}


def _yelp(data: Path, work: Path) -> tuple[Path, list[str], dict[str, bool]]:
    """A file of distinct sentences of 3 to 10 words to train on, held-out ones, and whether each is positive."""
    positive: dict[str, bool] = {}
    for path in sorted((data / "text" / "yelp").iterdir()):
        for line in path.read_text("utf-8").splitlines():
            if 3 <= len(line.split()) <= 10:
                positive.setdefault(line.strip(), path.suffix == ".1")
    texts = random.Random(1).sample(list(positive), len(positive))
    work.mkdir(parents=True, exist_ok=True)
    (work / "yelp.txt").write_text("\n".join(texts[:TRAINED]), "utf-8")
    return work / "yelp.txt", texts[-HELD_OUT:], positive


def _neighbour_recall(model: Any, texts: list[str]) -> float:
    """The share of each text's ten nearest by word edit distance that are among its ten nearest codes."""
    words = [each.split() for each in texts]
    distances = cdist(words, words, scorer=Levenshtein.normalized_distance) + 2 * np.eye(len(texts))
    pairs = zip(
        np.argsort(distances, 1, kind="stable")[:, :10],
        neighbours(sparring.embed(model, texts), 10).nearest,
        strict=True,
    )
    return 100 * float(np.mean([np.isin(true, found).mean() for true, found in pairs]))


def _flips(model: Any, train: Path, held_out: list[str], positive: dict[str, bool]) -> dict[str, list[float]]:
    """For each strength, the percent of negative texts that a classifier calls positive once edited, and their BLEU."""
    judge, known = sparring.load(f"hf:{SST2_TEACHER}"), train.read_text("utf-8").splitlines()
    away, towards = ([each for each in known if positive[each] == side][:EXAMPLES] for side in (False, True))
    negative, found = [each for each in held_out if not positive[each]][:EDITED], {}
    for strength in (0, 1, 2, 3):
        edited = text.edit(model, negative, away=away, towards=towards, strength=strength)
        said = outputs_of(judge, load(edited, spec=judge.spec), torch.device("cpu"))
        found[str(strength)] = [round(100 * float(said.argmax(1).mean()), 1), bleu(edited, negative)]
    return found


@app.command
def autoencoder(data: Path, work: Path, *, steps: int = 700, seeds: int = 3, flips: bool = True) -> None:
    """Print neighbour recall, the BLEU of reconstructions and of samples, and one seed's sentiment flips."""
    train, held_out, positive = _yelp(data, work)
    real = RealText(train.read_text("utf-8").splitlines()[:20_000])
    for seed in range(seeds):
        for arm, options in _arms(steps).items():
            run = work / f"autoencoder {arm} {options['steps']} steps {seed}"
            model = finished_run(text.autoencoder, train, run, seed=seed, no_report=True, **options)
            recall, score = _neighbour_recall(model, held_out), bleu(text.reconstruct(model, held_out), held_out)
            edits = (
                kept(run / "flips.json", lambda model=model: _flips(model, train, held_out, positive))
                if flips and not seed and options["steps"]
                else ""
            )
            new = real.scores(text.sample(model, 500))["BLEU-3"]
            print(f"{run.name}: recall {recall:.1f}, BLEU {score:.1f}, samples' BLEU-3 {new:.1f} {edits}", flush=True)


@app.command
def toy(*, steps: int = 200, seeds: int = 3) -> None:
    """Five random 50-bit centres, with 100 noisy copies each. Print the purity of five neighbours in a 2-D code."""
    for arm, options in _arms(steps).items():
        found = []
        for seed in range(seeds):
            rng, clusters = np.random.default_rng(seed), np.arange(500) % 5
            bits = rng.integers(2, size=(5, 50))[clusters] ^ (rng.random((500, 50)) < 0.2)
            texts = [" ".join(map(str, row)) for row in bits]
            model = text.autoencoder(texts, code=2, width=16, batch_size=32, seed=seed, **options)
            codes = torch.from_numpy(sparring.embed(model, texts))
            nearest = torch.cdist(codes, codes).fill_diagonal_(torch.inf).topk(5, largest=False).indices.numpy()
            found.append(round(100 * float((clusters[nearest] == clusters[:, None]).mean()), 1))
        print(f"{arm}: {found}", flush=True)


@app.command
def gan(data: Path, work: Path, *, steps: int = 1500) -> None:
    """Print the scores of TextKD-GAN and WGAN-GP, beside real text and the plain samplers."""
    train = _yelp(data, work)[0]
    for method in ("textkd", "wgan"):
        model = finished_run(text.gan, train, work / f"gan {method} {steps} steps", method=method, steps=steps)
        print(method, text.sample(model, 4), model.info["metrics"], *model.info["scores"].items(), sep="\n", flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    app()
