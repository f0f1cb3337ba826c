"""Writes the fixtures of a new format version, once: `python tests/formats/make.py FOLDER`.

Those of a released version are never written again.
"""

import contextlib
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import transformers

import sparring
from sparring.training.loop import Trainer

out, rng = Path(sys.argv[1]), np.random.default_rng(0)
out.mkdir(parents=True)
y = np.arange(16) % 2
series = np.sin(np.arange(16) * (0.4 + y[:, None, None]) + rng.uniform(0, 6, (16, 2, 1))).astype(np.float32)
np.savez(out / "series.npz", x=series, y=y)
np.savez(out / "images.npz", x=rng.integers(256, size=(16, 3, 8, 8), dtype=np.uint8), y=y)
(out / "clips").mkdir()
for index in range(4):
    soundfile.write(out / "clips" / f"{index}.wav", np.sin(np.arange(1600) * (0.2 + index / 3)) / 2, 8000)
texts = [f"the {thing} was {word}" for thing in ("food", "film", "room", "day", "staff") for word in "abcde"]
(out / "lines.txt").write_text("\n".join(texts), "utf-8")

step = Trainer.step


def stopping(trainer):
    if trainer.clock.step == 2:
        signal.raise_signal(signal.SIGINT)
    return step(trainer)


with patch.object(Trainer, "step", stopping), contextlib.suppress(KeyboardInterrupt):
    sparring.pretrain(series, out / "run", steps=6, encoder="resnet18-w2", learning_rate=1e-4)
(out / "run" / ".lock").unlink(missing_ok=True)

with tempfile.TemporaryDirectory() as bert:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(texts).split()))]
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(bert)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(words), **sizes)
    transformers.BertForSequenceClassification(config).save_pretrained(bert)
    student = sparring.distill(f"hf:{bert}", data=texts, student="bilstm-4-4", steps=3)
    public = sparring.load(f"hf:{bert}")

classifier, encoder = sparring.train({"x": series, "y": y}, steps=3), sparring.pretrain(series, steps=3)
small = sparring.pretrain(series, steps=3, encoder="resnet18-w2")
labels = {"tags": np.array(["a", "a;b"])[y], "number": series[:, 0, 0]}
MODELS = {
    "sensors": (sparring.distill(classifier, data=series, steps=3), "series.npz"),
    "probed": (sparring.probe(encoder, {"x": series, "y": y}).classifier, "series.npz"),
    "anomaly": (sparring.probe(small, series, task="anomaly").classifier, "series.npz"),
    **{
        task: (sparring.probe(small, {"x": series, "y": own}, task=task).classifier, "series.npz")
        for task, own in labels.items()
    },
    "pictures": (sparring.pretrain(out / "images.npz", steps=3), "images.npz"),
    "public": (public, "lines.txt"),
    "images": (sparring.distill(sparring.train(out / "images.npz", steps=3), steps=3), "images.npz"),
    "audio": (sparring.pretrain(out / "clips", steps=3), "clips"),
    "student": (student, "lines.txt"),
    "autoencoder": (sparring.text.autoencoder(texts, steps=3, width=4, vocabulary=20), "lines.txt"),
}
expected = {}
for name, (model, data) in MODELS.items():
    model.info = json.loads(json.dumps(model.info, default=str).replace(bert, "bert"))  # no path of this machine
    model.save(out / name)
    expected[name] = sparring.embed(model, out / data)[:4]
    if model.knows_usual:
        expected[f"{name} answers"] = (
            sparring.predict(model, out / data).select_dtypes(["float32", "float64"]).to_numpy(float)
        )
sparring.text.gan(texts, steps=1, length=8, width=4).save(out / "gan")
expected["run"] = sparring.embed(out / "run", series)[:4]
with tempfile.TemporaryDirectory() as copy:
    shutil.copytree(out / "run", copy, dirs_exist_ok=True)
    expected["resumed"] = sparring.embed(sparring.resume(copy, series), series)[:4]
np.savez(out / "expected.npz", **expected)
