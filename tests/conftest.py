import inspect
import os
import signal
import traceback

import numpy as np
import pytest
import torch
from hypothesis import settings

import sparring
from sparring.training import loop, runs

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime themselves
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("SPARRING_CACHE", str(folder))
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def waves(rng):
    """Three-channel series whose class is their frequency."""
    y = np.arange(48) % 2
    phase = rng.uniform(0, 2 * np.pi, (48, 3, 1))
    x = np.sin(np.arange(40) * np.where(y, 0.3, 1.1)[:, None, None] + phase) + rng.normal(0, 0.1, (48, 3, 40))
    return {"x": x.astype(np.float32), "y": y}


@pytest.fixture
def stripes(rng):
    """Colour pictures whose class is the direction of their stripes."""
    y = np.arange(32) % 2
    bands = np.sin(np.arange(16) + rng.uniform(0, 2 * np.pi, (32, 1, 1, 1))) * np.ones((3, 16, 1))
    x = np.where(y[:, None, None, None], bands, bands.swapaxes(2, 3)) * 80 + rng.normal(128, 10, bands.shape)
    return {"x": x.clip(0, 255).astype(np.uint8), "y": y}


@pytest.fixture
def waves_file(waves, tmp_path):
    np.savez(tmp_path / "waves.npz", **waves)
    return tmp_path / "waves.npz"


@pytest.fixture(autouse=True)
def closing_report(request, monkeypatch):
    """Only a test that names this fixture waits for the report at the end of each run, and fails if that does."""
    write = runs.write_report

    def strict(*arguments):
        try:
            write(*arguments)
        except Exception:  # a run only warns of these
            pytest.fail(traceback.format_exc())

    wanted = "closing_report" in inspect.signature(request.function).parameters
    monkeypatch.setattr(runs, "write_report", strict if wanted else lambda *_: None)


@pytest.fixture
def stops_and_resumes(tmp_path):
    """Check that `start(out)`, stopped at a step and resumed, ends exactly as it does unbroken."""

    def check(start, step, **given):
        start(tmp_path / "whole")
        original = loop.Trainer.step

        def stopping(trainer):
            if trainer.clock.step == step and (tmp_path / "broken" / "config.json").exists():
                signal.raise_signal(signal.SIGINT)
            return original(trainer)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt, match="sparring resume"):
            patch.setattr(loop.Trainer, "step", stopping)
            start(tmp_path / "broken")
        assert sparring.resume(tmp_path / "broken", **given).info["finished"]
        whole, broken = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "broken"))
        assert whole == broken

    return check


@pytest.fixture(scope="session")
def reviews():
    """Sentences whose class is in their adjective."""
    draw = np.random.default_rng(0).choice
    adjectives = {"bad": ["awful", "dull", "cold", "rude"], "good": ["great", "lovely", "fresh", "kind"]}
    things, degrees = ["food", "film", "staff", "room"], ["", "very ", "really quite "]
    labels = ["bad", "good"] * 100
    texts = [f"the {draw(things)} was {draw(degrees)}{draw(adjectives[label])}" for label in labels]
    return {"x": texts, "y": labels}


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, reviews):
    """The `hf:` name of a small, untrained BERT classifier."""
    import transformers

    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "unseen", *sorted(set(" ".join(reviews["x"]).split()))]
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(
        vocab_size=len(words), id2label={0: "NO", 1: "YES"}, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return f"hf:{folder}"
