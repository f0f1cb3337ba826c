import numpy as np
import soundfile
import torch

from sparring import inference
from sparring.data import load


def test_batches_run_at_once_give_each_clip_the_mean_of_its_windows(tmp_path, rng, monkeypatch):
    for index, seconds in enumerate([0.2, 0.2, 1.5, 0.2, 0.7, 0.2, 0.2]):
        soundfile.write(tmp_path / f"{index}.wav", rng.uniform(-0.5, 0.5, int(8000 * seconds)), 8000)
    samples, cores = load(tmp_path), torch.get_num_threads()
    monkeypatch.setattr(inference, "batch_size_for", lambda samples: 2)
    torch.set_num_threads(3)
    try:
        found = inference.outputs_of(lambda x: x[:, 0, :, 9], samples, torch.device("cpu"), thread_safe=True)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(cores)
    windows = samples.batch(slice(None))[:, 0, :, 9]
    assert len(windows) > 7
    np.testing.assert_allclose(found, [windows[samples.items == item].mean(0) for item in range(7)], rtol=1e-5)
