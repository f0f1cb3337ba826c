"""BiLSTM students of transformers: compression on SST-2, and learning from 500 labels a class."""

import time
from pathlib import Path
from typing import Any

import cyclopts
import pandas as pd
import torch

import sparring
from benchmarks.runs import finished_run, kept
from sparring.cli.process import keep_freed_memory
from sparring.data import load
from sparring.data.text.tokens import text_spec
from sparring.inference import outputs_of

SST2_TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SMALL_TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
LABELS_A_CLASS, SHORTER_RUNS = 500, (150, 500)

app = cyclopts.App()


def _table(path: Path) -> pd.DataFrame:
    samples = load(path, spec=text_spec(None, 1))
    return samples.table().assign(text=samples.texts)


@app.command
def compress(data: Path, work: Path, *, minutes: float = 30) -> None:
    """Distil DistilBERT on SST-2's training text, and print accuracy, size and sentences a second."""
    folder, run = data / "text" / "sst2", work / f"sst2 {minutes:g} min"
    student = finished_run(sparring.distill, f"hf:{SST2_TEACHER}", run, data=folder / "train.tsv", minutes=minutes)
    teacher, test = sparring.load(f"hf:{SST2_TEACHER}"), _table(folder / "test.tsv")
    texts, speeds = test["text"].tolist(), {}
    for name, network in (("student", student), ("teacher", teacher)):
        # The same tokenising and batches of one length for both.
        for part in (texts[:64], texts):
            started = time.perf_counter()
            said = outputs_of(network, load(part, spec=student.spec), torch.device("cpu"), thread_safe=True).argmax(1)
        speeds[name] = len(texts) / (time.perf_counter() - started)
        print(f"{name}: {100 * (said == test['label']).mean():.1f}%, {speeds[name]:,.0f} sentences/s", flush=True)
    size = sum(path.stat().st_size for path in run.glob("model.*"))
    print(f"{speeds['student'] / speeds['teacher']:.0f}x as fast, in {size / 1e6:.1f} MB")


@app.command
def few_labels(data: Path, work: Path, name: str, *, minutes: float = 5) -> None:
    """On `sst2` or `trec`, print the test accuracy of the student alone, the distilled student and the teacher.

    The student alone gets the same time, and shorter runs too, since it may overfit. Its best is the control.
    """
    folder = data / "text" / name
    whole = _table(folder / ("train_sentences.tsv" if name == "sst2" else "train.tsv"))
    few = whole.sample(frac=1, random_state=0).groupby("label").head(LABELS_A_CLASS)
    given: dict[str, Any] = {"data": folder / "train.tsv", "labelled": {"x": few["text"], "y": few["label"]}}
    limits: list[dict[str, Any]] = [*({"steps": steps} for steps in SHORTER_RUNS), {"minutes": minutes}]
    alone = {"alone, {} {}".format(*next(iter(limit.items()))): {"loss": "labels", **limit} for limit in limits}
    for arm, options in (alone | {f"distilled, minutes {minutes}": {"minutes": minutes}}).items():

        def measure(options: dict[str, Any] = options) -> dict[str, Any]:
            return sparring.distill(f"hf:{SMALL_TEACHER}", test=folder / "test.tsv", **given, **options).info

        scores = kept(work / f"{name} {arm}.json", measure)["test"]
        print(f"{name}, {len(few)} labels, {arm}: {scores}", flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    app()
