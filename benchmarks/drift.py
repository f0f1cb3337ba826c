"""Seeded iterated learning beside its other arms, on the Lewis game and on Multi30k."""

import statistics
from pathlib import Path

import cyclopts

from benchmarks.runs import finished_run, kept
from sparring import text
from sparring.cli.process import keep_freed_memory
from sparring.text.games.lewis import PRETRAINING_STEPS

ARMS = ("gumbel", "s2p", "sil", "ssil")

app = cyclopts.App()


@app.command
def lewis(work: Path, *, steps: int = 12_000, seeds: int = 3) -> None:
    """Print held-out task and language scores. The arms of a seed share their objects and their pretraining."""
    for name, played in (("pretrained", 0), *((arm, steps) for arm in ARMS)):
        options = {"arm": name if played else "gumbel", "steps": PRETRAINING_STEPS + played}
        runs = [
            kept(
                work / f"lewis {name} {played} {seed}.json",
                lambda seed=seed, options=options: text.lewis(seed=seed, **options).info,
            )
            for seed in range(seeds)
        ]
        for score in ("held-out task", "held-out language"):
            found = [round(run["scores"]["agents"][score], 1) for run in runs]
            print(f"{name}, {score}: {statistics.mean(found):.1f} {found}", flush=True)


@app.command
def translation(data: Path, work: Path, *chosen: str, pretraining_steps: int = 400, steps: int = 900) -> None:
    """Print the BLEU of German (the task) and of English (the language), from French, after each arm."""
    files = [data / "text" / "multi30k" / f"train.{language}" for language in ("fr", "en", "de")]
    work /= f"translation after {pretraining_steps} steps"
    taught = work / "pretrained"
    arms = {"pretrained": {"steps": pretraining_steps, "pretraining": 1}}
    for name, options in (arms | {arm: {"arm": arm, "init": taught, "steps": steps} for arm in chosen or ARMS}).items():
        run = taught if name == "pretrained" else work / f"{name} {steps} steps"
        agents = finished_run(
            lambda files, run, **given: text.translation(*files, run, no_report=True, **given), files, run, **options
        )
        print(name, agents.info["scores"]["agents"], flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    app()
