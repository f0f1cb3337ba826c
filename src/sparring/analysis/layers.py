"""Choosing and finding the layers of any module by name."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from torch import Tensor, nn

from sparring.backbones.taps import hooked
from sparring.errors import SparringError

_USUAL_COUNT = 6


def named_layers(network: nn.Module, names: Sequence[str]) -> dict[str, nn.Module]:
    known = dict(network.named_modules(remove_duplicate=False))
    for name in names:
        if name not in known:
            near = get_close_matches(name, known, 6, 0.3) or list(known)[1:7]
            raise SparringError(f"There is no layer called '{name}'. Some that exist: {', '.join(near)}.")
    return {name: known[name] for name in names}


def spread_layers(network: nn.Module, run: Callable[[Tensor], object], example: Tensor) -> list[str]:
    """Six layers from first to last, found by opening the largest of those that give a row for each sample."""
    modules, finished = dict(network.named_modules()), []

    def note(name: str, _: object, output: Any) -> None:
        rows = output[0] if isinstance(output, tuple | list) else output
        if not isinstance(rows, Tensor) or rows.shape[:1] == example.shape[:1]:
            finished.append(name)

    with hooked(modules, note):
        run(example)

    def inside(outer: str) -> list[str]:
        below = [
            name for name in dict.fromkeys(finished) if name != outer and (not outer or name.startswith(outer + "."))
        ]
        outermost = [name for name in below if not any(name.startswith(other + ".") for other in below)]
        return [name for name in outermost if size(name)] or outermost

    def size(name: str) -> int:
        return sum(tensor.numel() for tensor in modules[name].state_dict().values())

    chosen = inside("") or [""]
    while len(chosen) < _USUAL_COUNT and (openable := [name for name in chosen if len(inside(name)) > 1]):
        place = chosen.index(max(openable, key=lambda name: (len(list(modules[name].modules())), size(name))))
        chosen[place : place + 1] = inside(chosen[place])
    return [chosen[index] for index in np.unique(np.linspace(0, len(chosen) - 1, _USUAL_COUNT).round().astype(int))]
