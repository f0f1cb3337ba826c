"""Tiny networks, saved as the hubs hold theirs."""

import json

import numpy as np
import pytest
import soundfile
import torch
from PIL import Image

SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 8}


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    def publish(make, *preprocessing):
        folder = tmp_path_factory.mktemp("public")
        torch.manual_seed(0)
        for part in (make(), *preprocessing):
            part.save_pretrained(folder)
        return f"hf:{folder}"

    return publish


@pytest.fixture(scope="session")
def vit(published):
    import transformers

    names = {0: "across", 1: "down"}
    config = transformers.ViTConfig(image_size=16, patch_size=4, id2label=names, initializer_range=0.3, **SIZES)
    processor = transformers.ViTImageProcessor(size={"height": 16, "width": 16})
    return published(lambda: transformers.ViTForImageClassification(config), processor)


@pytest.fixture(scope="session")
def whisper(published):
    import transformers

    sizes = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    tokens = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "decoder_start")}
    config = transformers.WhisperConfig(
        init_std=0.2, vocab_size=8, d_model=16, max_source_positions=50, **sizes, **tokens
    )
    return published(lambda: transformers.WhisperModel(config), transformers.WhisperFeatureExtractor(chunk_length=1))


@pytest.fixture(scope="session")
def wav2vec(published):
    import transformers

    convolutions = {"conv_dim": (8, 8), "conv_stride": (10, 16), "conv_kernel": (20, 16)}
    config = transformers.Wav2Vec2Config(
        num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2, **convolutions, **SIZES
    )
    return published(lambda: transformers.Wav2Vec2Model(config), transformers.Wav2Vec2FeatureExtractor())


@pytest.fixture(scope="session")
def tiny_timm(tmp_path_factory):
    import safetensors.torch
    import timm

    folder = tmp_path_factory.mktemp("timm")
    torch.manual_seed(0)
    network = timm.create_model("test_resnet", num_classes=2, zero_init_last=False)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    front = {
        "input_size": [3, 40, 40],
        "interpolation": "bicubic",
        "crop_pct": 0.8,
        "mean": [0.2] * 3,
        "std": [0.4] * 3,
    }
    config = {
        "architecture": "test_resnet",
        "num_classes": 2,
        "label_names": ["wood", "water"],
        "pretrained_cfg": front,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return f"timm:local-dir:{folder}"


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Smooth pictures of several sizes, whose class is their hue."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for index in range(24):
        name, tint = (("red", (80, 0, 0)), ("blue", (0, 0, 80)))[index % 2]
        (folder / name).mkdir(exist_ok=True)
        small = Image.fromarray((rng.uniform(0, 150, (3, 4, 3)) + tint).astype(np.uint8))
        small.resize((100 + index % 3 * 10, 80), Image.Resampling.BICUBIC).save(folder / name / f"{index:02}.png")
    return folder


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """Clips of several lengths, whose class is their pitch."""
    folder, rng = tmp_path_factory.mktemp("tones"), np.random.default_rng(0)
    for index in range(24):
        name, pitch = (("low", 300), ("high", 2500))[index % 2]
        (folder / name).mkdir(exist_ok=True)
        time = np.arange(3200 + 1600 * (index % 3)) / 16_000
        wave = 0.3 * np.sin(2 * np.pi * pitch * rng.uniform(0.9, 1.1) * time) + rng.normal(0, 0.01, len(time))
        soundfile.write(folder / name / f"{index:02}.wav", wave, 16_000, "FLOAT")
    return folder
