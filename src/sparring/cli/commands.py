"""One function a command. Each calls the verb of its name, and returns figures and how to word them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import sparring
from sparring.cli import wording
from sparring.options import Comparing, Distillation, Embedding, Pretraining, Probing, Reporting, Running, Training
from sparring.settings import Reading

Outcome = tuple[dict[str, Any], Callable[[dict[str, Any]], str]]
FLAGS = Parameter(name="*", consume_multiple=True)

app = App(
    name="sparring",
    help="Small, useful models from images, audio and sensor logs that nobody labelled.",
    help_format="plaintext",  # Markdown takes a quarter of the time of --help to import
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=0)
def demo(*, out: Path | None = None, steps: int = 300, overwrite: bool = False) -> Outcome:
    """Run the whole flow on a small built-in data set, offline.

    Args:
        out: A folder to keep the results in.
        steps: Pretraining steps.
        overwrite: Replace earlier results there.
    """
    return sparring.demo(out, steps=steps, overwrite=overwrite), wording.probe


@app.command(sort_key=1)
def check(data: Path, /, *, options: Annotated[Reading, FLAGS] = Reading()) -> Outcome:
    """Say how DATA is read: kind, counts, shape, rate, labels and skipped files."""
    return sparring.check(data, **vars(options)), wording.check


@app.command(sort_key=2)
def pretrain(data: Path, /, *, out: Path, options: Annotated[Pretraining, FLAGS] = Pretraining()) -> Outcome:
    """Train an encoder on DATA without labels, into the run folder OUT."""
    started = time.monotonic()
    return {"out": out, **sparring.pretrain(data, out, started=started, **vars(options)).info}, wording.run


@app.command(sort_key=3)
def train(data: Path, /, *, out: Path, options: Annotated[Training, FLAGS] = Training()) -> Outcome:
    """Train a classifier on the labels of DATA, into the run folder OUT. With --init, fine-tune a model."""
    started = time.monotonic()
    return {"out": out, **sparring.train(data, out, started=started, **vars(options)).info}, wording.run


@app.command(sort_key=4)
def resume(run: Path, /, *, data: Path | None = None, teacher: str | None = None, device: str = "auto") -> Outcome:
    """Continue a stopped run.

    Args:
        run: Its folder.
        data: Where the run's data is now, if it has moved.
        teacher: Where its teacher is now.
        device: `cpu`, `cuda` or `mps`; `auto` takes the fastest at hand.
    """
    started = time.monotonic()
    return {"out": run, **sparring.resume(run, data, device=device, teacher=teacher, started=started).info}, wording.run


@app.command(sort_key=5)
def embed(model: Path, data: Path, /, *, out: Path, options: Annotated[Embedding, FLAGS] = Embedding()) -> Outcome:
    """Write a vector for each sample of DATA to OUT: an .npz, .parquet or .csv file."""
    rows, width = sparring.embed(model, data, out, **vars(options)).shape
    return {"out": out, "rows": rows, "width": width}, wording.embed


@app.command(sort_key=6)
def probe(
    model: Path,
    data: Path,
    /,
    *,
    test: Path | None = None,
    out: Path | None = None,
    options: Annotated[Probing, FLAGS] = Probing(),
) -> Outcome:
    """Fit a classifier on the labels of DATA, and score it beside the untrained encoder and the raw input.

    Args:
        test: Data to score on. Without it, whole recordings or groups of DATA are held out.
        out: A folder to save the classifier in.
    """
    return {**sparring.probe(model, data, test, out, **vars(options)), "out": out}, wording.probe


@app.command(sort_key=7)
def predict(model: Path, data: Path, /, *, out: Path, options: Annotated[Embedding, FLAGS] = Embedding()) -> Outcome:
    """Write a class and a confidence for each sample of DATA to OUT: a .csv or .parquet file."""
    table = sparring.predict(model, data, out, **vars(options))
    counts = {str(name): int(count) for name, count in table["class"].value_counts().items()}
    return {"out": out, "rows": len(table), "counts": counts}, wording.predict


@app.command(sort_key=8)
def evaluate(model: Path, data: Path, /, *, options: Annotated[Running, FLAGS] = Running()) -> Outcome:
    """Score a classifier on the labels of DATA: accuracy, per-class figures and confusion."""
    return sparring.evaluate(model, data, **vars(options)), wording.evaluate


@app.command(sort_key=9)
def report(run: Path, /, *, data: Path | None = None, options: Annotated[Reporting, FLAGS] = Reporting()) -> Outcome:
    """Write RUN/report.html: one page that says whether the run worked.

    Args:
        data: Samples to report on, instead of the run's own.
    """
    return sparring.report(run, data, **vars(options)), wording.report


@app.command(sort_key=10)
def compare(
    first: Path, second: Path, data: Path, /, *, out: Path, options: Annotated[Comparing, FLAGS] = Comparing()
) -> Outcome:
    """Compare two models on DATA, by their spectra and layer-by-layer CKA, in the HTML page OUT."""
    return {"out": out, **sparring.compare(first, second, data, out, **vars(options))}, wording.compare


@app.command(sort_key=11)
def distill(
    teacher: str,
    /,
    *,
    out: Path,
    data: Path | None = None,
    proxy: Path | None = None,
    labelled: Path | None = None,
    test: Path | None = None,
    options: Annotated[Distillation, FLAGS] = Distillation(),
) -> Outcome:
    """Train a small student to do what TEACHER does, into the run folder OUT.

    Args:
        teacher: A model folder, timm:NAME, hf:NAME, or module:function, which returns a torch module.
        data: Unlabelled samples of the kind that the teacher takes.
        proxy: Unrelated samples, for --method degan.
        labelled: A table of a few labelled texts, for a teacher of text.
        test: Real data to score the finished student on. It never steers training.
    """
    started = time.monotonic()
    sources = {"data": data, "proxy": proxy, "labelled": labelled, "test": test}
    student = sparring.distill(teacher, out, **sources, started=started, **vars(options))
    return {"out": out, **student.info}, wording.run


@app.command(sort_key=12)
def export(
    model: Path, /, *, out: Path, int8: Annotated[bool, Parameter(name="--int8")] = False, overwrite: bool = False
) -> Outcome:
    """Write MODEL and its preprocessing to the ONNX file OUT, checked against PyTorch.

    Args:
        int8: Store the weights in a quarter of the space.
        overwrite: Replace an existing output.
    """
    return {"out": out, **sparring.export(model, out, int8=int8, overwrite=overwrite)}, wording.export


@app.command(sort_key=20)
def cache(*, clear: bool = False) -> Outcome:
    """Say where decoded data is kept.

    Args:
        clear: Remove it. It is decoded again when needed.
    """
    from sparring.data import cache_folder, clear_cache

    return {"folder": cache_folder(), "bytes_freed": clear_cache() if clear else 0}, wording.cache
