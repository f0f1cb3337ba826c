"""The fixed features and the embedding's last step, each against its plain form."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from sparring.backbones.catalogue import build_encoder
from sparring.backbones.fixed import Kernels, Shapelets, Spectrum
from sparring.backbones.landmarks import Landmarks
from sparring.backbones.quieting import Quieting
from sparring.data.spec import unmeasured
from sparring.modalities import modality_of


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def joined(kind, shape):
    description = {"family": "small", **modality_of(unmeasured(kind, shape)).joined_encoder()}
    encoder = build_encoder(description, shape)
    encoder.initialise(torch.randn(4, *shape))
    return encoder.eval()


@settings(max_examples=12)
@given(st.integers(1, 40), st.integers(2, 2500), st.integers(1, 300))
def test_a_series_encoder_takes_any_other_length(channels, length, other):
    encoder = joined("series", (channels, length))
    embedding = encoder.embed(torch.randn(2, channels, other))
    assert embedding.shape == (2, sum(encoder.parts.values())) == (2, encoder.embedding_width)
    assert embedding.isfinite().all()


@pytest.mark.parametrize(
    ("kind", "shape"),
    [*(("series", each) for each in [(24, 2000), (3, 2000), (1, 30)]), ("audio", (1, 32, 128))],
)
def test_a_model_of_signals_stays_small(kind, shape):
    encoder = joined(kind, shape)
    assert encoder.embedding_width <= 4096
    assert sum(tensor.nbytes for tensor in encoder.state_dict().values()) < 2.75e6  # the head takes up to 0.2e6


@pytest.mark.parametrize("length", [64, 128])
def test_the_spectrum_is_a_periodogram(length):
    x = torch.randn(3, 2, length) + 5
    window = np.sin(np.pi * np.arange(1, length + 1) / (length + 1))
    centred = signal.detrend(x.numpy(), type="constant")
    power = np.abs(np.fft.rfft(centred * window))[..., 1:] ** 2 / length
    np.testing.assert_allclose(Spectrum(2, length)(x), np.log1p(power / 1e-5).reshape(3, -1), atol=2e-2)


def test_a_long_series_shows_a_tone_in_each_spectrum_that_can_hold_it():
    tone = torch.sin(2 * torch.pi * torch.arange(512) / 16)[None, None]
    assert Spectrum(1, 512)(tone).view(3, 64).argmax(1).tolist() == [7, 15, 31]


def test_kernels_split_the_data_evenly_and_ignore_its_level():
    x, kernels = torch.randn(16, 2, 100), Kernels(2, 100, 120)
    kernels.initialise(x)
    shares = kernels(x).sigmoid().view(16, 3, -1).mean((0, 2))
    torch.testing.assert_close(shares, torch.tensor([5 / 6, 1 / 2, 1 / 6]), atol=0.06, rtol=0)
    torch.testing.assert_close(kernels(x + torch.tensor([[3.0], [-2.0]])), kernels(x), atol=1e-3, rtol=0)


def test_quieting_brings_the_strongest_differences_down_to_the_next_and_keeps_the_rest():
    axes = torch.linalg.qr(torch.randn(12, 12))[0]
    spreads = torch.tensor([9.0, 4.0, 2.0, *[1.0] * 9])
    quieting = Quieting([12], directions=2)
    quieting.fit_nuisances(spreads[:, None] * axes)
    torch.testing.assert_close(quieting(axes), torch.tensor([2 / 9, 2 / 4, *[1.0] * 10])[:, None] * axes)


def test_a_value_that_never_varied_is_not_magnified():
    features, quieting = torch.randn(50, 4) * torch.tensor([1.0, 1.0, 1.0, 0.0]), Quieting([4], directions=2)
    quieting.fit_scale(features)
    quieting.fit_nuisances(torch.zeros(50, 4))
    assert 1 < quieting(torch.ones(1, 4))[0, 3] < 10


def test_landmarks_are_standardised_and_tell_clusters_apart_better_than_their_input():
    clusters = torch.arange(300) % 3
    x = torch.randn(3, 200)[clusters] + 2 * torch.randn(300, 200)
    x, landmarks = x - x.mean(0), Landmarks(200, 64)
    landmarks.fit(x[:150])
    fitted = landmarks(x[:150])
    torch.testing.assert_close(fitted.mean(0), torch.zeros(64), atol=1e-4, rtol=0)
    torch.testing.assert_close(fitted.std(0, correction=0), torch.ones(64), atol=1e-4, rtol=0)

    def share_between_clusters(rows):
        return torch.stack([rows[clusters[150:] == each].mean(0) for each in range(3)]).var(0).sum() / rows.var(0).sum()

    assert share_between_clusters(landmarks(x[150:])) > 2 * share_between_clusters(x[150:])


def test_a_shapelet_gives_the_distance_to_the_nearest_patch_whatever_its_level_and_size():
    x, shapelets = 10 * torch.randn(3, 2, 20), Shapelets(2, 20, 5)
    shapelets.initialise(x[:1])
    patches = torch.nn.functional.pad(x, (5, 5), "replicate").unfold(2, 11, 1)
    patches = torch.nn.functional.normalize((patches - patches.mean(3, True)).transpose(1, 2).flatten(2), dim=2)
    plain = torch.cdist(patches, shapelets.scales[0].shapes[None]).amin(1)
    torch.testing.assert_close(shapelets(x), (plain**2 + 1e-3).sqrt(), atol=1e-3, rtol=0)
    torch.testing.assert_close(shapelets(3 * x + 7), shapelets(x), atol=1e-3, rtol=0)
    assert plain[0].max() < 1e-2 < plain[1:].min()
