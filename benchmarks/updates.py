"""Whether the one-pass update learns as well as the published back-and-forth one, at equal steps."""

import statistics
from pathlib import Path

import cyclopts

import sparring
from benchmarks.datasets import labels_of, parts
from benchmarks.scoring import score
from sparring.cli.process import keep_freed_memory
from sparring.data import load


def main(data: Path, work: Path, *, steps: int = 200, seeds: int = 3) -> None:
    """Print accuracy from ten labels a class on HAPT's validation people, with the convolutional viewmaker."""
    train, held_out = parts(data, "hapt-windows", "validation", work)
    labels, truth = (labels_of("hapt", load(each))["hapt"] for each in (train, held_out))
    arms = {
        "one-pass": {"steps": steps},
        "alternating": {"steps": steps, "update": "alternating"},
        "untrained": {"steps": 0},
    }
    for name, options in arms.items():
        found = []
        for seed in range(seeds):
            model = sparring.pretrain(train, viewmaker="network", seed=seed, **options)
            known, unseen = sparring.embed(model, train), sparring.embed(model, held_out)
            found.append(score(known.__getitem__, labels, unseen, truth, full=False)["few"])
        print(f"{name}: {statistics.mean(found):.1f} ({', '.join(f'{each:.1f}' for each in found)})", flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
