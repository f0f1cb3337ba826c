"""The commands that pretrain, resume and embed, and the demo."""

import time
from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.supervised import probe_text
from sparring.cli.wording import Figures
from sparring.distillation.tables import beside_teacher
from sparring.options import EmbedOptions
from sparring.pretraining.options import PretrainOptions


@app.command(sort_key=0)
def demo(*, out: Path | None = None, steps: int = 300, overwrite: bool = False) -> Outcome:
    """Run the whole flow on a small built-in data set, offline.

    Args:
        out: A folder to keep the results in.
        steps: Of pretraining, and of distilling.
        overwrite: Replace earlier results there.
    """
    return sparring.demo(out, steps=steps, overwrite=overwrite), _demo_text


def _demo_text(figures: wording.Figures) -> str:
    kept = f"Everything is in {figures['out']}. Open run/report.html there to see what the viewmaker does."
    return "\n\n".join(
        [
            "Pretrained on handwritten digits with no labels, then labelled the few that `suggest` chose.",
            probe_text(figures | {"out": None}),
            "Then `distill` made a small student of that classifier.",
            wording.table(beside_teacher(figures["distilled"])),
            "The student was exported to ONNX, and run without PyTorch."
            if figures["exported"]
            else 'To export the student too, run: pip install "sparring[onnx]"',
            kept if figures["out"] else "With --out FOLDER, the files and a report are kept.",
        ]
    )


@app.command(sort_key=2)
def pretrain(data: Path, /, *, out: Path, options: Annotated[PretrainOptions, FLAGS] = PretrainOptions()) -> Outcome:
    """Train an encoder on DATA without labels, into the run folder OUT."""
    started = time.monotonic()
    return {"out": out, **sparring.pretrain(data, out, started=started, **vars(options)).info}, wording.run


@app.command(sort_key=4)
def resume(run: Path, /, *, data: Path | None = None, teacher: str | None = None, device: str = "auto") -> Outcome:
    """Continue a stopped run.

    Args:
        run: Its folder.
        data: Where the run's data is now, if it has moved.
        teacher: Where its teacher is now.
        device: `cpu`, `cuda` or `mps`; `auto` takes CUDA if there is any, else the CPU.
    """
    started = time.monotonic()
    return {"out": run, **sparring.resume(run, data, device=device, teacher=teacher, started=started).info}, wording.run


@app.command(sort_key=5)
def embed(
    model: Path, data: Path, /, *, out: Path, options: Annotated[EmbedOptions, FLAGS] = EmbedOptions()
) -> Outcome:
    """Write a vector for each sample of DATA to OUT: an .npz, .parquet or .csv file."""
    rows, width = sparring.embed(model, data, out, **vars(options)).shape
    return {"out": out, "rows": rows, "width": width}, _embed_text


def _embed_text(figures: Figures) -> str:
    return f"Wrote {figures['rows']:,} embeddings of {figures['width']} values to {figures['out']}."
