"""Each way of training runs on a device other than the CPU, and what it makes gives the same answers on both."""

import numpy as np
import pytest
import torch

import sparring
from sparring import text


def assert_same_on_both(model, data, device):
    there, here = (sparring.embed(model, data, device=each) for each in (device, "cpu"))
    assert np.linalg.norm(there - here) < 0.01 * np.linalg.norm(here - here.mean(0))
    assert {tensor.device for tensor in model.state_dict().values()} == {torch.device("cpu")}


def test_the_device_is_apart_from_the_cpu(device):
    there = torch.ones(2).to(device)
    assert (there.cpu() + torch.ones(2)).numpy().tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="two devices"):
        there.exp() + torch.ones(2)
    with pytest.raises((RuntimeError, TypeError), match="device"):
        there.numpy()


@pytest.mark.parametrize("kind", ["waves", "stripes"])
@pytest.mark.parametrize(
    "options",
    [{}, {"views": "expert", "objective": "instdisc"}, {"preset": "paper", "encoder": "resnet18-w4", "blocks": 1}],
    ids=["default", "expert", "paper"],
)
def test_pretraining_and_probing(request, kind, options, device):
    data = request.getfixturevalue(kind)
    model = sparring.pretrain(data, steps=2, batch_size=8, device=device, **options)
    assert_same_on_both(model, data, device)
    protocol = {"protocol": "paper", "epochs": 1} if "preset" in options else {}
    classifier = sparring.probe(model, data, data, device=device, **protocol).classifier
    there, here = (sparring.predict(classifier, data, device=each) for each in (device, "cpu"))
    np.testing.assert_allclose(there[["confidence", "novelty"]], here[["confidence", "novelty"]], rtol=0.05, atol=0.02)


@pytest.mark.parametrize("method", ["inversion", "impressions", "belief", "degan", "transfer"])
def test_training_and_distilling(waves, method, device):
    teacher = sparring.train(waves, steps=3, device=device)
    inputs = {"degan": {"proxy": waves, "method": method}, "transfer": {"data": waves}}.get(method, {"method": method})
    assert_same_on_both(sparring.distill(teacher, steps=2, batch_size=8, device=device, **inputs), waves, device)


def test_a_text_student(tiny_bert, reviews, device):
    student = sparring.distill(tiny_bert, data=reviews["x"], steps=2, student="bilstm-16-16", device=device)
    assert_same_on_both(student, reviews["x"], device)


def test_the_generators_and_games(stripes, reviews, device):
    lines = reviews["x"]
    coder = text.autoencoder(lines, steps=2, width=8, device=device)
    assert len(text.reconstruct(coder, lines[:3], device=device)) == 3
    assert text.gan(lines, steps=2, length=16, width=4, device=device).info["finished"]
    assert text.lewis(steps=20, teacher_steps=4, imitation_steps=2, device=device).info["finished"]
    assert text.translation(lines, lines, lines, steps=2, width=8, device=device).info["finished"]
    assert sparring.dagan(stripes, steps=2, width=2, batch_size=4, device=device).info["finished"]
