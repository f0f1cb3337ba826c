"""Each method's last loss after a few seeded steps. A refactor that changes no behaviour prints the same lines.

python -m benchmarks.seeded_losses > before.txt
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers

import sparring

STEPS = 4


def tiny_bert(folder: Path, texts: list[str]) -> str:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(texts).split()))]
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=0.3, **sizes)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return f"hf:{folder}"


def tiny_whisper(folder: Path) -> str:
    sizes = {f"{side}_{part}": 2 for side in ("encoder", "decoder") for part in ("layers", "attention_heads")}
    tokens = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "decoder_start")}
    torch.manual_seed(0)
    config = transformers.WhisperConfig(vocab_size=8, d_model=16, max_source_positions=50, **sizes, **tokens)
    transformers.WhisperModel(config).save_pretrained(folder)
    transformers.WhisperFeatureExtractor(chunk_length=1).save_pretrained(folder)
    return f"hf:{folder}"


def models(folder: Path) -> Iterator[tuple[str, Any]]:
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    series = np.sin(np.arange(32) * (0.4 + y[:, None, None]) + rng.uniform(0, 6, (24, 2, 1))).astype(np.float32)
    images = rng.integers(256, size=(24, 3, 16, 16), dtype=np.uint8)
    (clips := folder / "clips").mkdir()
    for index in range(8):
        soundfile.write(clips / f"{index}.wav", np.sin(np.arange(4000) * (0.2 + index / 5)) / 2, 8000)
    texts = [f"the {thing} was {word}" for thing in ("food", "film", "room", "day", "staff") for word in "abcdefgh"]

    for kind, data in {"series": series, "images": images, "audio": clips}.items():
        for views in ("auto", "learned", "expert", "noise"):
            yield f"pretrain {kind} {views}", sparring.pretrain(data, steps=STEPS, views=views)
        for views in ("learned", "expert"):
            paper = {"preset": "paper", "encoder": "resnet18-w4", "views": views}
            yield f"paper {kind} {views}", sparring.pretrain(data, steps=2, batch_size=4, **paper)
    yield "instdisc", sparring.pretrain(series, steps=STEPS, objective="instdisc")
    for kind, x in {"series": series, "images": images}.items():
        teacher = sparring.train({"x": x, "y": y}, steps=STEPS, augment=("mixup", "cutout"))
        yield f"train {kind}", teacher
        yield f"transfer {kind}", sparring.distill(teacher, data=x, steps=STEPS)
        yield f"features {kind}", sparring.distill(teacher, data=x, steps=STEPS, loss="features")
        yield f"labelled {kind}", sparring.distill(teacher, data=x, labelled={"x": x, "y": y}, steps=STEPS)
        yield f"degan {kind}", sparring.distill(teacher, proxy=x, steps=STEPS, batch_size=8)
        for method in ("inversion", "impressions", "belief", "uniform", "gaussian"):
            yield f"{method} {kind}", sparring.distill(teacher, method=method, steps=STEPS, batch_size=8)
    bert, whisper = tiny_bert(folder / "bert", texts), tiny_whisper(folder / "whisper")
    yield "adapt audio", sparring.pretrain(clips, init=whisper, steps=STEPS)
    yield "audio student", sparring.distill(whisper, data=clips, steps=STEPS)
    yield "text student", sparring.distill(bert, data=texts, student="bilstm-4-4", steps=9)
    yield "adapted text student", sparring.distill(sparring.pretrain(texts, init=bert), data=texts, steps=STEPS)
    yield "autoencoder", sparring.text.autoencoder(texts, steps=STEPS, width=8, vocabulary=20)
    yield "text gan", sparring.text.gan(texts, steps=STEPS, length=8, width=4)
    yield "lewis", sparring.text.lewis(steps=STEPS)
    yield "translation", sparring.text.translation(texts, texts, texts, steps=STEPS, width=8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in models(Path(scratch)):
            weights = sum(float(parameter.detach().double().abs().sum()) for parameter in model.parameters())
            print(f"{name:<28}loss {model.info.get('metrics', {}).get('loss')!r:<24}weights {weights!r}")
