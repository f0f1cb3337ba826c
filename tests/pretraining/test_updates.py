"""The fast step, the optimiser and the clock, each against its plain form."""

import copy
from dataclasses import replace

import pytest
import torch

from sparring.data import load
from sparring.devices import seeded
from sparring.pretraining.contrastive import VIEWMAKER
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import plan_pretraining
from sparring.training import run_clock as clocks
from sparring.training.batches import Batches
from sparring.training.loop import Trainer
from sparring.training.muon import orthogonalise

CPU = torch.device("cpu")


def planned(data, **options):
    samples = load(data)
    torch.manual_seed(0)
    model, recipe = plan_pretraining(samples, PretrainOptions(**options))
    for view in model.views:
        view.most = None  # or the first step would change the views
    return recipe.build_method(model, samples), Batches(samples, 8, seed=0)


@pytest.mark.parametrize("objective", ["simclr", "instdisc"])
@pytest.mark.parametrize("viewmaker", ["levels", "network"])
def test_one_pass_gives_the_gradients_of_the_two_losses_taken_separately(waves, objective, viewmaker):
    method, batches = planned(waves, objective=objective, viewmaker=viewmaker)
    separate = copy.deepcopy(method)
    trainer, descended = Trainer(method, batches, clocks.Clock(1), CPU), {}
    for optimiser in trainer.optimisers.values():
        (group,) = optimiser.param_groups
        sign = -1 if group.get("maximize") else 1
        optimiser.register_step_pre_hook(
            lambda *_, g=group, s=sign: descended.update({p: s * p.grad for p in g["params"]})
        )
    trainer.step()

    for part, sign in (("encoder", 1), ("head", 1), ("views", -1)):
        separate.requires_grad_(False)
        parameters = list(getattr(separate.model, part).requires_grad_().parameters())
        with seeded(CPU, 0, 1, 0):
            expected = torch.autograd.grad(sign * separate.loss(batches.at(0, CPU))[0], parameters)
        assert max(gradient.abs().max() for gradient in expected) > 1e-5
        torch.testing.assert_close([descended[p] for p in getattr(method.model, part).parameters()], list(expected))


def test_the_published_update_takes_a_second_pass_with_new_noise(waves):
    method, batches = planned(waves, update="alternating")
    method.optimisers()
    encoder, viewmaker = method.updates(batches.at(0, CPU))
    assert VIEWMAKER not in encoder.optimisers
    assert viewmaker.optimisers == (VIEWMAKER,)
    assert encoder.loss != viewmaker.loss


@pytest.mark.parametrize("viewmaker", ["levels", "network"])
def test_the_viewmaker_raises_the_loss(waves, viewmaker):
    method, batches = planned(waves, budget=1.0, viewmaker=viewmaker)
    method.optimisation = replace(method.optimisation, learning_rate=0)

    def loss_on_the_first_step():
        with seeded(CPU, 0, 1, 0):
            return method.loss(batches.at(0, CPU))[0].item()

    before = loss_on_the_first_step()
    Trainer(method, batches, clocks.Clock(1), CPU).step()
    assert loss_on_the_first_step() > before


def test_the_bank_moves_halfway_for_the_batch_alone(waves):
    method, batches = planned(waves, objective="instdisc")
    batch, before = batches.at(1, CPU), method.bank.clone()
    z = method.loss(batch)[1].detach()
    method.after_update(batch, z)
    before[batch.rows] = torch.nn.functional.normalize(0.5 * before[batch.rows] + 0.5 * z[:, 0])
    torch.testing.assert_close(method.bank, before)


@pytest.mark.parametrize("shape", [(7, 31), (31, 7), (1, 5), (16, 16)])
def test_orthogonalising_on_the_gram_matrix_is_plain_newton_schulz(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    x = matrix.double() / matrix.norm()
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
    torch.testing.assert_close(orthogonalise(matrix), x.float(), atol=2e-3, rtol=0)


def test_an_epoch_visits_each_sample_once(waves):
    batches = Batches(load(waves), 8, seed=0)
    first, second = (torch.cat([batches.at(step, CPU).rows for step in range(6 * e, 6 * e + 6)]) for e in (0, 1))
    assert sorted(first.tolist()) == sorted(second.tolist()) == list(range(48))
    assert first.tolist() != second.tolist()


@pytest.mark.parametrize("step_seconds", [0.1, 7.0])
def test_a_timed_schedule_ends_on_time_even_across_a_restart(monkeypatch, step_seconds):
    now = 20.0  # reading the data took this long
    monkeypatch.setattr(clocks.time, "monotonic", lambda: now)
    clock, fractions, paused = clocks.Clock(seconds=120, started=0), [], 0
    clock.begin()
    while clock.fraction < 1:
        now += step_seconds
        clock.tick()
        fractions.append(clock.fraction)
        if clock.step == 5:
            state, paused = clock.state_dict(), 1000
            now += paused
            clock = clocks.Clock(seconds=120, started=now)
            clock.load_state_dict(state)
            clock.begin()
    assert now - paused == pytest.approx(120, rel=0.04)
    assert fractions == pytest.approx([(i + 1) / len(fractions) for i in range(len(fractions))], abs=0.03)
