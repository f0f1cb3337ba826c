"""Novelty, calibration, anomalies and numbers on public data: `python -m benchmarks.tasks --help`.

Encoders are pretrained with the defaults into WORK, and used again if they are there. No threshold, temperature or
interval sees the data that is scored.
"""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from cyclopts import App, Parameter
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import sparring
from sparring.data import Samples, load
from sparring.inference import outputs_of
from sparring.settings import Reading
from sparring.supervised.features import Features, answers_from
from sparring.supervised.fitting import MOST_CALIBRATED, learn_usual
from sparring.supervised.splits import Layout
from sparring.tasks.kinds import task_for

SERIES = ("motionsense", "myo-emg", "cwru", "eeg-bonn", "Epilepsy", "RacketSports")
SOUND_AND_IMAGES = ("speech", "esc10", "eurosat", "flowers")
NORMAL_ROWS = 400
CPU = torch.device("cpu")

app = App(default_parameter=Parameter(consume_multiple=True))


def encoder(folder: Path, data: Any, **options: Any) -> sparring.Model:
    if not folder.exists():
        sparring.pretrain(data, **options).save(folder)
    return sparring.load(folder)


def without(samples: Samples, label: Any) -> Samples:
    return samples.at_most(len(samples), np.flatnonzero(samples.table()["label"] != label))


def left_out(model: sparring.Model, paths: list[Path], labels: list[Any]) -> Iterator[list[float]]:
    """AUROC of our novelty, and of the cosine distance to the nearest training sample; then the two alarm rates."""
    train, test = (load(path, spec=model.spec) for path in paths)
    task = task_for(train)
    targets, truth = task.targets(train), task.targets(test)
    known, unseen = (Features(model, each, np.unique(each.items), CPU) for each in (train, test))
    layout, queries = Layout.of(train.table(), targets), unseen.windows(np.unique(test.items))
    for index in map(task.names.index, labels):
        items, fitted = np.flatnonzero(targets != index), model.with_task(task, model.encoder.embedding_width)
        # As `probe` learns it. The head plays no part in novelty, so none is fitted.
        learn_usual(fitted, known.windows(layout.drawn(items, MOST_CALIBRATED, 0)), layout, targets)
        scores, new = answers_from(fitted, queries)["novelty"], truth == index
        nearest = (normalize(unseen.of(np.unique(test.items))) @ normalize(known.of(items)).T).max(1)
        areas = [roc_auc_score(new, each) for each in (scores, -nearest)]
        yield [100 * share for share in (*areas, (scores[new] > 1).mean(), (scores[~new] > 1).mean())]


@app.command
def novelty(
    data: Path,
    work: Path,
    *,
    sets: tuple[str, ...] = SERIES + SOUND_AND_IMAGES,
    unseen: bool = False,
    most: int = 99,
    steps: int | None = None,
) -> None:
    """Each class left out of the labels in turn, or `most` of them. With --unseen, out of pretraining too."""
    print("| Data | AUROC | Nearest neighbour | New flagged | Known flagged |\n|---|---|---|---|---|")
    for name in sets:
        paths = [data / "series" / name / f"{p}.npz" if name in SERIES else data / name / p for p in ("train", "test")]
        train = load(paths[0])
        labels = sorted(train.table()["label"].unique())
        labels, rows = labels[:: max(len(labels) // most, 1)][:most], []
        for label in labels if unseen else []:
            rows += left_out(encoder(work / f"{name}-{label}", without(train, label), steps=steps), paths, [label])
        rows = rows or list(left_out(encoder(work / name, train, steps=steps), paths, labels))
        print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in np.mean(rows, 0)) + " |", flush=True)


@app.command
def hapt(data: Path, work: Path, *, train: bool = False) -> None:
    """False alarms and calibration on the test people, and the answers to a dead sensor and to noise."""
    source, test = data / "hapt" / "train", data / "hapt" / "test"
    if train:
        model = sparring.train(source, label_column="activity")
    else:
        pretrained = encoder(work / "hapt", source, label_column="activity")
        model = sparring.probe(pretrained, source, label_column="activity").classifier
    figures = sparring.evaluate(model, test, label_column="activity")
    print({name: figures[name] for name in ("accuracy", "interval", "false_alarms", "calibration_error")})
    windows = load(test, Reading(label_column="activity"), spec=model.spec).at_most(300).batch(slice(None))
    faults = {
        "constant": np.repeat(windows[..., :1], windows.shape[-1], -1),
        "one dead channel": windows * (np.arange(windows.shape[1]) != 3)[:, None],
        "noise": np.random.default_rng(0).normal(0, windows.std(), windows.shape),
    }
    for name, x in faults.items():
        table = sparring.predict(model, x.astype(np.float32), scale=("1",))
        print(f"{name}: {table['unknown'].mean():.0%} unknown, mean confidence {table['confidence'].mean():.2f}")


@app.command
def skab(data: Path, work: Path, *, steps: int | None = None) -> None:
    """An alarm for each run from its first 400 rows. Each later row takes that of the window centred nearest it."""
    runs = sorted(path for path in (data / "skab").glob("*/*.csv") if path.parent.name != "anomaly-free")
    normal, later, truths = work / "skab-normal", work / "skab-later", []
    for folder in (normal, later):
        folder.mkdir(parents=True, exist_ok=True)
    for index, run in enumerate(runs):
        table = pd.read_csv(run, sep=";")
        seconds = pd.to_datetime(table["datetime"]).to_numpy("datetime64[s]").astype(float)
        truths.append((seconds[NORMAL_ROWS:], table["anomaly"].to_numpy(bool)[NORMAL_ROWS:]))
        readings = table.drop(columns=["anomaly", "changepoint"])
        readings[:NORMAL_ROWS].to_csv(normal / f"{index}.csv", index=False)
        readings[NORMAL_ROWS:].to_csv(later / f"{index}.csv", index=False)
    alarms = []
    for index, (seconds, _) in enumerate(truths):
        model = encoder(work / f"skab-{index}-{steps}", normal / f"{index}.csv", steps=steps)
        alarm = sparring.probe(model, normal / f"{index}.csv", task="anomaly").classifier
        table = sparring.predict(alarm, later / f"{index}.csv")
        centres = (table["start"] + table["end"]).to_numpy() / 2
        alarms.append(table["unknown"].to_numpy()[np.abs(seconds[:, None] - centres).argmin(1)])
    for name, part in (("All runs", slice(None)), ("Even runs", slice(0, None, 2)), ("Odd runs", slice(1, None, 2))):
        said, truth = np.concatenate(alarms[part]), np.concatenate([own for _, own in truths[part]])
        f1 = 2 * (said & truth).sum() / (said.sum() + truth.sum())
        print(f"{name}: F1 {f1:.3f} at {100 * said[~truth].mean():.1f}% false alarms")


@app.command
def cmapss(data: Path, work: Path) -> None:
    """RMSE at each test engine's last cycle, beside a ridge on each channel's mean and slope."""
    source, test = data / "cmapss" / "train.csv", data / "cmapss" / "test.csv"
    pretrained = encoder(work / "cmapss", source, label_column="rul")
    train, held_out = (load(path, Reading(label_column="rul"), spec=pretrained.spec) for path in (source, test))
    last = held_out.table().groupby("group")["end"].idxmax().to_numpy()
    truth = held_out.table()["label"].to_numpy()[last]

    def trends(samples: Samples) -> np.ndarray:
        x = samples.batch(slice(None)).astype(float)
        return np.hstack([x.mean(2), x @ np.linspace(-1, 1, x.shape[2])])

    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 3))).fit(trends(train), train.table()["label"])
    said = ridge.predict(trends(held_out))[last].clip(0, train.table()["label"].max())
    print(f"Mean and slope: RMSE {np.sqrt(np.square(said - truth).mean()):.2f}")
    models = {
        "probe": sparring.probe(pretrained, source, label_column="rul").classifier,
        "train": sparring.train(source, label_column="rul"),
    }
    for name, model in models.items():
        table = sparring.predict(model, test, label_column="rul").iloc[last]
        rmse, held = (
            np.sqrt(np.square(table["value"] - truth).mean()),
            table["label"].between(table["low"], table["high"]),
        )
        print(f"{name}: RMSE {rmse:.2f}; the 90% intervals held {held.mean():.0%}")


@app.command
def speed(model: Path, data: Path, *, labels_per_class: int | None = None) -> None:
    """Core-seconds of `probe` on an empty cache, beside one pass of the encoder and one logistic regression."""
    opened = sparring.load(model)
    samples = load(data, spec=opened.spec)
    started = time.process_time()
    result = sparring.probe(opened, samples, labels_per_class=labels_per_class)
    ours, fitted = time.process_time() - started, len(result.classifier.seen.by_head)
    started = time.process_time()
    drawn = samples.at_most(fitted + result["samples_scored"])
    features, labels = outputs_of(opened.embed, drawn, CPU), drawn.table()["label"].to_numpy(str)
    forward, rows = time.process_time() - started, np.random.default_rng(0).permutation(len(labels))[:fitted]
    peer = LogisticRegression(C=min(1, 500 / fitted), max_iter=200)
    peer.fit(StandardScaler().fit_transform(features[rows]), labels[rows])
    floor = time.process_time() - started
    print(f"{fitted:,} labels: {ours:.1f} s against {floor:.1f} s ({forward:.1f} s forward): {ours / floor:.2f}x")


if __name__ == "__main__":
    logging.getLogger("sparring").setLevel(logging.ERROR)
    app(result_action="return_value")
    print(f"{time.process_time():.0f} core-seconds")
