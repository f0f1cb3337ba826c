"""Loading pretrained networks from timm and Hugging Face."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.hub_text import HubText
from sparring.backbones.standardise import Standardise
from sparring.errors import SparringError
from sparring.extras import need
from sparring.progress import in_terminal

_TASKS = ("ImageClassification", "SequenceClassification")


class HubImages(nn.Module):
    """Takes pictures in [0, 1] of any size. Gives logits if it has `classes`, and else features."""

    def __init__(
        self, network: nn.Module, size: Sequence[int], mean: Sequence[float], std: Sequence[float], classes: list[Any]
    ) -> None:
        super().__init__()
        self.network, self.size, self.classes = network, tuple(size), classes
        self.standardise = Standardise(mean, std)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.size:
            x = F.interpolate(x, self.size, mode="bilinear", antialias=x.shape[2] > self.size[0])
        output = self.network(self.standardise(x))  # grey broadcasts to colour
        if isinstance(output, Tensor):
            return output
        pooled = output.get("logits", output.get("pooler_output"))
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Hub libraries raise errors of many kinds for a wrong name, no network or missing weights."""
    try:
        yield
    except SparringError:
        raise
    except Exception as error:
        raise SparringError(f"{name} did not load: {str(error).strip().splitlines()[0][:300]}") from error


def distinct_names(names: Sequence[str]) -> list[Any]:
    """Class names, numbered where one occurs twice. Placeholders such as LABEL_0 become plain indices."""
    if list(names) == [f"LABEL_{index}" for index in range(len(names))]:
        return list(range(len(names)))
    return [name if names.count(name) == 1 else f"{name} ({index})" for index, name in enumerate(names)]


def timm_network(name: str, **arguments: Any) -> Any:
    with loading(f"timm:{name}"):
        return need("timm", "timm").create_model(name, **arguments)


def timm_images(name: str) -> HubImages:
    timm, network = need("timm", "timm"), timm_network(name, pretrained=True)
    config = network.pretrained_cfg
    classes = list(range(network.num_classes))
    if subset := timm.data.infer_imagenet_subset(network):
        classes = distinct_names(list(map(timm.data.ImageNetInfo(subset).index_to_description, classes)))
    return HubImages(network, config["input_size"][1:], config["mean"], config["std"], classes)


@contextmanager
def _bars_only_in_a_terminal(transformers: Any) -> Iterator[None]:
    switch = transformers.utils.logging
    hidden = switch.is_progress_bar_enabled() and not in_terminal()
    try:
        if hidden:
            switch.disable_progress_bar()
        yield
    finally:
        if hidden:
            switch.enable_progress_bar()


def hugging_face(name: str) -> HubImages | HubText:
    transformers = need("transformers", "text")
    with loading(f"hf:{name}"), _bars_only_in_a_terminal(transformers):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tasks = [task for task in _TASKS if any(task in each for each in config.architectures or ())]
        family = getattr(transformers, f"AutoModelFor{tasks[0]}" if tasks else "AutoModel")
        network, loaded = family.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
        if any(key.startswith("pooler.") for key in loaded["missing_keys"]):
            network.pooler = None  # it would be random
        network = network.float()
        classes = distinct_names([config.id2label[index] for index in range(config.num_labels)]) if tasks else []
        if network.main_input_name == "input_ids" and not config.is_encoder_decoder:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            if tokenizer.pad_token_id is not None:
                return HubText(network, tokenizer, classes)
        if network.main_input_name != "pixel_values":
            raise SparringError(f"hf:{name} is neither an image network nor a text encoder such as BERT.")
        front = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
        size = front.get("crop_size") or front["size"]
        side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
        return HubImages(network, (side, side), front["image_mean"], front["image_std"], classes)
