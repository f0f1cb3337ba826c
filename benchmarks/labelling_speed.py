"""The time and memory of `suggest`, `search` and `audit` on embedded samples, and the page's delays. Linux only.

python -m benchmarks.labelling_speed WORK
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np

import sparring
from sparring.backbones.encoder import Projected
from sparring.model import Architecture
from sparring.resolver import new_encoder

CLASSES, WIDTH, PAGE_SAMPLES, TURNS = 8, 4096, 20_000, 120


def make(work: Path, count: int) -> tuple[Path, Path, np.ndarray]:
    """A cheap model with wide embeddings, noisy waves that it has embedded, and their classes."""
    model, data, draw = work / "model", work / f"{count}.npz", np.random.default_rng(0)
    classes = draw.integers(CLASSES, size=count)
    if not data.exists():
        waves = np.sin(np.arange(32) * (classes[:, None, None] + 2) / 9 + draw.uniform(0, 6, (count, 2, 1)))
        np.savez(data, x=np.float32(waves + draw.normal(0, 0.7, waves.shape)))
    if not model.exists():
        spec = sparring.pretrain(data, steps=0).spec
        inner, encoder = new_encoder("small", spec)
        description = {"family": "projected", "inner": inner, "width": WIDTH}
        sparring.Model(spec, Architecture(description), Projected(encoder, WIDTH)).save(model)
    timed("suggest", model, data, "--out", work / "out.csv")
    return model, data, classes


def timed(*words: object) -> str:
    started = time.monotonic()
    child = subprocess.Popen(
        [sys.executable, "-m", "sparring", *map(str, words), "--overwrite"], stdout=subprocess.PIPE
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert not status
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    return f"{wall:.1f} s, {cpu:.1f} core-seconds, {usage.ru_maxrss / 1e6:.2f} GB"


def page_delays(model: Path, data: Path, classes: np.ndarray, labels: Path) -> None:
    """A quick user labels over HTTP, while the classifier is refitted behind the page."""
    labels.unlink(missing_ok=True)
    delays = defaultdict(list)
    with sparring.label(
        model, data, labels, labels.with_suffix(""), wait=False, no_browser=True, overwrite=True
    ) as page:

        def ask(action: str, address: str, content: object = None) -> bytes:
            body, started = content and json.dumps(content).encode(), time.monotonic()
            with urlopen(Request(page.url + address, body, {"Content-Type": "application/json"})) as response:
                answer = response.read()
            delays[action].append(1000 * (time.monotonic() - started))
            time.sleep(0.03)
            return answer

        def changes(rows: list[int]) -> list[dict[str, object]]:
            return [{"row": row, "was": "", "label": str(classes[row])} for row in rows]

        for turn in range(1, TURNS + 1):
            row = json.loads(ask("state", "state"))["next"][0]["row"]
            ask("picture", f"large/{row}")
            if turn % 15 == 0:
                rows = [each["row"] for each in json.loads(ask("more like this", f"alike/{row}"))]
                ask("label 24", "labels", {"changes": changes(rows), "like": row})
            elif turn % 17 == 0:
                ask("skip", "skip", {"row": row, "skipped": True})
            else:
                ask("label", "labels", {"changes": changes([row])})
        page.session.think()
        estimate, unlabelled = page.session.accuracy, page.session.classes < 0
    for action, own in delays.items():
        print(f"{action}: median {np.median(own):.0f} ms, slowest {max(own):.0f} ms")
    truth = 100 * (sparring.predict(page.out, data)["class"] == classes)[unlabelled].mean()
    print(f"Estimated accuracy {estimate.low} to {estimate.high}; on the unlabelled samples, {truth:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--only", choices=["commands", "page"])
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    if given.only != "page":
        model, data, _ = make(given.work, given.samples)
        for verb, *flags in (("suggest", "--count", 100), ("search", "--like", 7), ("audit",)):
            print(f"{verb}: {timed(verb, model, data, *flags, '--out', given.work / 'out.csv')}", flush=True)
    if given.only != "commands":
        page_delays(*make(given.work, PAGE_SAMPLES), given.work / "labels.csv")


if __name__ == "__main__":
    main()
