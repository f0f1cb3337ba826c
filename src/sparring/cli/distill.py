"""The `distill` command."""

import time
from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.distillation.options import DistillOptions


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
    options: Annotated[DistillOptions, FLAGS] = DistillOptions(),
) -> Outcome:
    """Train a small student to do what TEACHER does, into the run folder OUT.

    Args:
        teacher: A model folder, timm:NAME, hf:NAME, or module:function, which returns a torch module.
        data: Unlabelled samples of the kind that the teacher takes.
        proxy: Unrelated samples, for --method degan.
        labelled: A few labelled samples, to which the teacher is fitted first. It may hold unlabelled ones too.
        test: Real data to score the finished student on. It never steers training.
    """
    started = time.monotonic()
    sources = {"data": data, "proxy": proxy, "labelled": labelled, "test": test}
    student = sparring.distill(teacher, out, **sources, started=started, **vars(options))
    return {"out": out, **student.info}, wording.run
