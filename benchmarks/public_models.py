"""Public models frozen, adapted and distilled, by the few-label accuracy of their embeddings on the test part."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cyclopts
import numpy as np
import soundfile
import torch
from PIL import Image

import sparring
from benchmarks.runs import finished_run, part
from benchmarks.scoring import score
from sparring.cli.process import keep_freed_memory
from sparring.data import load
from sparring.extras import need

MOBILENET, DINO, WHISPER = "timm:mobilenetv3_small_100", "hf:facebook/dinov2-small", "hf:openai/whisper-tiny"
MODELS = {"eurosat": MOBILENET, "flowers": DINO, "speech": WHISPER, "esc10": WHISPER}
STUDENTS: dict[str, dict[str, Any]] = {
    "flowers": {"student": MOBILENET, "size": 160, "max_kilobytes": 10_000},
    "speech": {"max_kilobytes": 3000},
}

app = cyclopts.App()


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def _show(title: str, model: Any, data: Path, name: str, seconds: float = 0) -> None:
    folders = [part(data, name, split) for split in ("train", "test")]
    labels, truth = (load(folder).table()["label"].to_numpy() for folder in folders)
    train, test = (sparring.embed(model, folder) for folder in folders)
    found = score(lambda rows: train[rows], labels, test, truth, full=True)
    cost = f", in {seconds:.0f} core-seconds" if seconds else ""
    print(f"{name}, {title}: {found['all']:.1f} / {found['few']:.1f}{cost}", flush=True)


def _limit(minutes: float, steps: int | None) -> dict[str, Any]:
    return {"minutes": minutes} if steps is None else {"steps": steps}


@app.command
def frozen(data: Path, name: str) -> None:
    """Score the public model as it is."""
    _show("frozen", MODELS[name], data, name)


@app.command
def adapted(data: Path, work: Path, name: str, *, minutes: float = 5, steps: int | None = None) -> None:
    """Adapt it to the training part, without the labels."""
    run, options = work / f"{name} adapted", {"init": MODELS[name], "no_report": True, **_limit(minutes, steps)}
    model, seconds = _timed(lambda: finished_run(sparring.pretrain, part(data, name, "train"), run, **options))
    _show(f"adapted, {model.info['steps']} steps", model, data, name, seconds)


@app.command
def student(
    data: Path, work: Path, name: str, *, minutes: float = 10, steps: int | None = None, teacher: str | None = None
) -> None:
    """Distil it, or another `teacher`, on the training part, without the labels."""
    options = {"data": part(data, name, "train"), "no_report": True, **STUDENTS[name], **_limit(minutes, steps)}
    run = work / f"{name} student"
    model, seconds = _timed(lambda: finished_run(sparring.distill, teacher or MODELS[name], run, **options))
    own, theirs = model.info["student"], model.info["teacher"]
    costs = f"{own['kilobytes'] / 1000:.1f} MB, {theirs['milliseconds'] / own['milliseconds']:.0f} times as fast"
    _show(f"student, {model.info['steps']} steps, {costs}", model, data, name, seconds)


@app.command
def speed(data: Path, name: str, *, count: int = 16) -> None:
    """On `flowers` or `speech`, compare `embed` with a plain `transformers` loop over the same files."""
    transformers, files = need("transformers", "hf"), sorted(part(data, name, "test").glob("*/*"))[:count]
    source, model = MODELS[name].removeprefix("hf:"), sparring.load(MODELS[name])
    network, prepare = (
        transformers.AutoModel.from_pretrained(source),
        transformers.AutoProcessor.from_pretrained(source),
    )

    @torch.no_grad()
    def plain(batch: list[Path]) -> np.ndarray:
        if name == "flowers":
            return network(**prepare(list(map(Image.open, batch)), return_tensors="pt")).pooler_output.numpy()
        inputs = prepare([soundfile.read(file)[0] for file in batch], sampling_rate=16_000, return_tensors="pt")
        return network.encoder(**inputs).last_hidden_state.mean(1).numpy()

    with TemporaryDirectory() as folder:  # new to the cache
        sparring.embed(model, shutil.copy(files[0], folder))
        for file in files:
            shutil.copy(file, folder)
        ours = _timed(lambda: sparring.embed(model, folder))[1]
    theirs = _timed(lambda: [plain(files[start : start + 8]) for start in range(0, count, 8)])[1]
    print(
        f"{name}: {1000 * ours / count:.0f} against {1000 * theirs / count:.0f} ms, {theirs / ours:.1f} times as fast"
    )


if __name__ == "__main__":
    keep_freed_memory()
    app()
