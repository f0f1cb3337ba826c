"""The least work that a verb needs. Each function prepares, untimed, and returns the work to time."""

import multiprocessing
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import sparring

Work = Callable[[], object]
_BATCH = 256


def _decode_all(paths: list[Path]) -> None:
    for path in paths:
        _decode(path)


def _decode(path: Path) -> object:
    if path.suffix == ".jpg":
        from PIL import Image

        with Image.open(path) as image:
            image.draft(None, (128, 128))
            return np.asarray(image)
    if path.suffix == ".wav":
        import soundfile
        import soxr

        blocks = soundfile.blocks(path, 1 << 18, dtype="float32", always_2d=True)
        return sum(len(soxr.resample(block[:, 0], 44_100, 16_000)) for block in blocks)
    if path.suffix == ".csv":
        import pyarrow.csv

        return pyarrow.csv.read_csv(path)
    return path.read_text("utf-8").splitlines()


def decoding(data: str) -> Work:
    """Pillow at reduced scale, libsndfile and soxr, Arrow's CSV reader, or splitting lines, on every core."""

    def work() -> None:
        paths = list(Path(data).rglob("*.*"))
        cores = min(os.cpu_count() or 1, len(paths))
        with multiprocessing.get_context("fork").Pool(cores) as pool:
            pool.map(_decode_all, [paths[start::cores] for start in range(cores)])

    return work


def tokenising(model: str, data: str) -> Work:
    from sparring.data.text.tokens import tokenizer_of

    tokenizer = tokenizer_of(sparring.load(model).spec)

    def work() -> None:
        texts = next(Path(data).iterdir()).read_text("utf-8").splitlines()
        for start in range(0, len(texts), 20_000):
            tokenizer.encode_batch_fast(texts[start : start + 20_000])

    return work


def forward(model: str, data: str, most: int | None = None) -> Work:
    """The encoder over as many windows as the data has, from batches that are in memory already."""
    import torch

    from sparring.data import load
    from sparring.inference import batch_size_for, on_all_cores

    network = sparring.load(model)
    samples = load(data, spec=network.spec)
    order = np.arange(len(samples))[:most]
    order = order if samples.lengths is None else np.argsort(samples.lengths(order))
    parts = np.array_split(order, -(-len(order) // batch_size_for(samples)))
    batches = [samples.batch(part) for part in parts] if samples.texts else [samples.batch(parts[0])] * len(parts)
    work = torch.no_grad()(lambda batch: len(network.embed(torch.from_numpy(batch))))
    return lambda: list(on_all_cores(work, batches))


def fitting(embeddings: str, most: int) -> Work:
    """One logistic regression."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    stored = np.load(embeddings)
    stride = max(len(stored["labels"]) // most, 1)
    features, labels = StandardScaler().fit_transform(stored["embeddings"][::stride]), stored["labels"][::stride]
    threadpool_limits(1, "blas")
    return lambda: LogisticRegression(C=min(1, 500 / len(labels)), max_iter=200).fit(features, labels)


def passes(run: str) -> Work:
    """The forward and backward passes of a finished run, without its data loading, optimisers or files."""
    import torch

    from sparring.storage.run_folder import RunFolder
    from sparring.training.jobs import Resumption, reopened

    cpu, folder = torch.device("cpu"), RunFolder(Path(run))
    job = reopened(
        folder.read_config(), sparring.load(run), Resumption(None, None, cpu, folder, folder.load_checkpoint())
    )
    method, steps = job.build_method().train(), job.model.info["steps"]
    learners = {
        name: [p for group in each.param_groups for p in group["params"]] for name, each in method.optimisers().items()
    }
    batches = [job.batches.at(step, cpu)._replace(fraction=step / steps) for step in range(steps)]

    def work() -> None:
        for batch in batches:
            for loss, names, _ in method.updates(batch):
                loss.backward(inputs=[p for name in names or learners for p in learners[name]])

    return work


def writing(model: str, count: int) -> Work:
    import torch

    writer = sparring.load(model)
    return torch.no_grad()(lambda: [writer.sample(min(_BATCH, count - start)) for start in range(0, count, _BATCH)])


def exporting(model: str) -> Work:
    import torch

    network = sparring.load(model)
    example: Any = torch.zeros(3, *network.spec.shape)
    return lambda: torch.onnx.export(network, (example,), dynamic_shapes=({0: "batch"},), verbose=False)


def in_onnx(file: str, data: str) -> Work:
    """The bare graph over as many pictures as the data has."""
    import onnxruntime

    from sparring.data import load

    session, samples = onnxruntime.InferenceSession(file), load(data)
    batch = {session.get_inputs()[0].name: samples.batch(slice(_BATCH))}
    return lambda: [session.run(None, batch) for _ in range(0, len(samples), _BATCH)]
