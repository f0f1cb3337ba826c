import numpy as np
import torch

from sparring.data import load
from sparring.text.vocabulary import learned_spec
from sparring.training.batches import LengthSortedBatches

CPU = torch.device("cpu")


def test_texts_of_one_length_go_together_once_an_epoch_wherever_a_run_resumes(rng):
    texts = ["word " * length for length in rng.integers(1, 40, 280)]
    samples = load(texts, spec=learned_spec(texts, 20, 64))
    unbroken = LengthSortedBatches(samples, 8, seed=3)
    batches = [unbroken.at(step, CPU) for step in range(70)]
    for epoch in (batches[:35], batches[35:]):
        assert sorted(torch.cat([batch.rows for batch in epoch]).tolist()) == list(range(280))
    assert sum(batch.x.numel() for batch in batches[:35]) < 1.15 * samples.lengths(np.arange(280)).sum()
    widths = [batch.x.shape[1] for batch in batches[:16]]
    assert widths != sorted(widths)
    for step in (5, 33, 52):
        assert torch.equal(LengthSortedBatches(samples, 8, seed=3).at(step, CPU).rows, batches[step].rows)
