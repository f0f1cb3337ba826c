"""How strange a sample is: by its embedding, and by the plain measures of its parts."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sparring.runtime.decoding import FALSE_ALARM_RATES, USUAL_FALSE_ALARMS
from sparring.tasks.fitted import Fitted
from sparring.tasks.linear import LinearProblem, principal_axes
from sparring.tasks.thresholds import share_to_aim_for, threshold

# The directions that are kept, of the spread within kinds and of that between them.
_AXES = 32
# Added to the variance along every direction, as a share of the whole. With less, a new person looks strange.
_SHRINKAGE = 0.02
_SHARPNESS, _RIDGE, _WEIGHT_OF_VOTES = 4.0, 0.05, 0.25
_MOST_VOTERS, _SAMPLES_IN_A_VOTER = 256, 3
_MOST_CLUSTERS, _SAMPLES_IN_A_CLUSTER = 16, 40
_LEAST_DEVIATION, _LEAST_PART_WEIGHT = 0.02, 0.1
# With fewer windows' worth of recording, a threshold would rest on the one or two strangest.
_SHORT_HISTORY = 40
# Real machines stray further than a normal distribution would.
_MARGIN_OF_SHORT_HISTORY = 1.4


class Usual(NamedTuple):
    """Samples to learn from, a row for each window."""

    embeddings: np.ndarray
    measures: np.ndarray | None
    """(windows, parts, measures)."""
    classes: np.ndarray | None
    items: np.ndarray
    """Ascending. Windows that share one are judged by the strangest."""
    widths: Sequence[int] = ()
    """Of the embedding's parts."""

    def only(self, rows: np.ndarray | slice) -> Usual:
        measures, classes = (None if each is None else each[rows] for each in (self.measures, self.classes))
        return Usual(self.embeddings[rows], measures, classes, self.items[rows], self.widths)


class History(NamedTuple):
    """Of samples that were cut from recordings."""

    windows: float
    """How many would fit without overlap."""
    least: np.ndarray
    wander: np.ndarray
    """These two are `Parts.leeway`."""

    @property
    def shortness(self) -> float:
        return min(_SHORT_HISTORY / self.windows, 1) ** 2


def _squared_gaps(points: Tensor, centres: Tensor) -> Tensor:
    return (points.square().sum(-1, True) + centres.square().sum(-1)[..., None, :] - 2 * points @ centres.mT).relu()


def _clusters(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """k-means on each of a batch of sets of points at once: the centres, and each point's."""
    order = torch.randperm(points.shape[-2], generator=torch.Generator().manual_seed(0))
    centres = points[..., order[:count], :]
    for _ in range(6):
        nearest = _squared_gaps(points, centres).argmin(-1)
        members = torch.eye(count)[nearest].mT
        sizes = members.sum(-1, True)
        centres = torch.where(sizes > 0, members @ points / sizes.clamp(min=1), points.mean(-2, True))
    return centres, nearest


class EmbeddingDistance(Fitted):
    """The Mahalanobis distance to the nearest class or cluster, raised where no class's samples vote for a point."""

    stored = ("centre", "inverse_scale", "axes", "stretch", "means", "voters", "votes")
    centre: Tensor
    inverse_scale: Tensor
    axes: Tensor
    stretch: Tensor
    means: Tensor
    voters: Tensor | None
    votes: Tensor

    @classmethod
    def of(cls, embeddings: np.ndarray, classes: np.ndarray | None, widths: Sequence[int], clusters: int) -> Self:
        problem = LinearProblem.of(embeddings)
        if classes is not None:  # what tells the known classes apart is likeliest to tell a new one
            problem.weigh_by(np.equal.outer(classes, np.unique(classes)), widths, _LEAST_PART_WEIGHT)
        x, centre, scale = problem.x, problem.centre, problem.scale
        kinds = _clusters(torch.from_numpy(x), clusters)[1].numpy() if classes is None else classes
        kinds = np.unique(kinds, return_inverse=True)[1]
        members = np.eye(kinds.max() + 1, dtype=np.float32)[kinds]
        means = members.T @ x / members.sum(0)[:, None]
        spread = x - means[kinds]
        floor = _SHRINKAGE * (np.square(spread).sum() + 0.01 * np.square(x).sum()) / len(x) + 1e-6
        within, variances = principal_axes(spread, _AXES)
        between, sizes = principal_axes(means - means @ within @ within.T, _AXES)
        axes = np.hstack([within, between[:, sizes > 1e-3 * floor]])
        stretch = np.sqrt(floor / (floor + np.pad(variances, (0, axes.shape[1] - len(variances)))))
        fitted = cls()
        fitted.keep(centre=centre, inverse_scale=1 / (scale * floor**0.5), axes=axes, stretch=stretch)
        fitted.keep(means=means @ axes * stretch / floor**0.5)
        if classes is not None and len(means) > 1:
            fitted._elect(fitted._direction(*fitted._placed(torch.tensor(embeddings))), torch.from_numpy(members))
        return fitted

    def _elect(self, directions: Tensor, members: Tensor) -> None:
        """Kernel ridge regression of the classes, on a few clusters of each."""
        most = max(_MOST_VOTERS // members.shape[1], 1)
        each = [directions[own > 0] for own in members.T]
        voters = torch.cat([_clusters(own, min(max(len(own) // _SAMPLES_IN_A_VOTER, 1), most))[0] for own in each])
        self.voters = voters = torch.nn.functional.normalize(voters)
        heard, among = (self._likeness(points).double() for points in (directions, voters))
        system = heard.T @ heard + _RIDGE * among + 1e-6 * torch.eye(len(voters))
        self.votes = _WEIGHT_OF_VOTES * torch.linalg.solve(system, heard.T @ members.double()).float().contiguous()

    def gap_from_drawn(self, embeddings: Tensor, classes: Tensor, seed: int) -> Tensor:
        """The squared distance of each embedding from a likely one of its class, drawn from a normal distribution."""
        draws = torch.randn(len(classes), len(self.stretch), generator=torch.Generator().manual_seed(seed))
        draws = draws.to(embeddings.device)
        likely = (self.means[classes] + draws * (1 - self.stretch.square()).sqrt()) / self.stretch
        return ((embeddings - self.centre) * self.inverse_scale - likely @ self.axes.T).square().sum(1) + 1

    def _placed(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Whitened coordinates along the axes, and the squared length of the rest."""
        x = (embeddings - self.centre) * self.inverse_scale
        along = x @ self.axes
        return along * self.stretch, (x.square().sum(1, True) - along.square().sum(1, True)).relu()

    @staticmethod
    def _direction(along: Tensor, rest: Tensor) -> Tensor:
        return along / (along.square().sum(1, True) + rest + 1e-6).sqrt()

    def _likeness(self, directions: Tensor) -> Tensor:
        assert self.voters is not None
        return (_SHARPNESS * (directions @ self.voters.T - 1)).exp()

    def forward(self, embeddings: Tensor) -> Tensor:
        along, rest = self._placed(embeddings)
        distance = ((_squared_gaps(along, self.means) + rest).amin(1) + 1).sqrt()
        if self.voters is None:
            return distance
        strongest = (self._likeness(self._direction(along, rest)) @ self.votes).amax(1)
        return distance * (-strongest).exp()


class PartDistance(Fitted):
    """For each part, the squared distance of its measures from the nearest of their clusters.

    Squared, it stays below the embedding's distance for usual samples, and far above it for a fault.
    """

    stored = ("inverse_scale", "centres")
    inverse_scale: Tensor
    centres: Tensor

    @classmethod
    def of(cls, measures: np.ndarray, history: History | None, clusters: int) -> Self:
        points = torch.tensor(measures).transpose(0, 1)
        scale = points.std(1, correction=0, keepdim=True) + _LEAST_DEVIATION
        centres, nearest = _clusters(points / scale, clusters)
        centres = centres * scale
        left = points - centres.take_along_dim(nearest[..., None], 1)
        variance, wander = left.square().mean(1).numpy() + _LEAST_DEVIATION**2, np.zeros(1)
        if history is not None:
            variance, wander = variance + history.shortness * history.least**2, history.shortness * history.wander
        fitted = cls()
        fitted.keep(inverse_scale=(variance**-0.5 / (1 + wander))[:, None], centres=centres)
        return fitted

    def forward(self, measures: Tensor) -> Tensor:
        gaps = (measures[:, :, None] - self.centres) * self.inverse_scale
        return gaps.square().sum(3).amin(2) + 1


class Novelty(Fitted):
    """The larger of the two distances, each over its size on held-out samples. 1 is passed by 5% of those."""

    stored = ("weight", "part_weights", "thresholds")
    weight: Tensor
    part_weights: Tensor | None
    thresholds: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        self.whole, self.parts = EmbeddingDistance(), PartDistance()

    @classmethod
    def of(
        cls,
        usual: Usual,
        splits: Sequence[tuple[np.ndarray, np.ndarray]],
        trust_in_parts: float,
        groups: np.ndarray,
        history: History | None = None,
    ) -> Self:
        """`splits` are the rows to learn from and to judge, by which the thresholds are set. `groups` are by row."""
        # The same in every split, since distances grow with it.
        clusters = int(np.clip(len(usual.items) // _SAMPLES_IN_A_CLUSTER, 1, _MOST_CLUSTERS))
        unscaled = partial(cls._unscaled, history=history, clusters=min(clusters, *(len(fit) for fit, _ in splits)))
        judged = [unscaled(usual.only(fit)).distances(usual.only(scored)) for fit, scored in splits]
        whole, parts = (np.concatenate(each) for each in zip(*judged, strict=True))
        items = np.concatenate([usual.items[scored] for _, scored in splits])
        weight, part_weights = 1 / threshold(whole, USUAL_FALSE_ALARMS), None
        scores = whole * weight
        if usual.measures is not None and history is not None and history.windows < _SHORT_HISTORY:
            limit = max(_normal_limit(history.windows, *usual.measures.shape[1:]), np.quantile(parts.max(1), 0.8))
            part_weights = np.full(parts.shape[1], trust_in_parts / (_MARGIN_OF_SHORT_HISTORY * limit))
        elif usual.measures is not None:
            # No part is held to a tighter standard than the middle one.
            sizes = np.quantile(parts, 0.9, 0)
            part_weights = 1 / np.maximum(sizes, np.median(sizes))
            part_weights *= trust_in_parts / threshold((parts * part_weights).max(1), USUAL_FALSE_ALARMS)
            scores = np.maximum(scores, (parts * part_weights).max(1))
        strangest = np.full(items.max() + 1, -np.inf)
        np.maximum.at(strangest, items, scores)
        distinct, firsts = np.unique(items, return_index=True)
        share = share_to_aim_for(strangest[distinct], groups[np.concatenate([scored for _, scored in splits])[firsts]])
        thresholds = np.array([threshold(strangest[distinct], share * rate) for rate in FALSE_ALARM_RATES])
        fitted, unit = unscaled(usual), thresholds[FALSE_ALARM_RATES.index(USUAL_FALSE_ALARMS)]
        fitted.keep(weight=weight / unit, thresholds=thresholds / unit)
        if part_weights is not None:
            fitted.keep(part_weights=part_weights / unit)
        if history is not None:  # the embedding has seen as little of what is normal, and wanders with its parts
            fitted.widen(float((1 + history.shortness) * (1 + history.shortness * history.wander.mean()) ** 0.5))
        return fitted

    @classmethod
    def _unscaled(cls, usual: Usual, history: History | None, clusters: int) -> Self:
        fitted = cls()
        fitted.whole = EmbeddingDistance.of(usual.embeddings, usual.classes, usual.widths, clusters)
        if usual.measures is not None:
            fitted.parts = PartDistance.of(usual.measures, history, clusters)
        return fitted

    def distances(self, usual: Usual) -> tuple[np.ndarray, np.ndarray]:
        whole = self.whole(torch.tensor(usual.embeddings)).numpy()
        return whole, whole[:, None] if usual.measures is None else self.parts(torch.tensor(usual.measures)).numpy()

    def widen(self, factor: float) -> None:
        """Allow new samples to be this much stranger than the held-out ones were."""
        self.weight = self.weight / factor

    def forward(self, embeddings: Tensor, measures: Tensor | None) -> dict[str, Tensor]:
        whole = self.whole(embeddings) * self.weight
        if self.part_weights is None or measures is None:
            return {"novelty": whole}
        parts = self.parts(measures) * self.part_weights
        return {"novelty": torch.maximum(whole, parts.amax(1)), "parts": parts}


def _normal_limit(samples: float, parts: int, measures: int) -> float:
    """The `PartDistance` that some part of a new sample passes 5% of the time, if all were normally distributed."""
    from scipy.special import fdtri

    samples = max(samples, 8)
    ratio = fdtri(measures, samples - 1, 1 - USUAL_FALSE_ALARMS / parts)
    return float(1 + measures * ratio * (1 + 1 / samples))
