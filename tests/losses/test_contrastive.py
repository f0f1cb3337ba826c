import math
from itertools import permutations, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from sparring.losses.contrastive import confusion_rate, instance_discrimination, nt_xent, published_simclr


def unit(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return F.normalize(torch.randn(shape, generator=generator, dtype=torch.float64), dim=-1).requires_grad_()


def assert_same_with_gradients(fast, plain, z):
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(torch.autograd.grad(fast, z), torch.autograd.grad(plain, z))


@given(samples=st.integers(2, 4), views=st.integers(2, 4), temperature=st.floats(0.05, 1))
def test_nt_xent_is_the_plain_formula(samples, views, temperature):
    z, terms = unit(samples, views, 5), []
    for i, (a, b) in product(range(samples), permutations(range(views), 2)):
        others = [z[k, c] for k, c in product(range(samples), range(views)) if (k, c) != (i, a)]
        total = sum((z[i, a] @ other / temperature).exp() for other in others)
        terms.append(-((z[i, a] @ z[i, b] / temperature).exp() / total).log())
    assert_same_with_gradients(nt_xent(z, temperature), torch.stack(terms).mean(), z)


def test_the_published_loss_keeps_the_anchor_in_the_sum():
    z = unit(5, 2, 4)
    terms = [sum((a @ u / 0.07).exp() for u in z.flatten(0, 1)).log() - a @ b / 0.07 for a, b in z]
    assert_same_with_gradients(published_simclr(z, 0.07), torch.stack(terms).mean() - math.log(10), z)


@pytest.mark.parametrize("bank_rows", [20, 2000])  # scored by one product, and by gathering
def test_instance_discrimination_is_the_plain_formula(bank_rows):
    z, bank = unit(3, 4), unit(bank_rows, 4, seed=1).detach()
    rows, negatives = torch.tensor([4, 0, 9]), torch.randint(bank_rows, (3, 7))
    terms = [
        sum((z[i] @ bank[k] / 0.1).exp() for k in negatives[i]).log() - z[i] @ bank[rows[i]] / 0.1 for i in range(3)
    ]
    plain = torch.stack(terms).mean() - math.log(7)
    assert_same_with_gradients(instance_discrimination(z, bank, rows, negatives, 0.1), plain, z)


def test_confusion_is_zero_when_perfect_and_half_when_collapsed_or_random():
    z = unit(200, 8)
    assert confusion_rate(z, z) == 0
    assert confusion_rate(torch.ones(9, 1), torch.ones(9, 1)) == 0.5
    assert confusion_rate(z, unit(200, 8, seed=1)).item() == pytest.approx(0.5, abs=0.05)


def test_confusion_does_not_depend_on_the_batch_size():
    first = unit(2048, 8)
    second = F.normalize(first + unit(2048, 8, seed=1))
    small = torch.stack([confusion_rate(a, b) for a, b in zip(first.split(8), second.split(8), strict=True)]).mean()
    assert small.item() == pytest.approx(confusion_rate(first, second).item(), rel=0.2)
