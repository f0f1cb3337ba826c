"""The losses of distillation against plain formulas, and what each generator is pushed towards."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring.devices import seeded
from sparring.distillation import losses
from sparring.distillation.data_free import belief, inversion
from sparring.distillation.data_free.belief import Belief
from sparring.distillation.data_free.degan import DeGAN
from sparring.distillation.data_free.generators import Generator
from sparring.distillation.data_free.impressions import Impressions
from sparring.distillation.data_free.inputs import as_input
from sparring.distillation.data_free.inversion import Inversion
from sparring.distillation.losses import log_odds
from sparring.distillation.method import StudentSettings
from sparring.distillation.options import DistillOptions
from sparring.distillation.recipe import distillation
from sparring.distillation.teacher import Teacher
from sparring.losses.matching import divergence
from sparring.training.batches import Steps
from sparring.training.loop import Trainer
from sparring.training.optimisation import Optimisation
from sparring.training.run_clock import Clock

CPU = torch.device("cpu")


def built(kind, waves, boldness=1):
    teacher, student = (sparring.train(waves, steps=steps, seed=steps) for steps in (20, 0))
    for parameter in teacher.classifier.parameters():
        parameter.data *= boldness
    settings = StudentSettings(16, Optimisation("muon", 0.02), 1, inner=False)
    torch.manual_seed(0)
    return kind(student, Teacher(teacher, torch.zeros(2, 3, 40)), settings)


@given(st.integers(0, 99), st.sampled_from([1, 4, 20]))
def test_divergence_and_entropies(seed, temperature):
    s, t = 5 * torch.randn(2, 6, 4, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    p, q = (t / temperature).softmax(1), (s / temperature).softmax(1)
    torch.testing.assert_close(divergence(s, t, temperature), temperature**2 * (p * (p / q).log()).sum(1))
    expected = torch.special.entr(t.softmax(1)).sum(1).mean(), torch.special.entr(t.softmax(1).mean(0)).sum()
    torch.testing.assert_close(losses.entropies(t), expected)
    torch.testing.assert_close(log_odds(t), t.softmax(1).logit())


def test_log_odds_of_a_sure_teacher_are_finite():
    logits = torch.tensor([[200.0, -200.0]], requires_grad=True)
    assert log_odds(logits).tolist() == [[400, -400]]
    assert torch.autograd.grad(log_odds(logits)[0, 0], logits)[0].tolist() == [[1, -1]]


@pytest.mark.parametrize("shape", [(5, 3), (5, 3, 7), (4, 3, 5, 7)])
def test_statistics_gap_and_its_gradient(shape):
    x = (2 * torch.randn(shape) + 1).requires_grad_()
    mean, variance = torch.randn(3), torch.rand(3) + 0.5
    own_variance, own_mean = torch.var_mean(x, [0, *range(2, x.ndim)], correction=0)
    terms = (own_mean - mean) ** 2 / (variance + 1e-3) + ((own_variance + 1e-3) / (variance + 1e-3)).log() ** 2 / 2
    found, expected = losses.statistics_gap(x, mean, variance), terms.mean().sqrt()
    torch.testing.assert_close((found, torch.autograd.grad(found, x)), (expected, torch.autograd.grad(expected, x)))


def test_attention_ignores_width_and_scale():
    maps = torch.randn(3, 10, 4)
    assert (
        losses.attention_gap(maps, 5 * maps.repeat(1, 1, 2)) < 1e-12 < 1e-3 < losses.attention_gap(maps, maps.flip(1))
    )


def test_dirichlet_targets_follow_the_similarities_at_both_scales():
    torch.manual_seed(0)
    similarities = losses.class_similarities(torch.tensor([[1.0, 0], [1, 1], [-1, 0]]))
    torch.testing.assert_close(similarities[0], torch.tensor([1, (1 + 0.5**0.5) / 2, 0]))
    loose, pure = (
        losses.dirichlet_targets(similarities, torch.zeros(4000).long(), torch.full((4000,), s)) for s in (1, 0.1)
    )
    for targets in (loose, pure):
        torch.testing.assert_close(targets.mean(0), similarities[0] / similarities[0].sum(), atol=0.03, rtol=0)
    assert pure.amax(1).mean() > loose.amax(1).mean() + 0.1


def test_the_generators_adversarial_term_depends_on_the_student(waves, monkeypatch):
    monkeypatch.setattr(belief, "_DIVERSITY", 0)
    method = built(Belief, waves).eval()

    def loss_and_gradient():
        with seeded(CPU, 0):
            loss = method.generator_loss(method.generate())
        return loss.item(), torch.autograd.grad(loss, method.generator.exit[0].weight)[0]

    loss, gradient = loss_and_gradient()
    method.student.classifier.weight.data.neg_()
    assert torch.cosine_similarity(gradient.flatten(), loss_and_gradient()[1].flatten(), 0) < 0.9999
    method.student.load_state_dict(method.teacher.network.network.state_dict())
    # A perfect student leaves nothing to gain, which holds only if the gradient runs through both networks.
    assert loss < -0.01 and abs(loss_and_gradient()[0]) < 1e-5
    assert loss_and_gradient()[1].norm() < 1e-3 * gradient.norm()


@pytest.mark.parametrize("kind", [Belief, DeGAN])
def test_generators_prefer_batches_of_every_class(waves, kind):
    method, x = built(kind, waves).eval(), torch.from_numpy(waves["x"])
    assert method.generator_loss(x[:16]) < method.generator_loss(x[:32:2]) - 1


@pytest.mark.parametrize("shape", [(3, 28, 28), (1, 9, 70), (2, 40), (1, 3, 3)])
@pytest.mark.parametrize("blur", [0, 2])
def test_generated_and_proxy_samples_are_blurred_alike(shape, blur):
    generator, x = Generator(shape, blur), torch.randn(4, *shape)
    blurred = generator.enlarged(generator.shrunk(x))
    assert generator(4).shape == blurred.shape == x.shape
    assert torch.allclose(blurred, x, atol=1e-5) == (blur == 0)


def test_made_up_pictures_stay_in_range_and_keep_their_gradient(stripes):
    white = (9 * torch.randn(4, 3, 16, 16)).requires_grad_()
    x = as_input(sparring.train(stripes, steps=0), white)
    assert (x.min(), x.max()) == (0, 1) and (torch.autograd.grad(x.sum(), white)[0] > 0).all()


def test_impressions_move_to_their_targets_however_bold_the_teacher(waves):
    def gap(method):
        logits = method.teacher.network(method.inputs) / method.temperature
        return (
            torch.nn.functional.cross_entropy(logits, method.targets) - torch.special.entr(method.targets).sum(1).mean()
        )

    for boldness in (0.1, 30):
        method = built(Impressions, waves, boldness)
        trainer, gaps = Trainer(method, Steps(0, 1), Clock(1000), CPU), []
        for _ in range(12):
            trainer.step()
            gaps.append(gap(method))
        assert gaps[-1] < gaps[0] / 2


def test_the_pool_moves_to_its_classes_with_one_teacher_pass_a_step(waves):
    method, passes = built(Inversion, waves), []
    trainer = Trainer(method, Steps(0, 1), Clock(1000), CPU)
    method.teacher.network.register_forward_hook(lambda *_: passes.append(1))
    for _ in range(80):
        trainer.step()
    assert len(passes) == 80
    assert np.mean((method.teacher.network(method.pool[0]).argmax(1) == method.classes[0]).tolist()) > 0.85


def test_the_pool_moves_to_where_the_teacher_remembers_its_classes(waves, monkeypatch):
    def distance():
        method = built(Inversion, waves)
        trainer = Trainer(method, Steps(0, 1), Clock(1000), CPU)
        for _ in range(100):
            trainer.step()
        teacher = method.teacher.network.network
        return teacher.novelty.whole(teacher.encode(teacher.standardise(method.pool[0]))).mean()

    drawn = distance()
    monkeypatch.setattr(inversion, "_WEIGHT_OF_EMBEDDINGS", 0)
    assert drawn < 0.8 * distance()


def test_a_costly_teacher_gets_fewer_and_smaller_steps_unasked(stripes):
    student = sparring.train(stripes, steps=0)

    def planned(teacher_cost, **options):
        recipe = distillation("inversion", DistillOptions(**options), student, 1e6, teacher_cost)
        return recipe.settings.batch_size, recipe.batches(None, 0)[1]

    assert planned(1e7) == (48, 4000)
    assert planned(1e10) == (16, 200)
    assert planned(1e10, batch_size=80) == (80, 40)
