"""What a model keeps of the data that it was fitted on. None of it is a sample."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn


class Fitted(nn.Module):
    """Its buffers are `None` until they are fitted, and a model file decides which it has and their shapes."""

    stored: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        super().__init__()
        for name in self.stored:
            self.register_buffer(name, None)

    def keep(self, **arrays: Any) -> None:
        for name, values in arrays.items():
            setattr(self, name, torch.tensor(np.asarray(values), dtype=torch.float32).contiguous())

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for name in self.stored:
            setattr(self, name, torch.empty_like(state[prefix + name]) if prefix + name in state else None)
        super()._load_from_state_dict(state, prefix, *rest)


class Seen(Fitted):
    """Eight-byte digests of the samples that a model was fitted on, so that none is ever called held out."""

    stored = ("by_encoder", "by_head")
    by_encoder: Tensor | None
    by_head: Tensor | None

    def add(self, digests: np.ndarray, by_encoder: bool = False) -> None:
        name = "by_encoder" if by_encoder else "by_head"
        if len(digests):
            setattr(self, name, torch.from_numpy(np.union1d(self._digests(name), digests)))

    def inherit(self, other: Seen, whole: bool = False) -> None:
        """Take over what shaped `other`'s encoder. A student learns from the `whole` of it."""
        for name in self.stored if whole else ("by_encoder",):
            self.add(other._digests(name), by_encoder=True)

    def has(self, digests: np.ndarray, by_encoder: bool = False) -> np.ndarray:
        names = ("by_encoder",) if by_encoder else self.stored
        return np.isin(digests, np.concatenate([self._digests(name) for name in names]))

    @property
    def empty(self) -> bool:
        return self.by_encoder is None and self.by_head is None

    def _digests(self, name: str) -> np.ndarray:
        kept = getattr(self, name)
        return np.empty(0, np.int64) if kept is None else kept.cpu().numpy()
