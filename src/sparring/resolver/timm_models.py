"""`timm:NAME`: a timm network with its published weights and preprocessing."""

from typing import Any

import torch

from sparring.backbones.public.images import timm_network
from sparring.data import InputSpec
from sparring.extras import need
from sparring.model import Model
from sparring.resolver.classifiers import distinct_names, public_model, split_off_classifier


def open_timm(name: str, side: int | None = None) -> Model:
    """Pictures are read at `side`, if it is given. A network of one fixed size enlarges or shrinks them again."""
    network = timm_network(name, pretrained=True).eval()
    config, classes = network.pretrained_cfg, _classes(network)
    channels, *own_size = config["input_size"]
    size = [side, side] if side else own_size
    example = torch.rand(1, channels, *own_size, generator=torch.Generator().manual_seed(0))
    classifier, last = split_off_classifier(network, lambda: network(example)) if classes else (None, None)
    description = {
        "family": "timm",
        "name": _architecture(name, config),
        "arguments": {**_arguments(name), "in_chans": channels, "num_classes": network.num_classes},
        "classifier": classifier,
        "settings": {"size": own_size if config.get("fixed_input_size") else size, "layers": _stages(network, example)},
    }
    mean, std = (tuple(map(float, (list(config[key]) * channels)[:channels])) for key in ("mean", "std"))
    crop = None if config.get("crop_mode") == "squash" else float(config["crop_pct"])
    spec = InputSpec("image", (channels, *size), mean, std, resample=config["interpolation"], crop=crop)
    return public_model(spec, description, network, classes, last, "number" if len(classes) == 1 else "classes")


def _architecture(name: str, config: dict[str, Any]) -> str:
    """The name by which timm builds the network with no files."""
    return config["architecture"] if ":" in name else name


def _arguments(name: str) -> dict[str, Any]:
    """What a hub repository or a folder changes of its architecture."""
    source, place = need("timm", "timm").models.parse_model_name(name)
    hub = need("timm.models._hub", "timm")
    readers = {"hf-hub": hub.load_model_config_from_hf, "local-dir": hub.load_model_config_from_path}
    return dict(readers[source](place)[2]) if source else {}


def _classes(network: Any) -> list[Any]:
    data, indices = need("timm.data", "timm"), list(range(network.num_classes))
    if names := network.pretrained_cfg.get("label_names"):
        by_index = dict(enumerate(names)) if isinstance(names, list | tuple) else {int(k): v for k, v in names.items()}
        return distinct_names([str(by_index.get(index, index)) for index in indices])
    if subset := data.infer_imagenet_subset(network):
        return distinct_names(list(map(data.ImageNetInfo(subset).index_to_description, indices)))
    return indices


@torch.no_grad()
def _stages(network: Any, example: torch.Tensor) -> list[int]:
    """Those whose means join the embedding; none, if the network cannot give them on the way to its output."""
    try:
        last, stages = network.forward_intermediates(example)
        whole = torch.allclose(network.forward_head(last), network(example), atol=1e-4)
    except AttributeError, RuntimeError, TypeError:
        return []
    return pooled_layers([stage.shape for stage in stages]) if whole else []


def pooled_layers(shapes: list[torch.Size]) -> list[int]:
    """Every stage of a network that shrinks its maps, and the last layer of one that does not."""
    return [index for index, shape in enumerate(shapes) if shape not in shapes[index + 1 :]]
