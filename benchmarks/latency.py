"""One window through `Predictor` on one core, beside MiniRocket's transform and ridge classifier.

python -m benchmarks.latency DATA MODEL.onnx [MODEL.onnx ...]    (needs aeon, and no PyTorch)
"""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sparring.runtime import Predictor

LABELS_A_CLASS, ROUNDS, CALLS = 10, 10, 10


def microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a busy moment slows all alike."""
    rounds = [
        [np.median(timeit.repeat(call, timer=time.thread_time, number=CALLS, repeat=3)) for call in calls.values()]
        for _ in range(ROUNDS)
    ]
    return dict(zip(calls, 1e6 / CALLS * np.median(rounds, axis=0), strict=True))


def main(data: Path, models: list[Path]) -> None:
    train = np.load(data / "hapt-windows" / "train.npz")
    x, y = train["x"], train["y"]
    rows = np.concatenate([np.flatnonzero(y == label)[:: len(y) // 100][:LABELS_A_CLASS] for label in np.unique(y)])
    head = StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10))
    rocket = make_pipeline(MiniRocket(random_state=0), *head).fit(x[rows], y[rows])
    transform, scaler, ridge = (step for _, step in rocket.steps)
    weights = (ridge.coef_ / scaler.scale_).astype(np.float32)
    # Without scikit-learn's checks of each input, MiniRocket is at its best.
    calls = {
        "MiniRocket": lambda: (weights @ transform.transform(x[:1])[0] + ridge.intercept_).argmax(),
        "MiniRocket in a pipeline": partial(rocket.predict, x[:1]),
    }
    times = microseconds(calls | {str(model): partial(Predictor(model, threads=1), x[0]) for model in models})
    for name, each in times.items():
        print(f"{name}: {each:.0f} µs, {times['MiniRocket'] / each:.1f} times as fast as MiniRocket")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    main(**vars(parser.parse_args()))
