import pytest
import torch

from sparring.backbones.catalogue import build_encoder
from sparring.backbones.resnet import ResNet
from sparring.backbones.stems import WhitenedPatches
from sparring.data.spec import unmeasured
from sparring.resolver import describe_encoder

INPUTS = [
    ("image", (1, 1, 1)),
    ("image", (1, 8, 8)),
    ("image", (13, 2, 50)),
    ("image", (3, 30, 45)),
    ("image", (3, 224, 224)),
    ("audio", (1, 32, 128)),
    ("series", (1, 2)),
    ("series", (6, 2000)),
    ("series", (2, 100_000)),
]


@pytest.mark.parametrize(("kind", "shape"), INPUTS)
def test_the_default_serves_any_shape_within_2048_values(kind, shape):
    encoder = build_encoder(describe_encoder("small", unmeasured(kind, shape)), shape)
    x = torch.randn(4, *shape)
    encoder.initialise(x)
    embeddings = encoder.eval().embed(x)
    assert embeddings.shape == (4, encoder.embedding_width)
    assert encoder.embedding_width <= 2048
    assert embeddings.std(0).max() > 0.1


@pytest.mark.parametrize("depth", [18, 50])
def test_resnets_compute_what_timms_do(depth):
    timm = pytest.importorskip("timm")
    theirs = timm.create_model(f"resnet{depth}", num_classes=0, zero_init_last=False).eval()
    ours = ResNet(3, depth, large_stem=True).eval()
    ours.load_state_dict(dict(zip(ours.state_dict(), theirs.state_dict().values(), strict=True)))
    x = torch.randn(2, 3, 40, 40)
    torch.testing.assert_close(ours(x), theirs(x), rtol=1e-3, atol=1e-2)


def test_the_small_stem_leaves_the_published_map():
    assert ResNet(3).feature_map(torch.zeros(2, 3, 32, 32)).shape == (2, 512, 4, 4)
    assert ResNet(6, dims=1).feature_map(torch.zeros(2, 6, 100)).shape == (2, 512, 1, 13)


def test_patches_are_whitened():
    torch.manual_seed(0)
    x = 10 * torch.nn.functional.avg_pool2d(torch.randn(512, 3, 18, 18), 3, stride=1)
    stem = WhitenedPatches(3, components=8, stride=2)
    stem.initialise(x)
    positive, negative = stem(x)[:, :, 1:-1, 1:-1].chunk(2, 1)
    responses = (positive - negative).movedim(1, -1).flatten(0, 2)
    torch.testing.assert_close(responses.T @ responses / len(responses), torch.eye(8), atol=0.03, rtol=0)
