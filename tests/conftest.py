import numpy as np
import pytest
from hypothesis import settings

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
