"""The choices of a distillation run, resolved from the options, as its `config.json` holds them."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from sparring.data import Samples
from sparring.distillation.data_free.belief import Belief
from sparring.distillation.data_free.degan import DeGAN
from sparring.distillation.data_free.impressions import Impressions
from sparring.distillation.data_free.inversion import Inversion
from sparring.distillation.data_free.noise_controls import GaussianNoise, UniformNoise
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.options import DistillOptions
from sparring.distillation.teacher import Teacher
from sparring.distillation.transfer import CachedTransfer, Transfer
from sparring.errors import SparringError
from sparring.model import Model
from sparring.training.batches import Batches, Steps
from sparring.training.optimisation import Optimisation

_METHODS: dict[str, type[DistillationMethod]] = {
    "transfer": Transfer,
    "inversion": Inversion,
    "impressions": Impressions,
    "belief": Belief,
    "degan": DeGAN,
    "uniform": UniformNoise,
    "gaussian": GaussianNoise,
}
_OURS = ("transfer", "inversion")
_TEMPERATURE = {"transfer": 4, "inversion": 4, "belief": 4}
_PUBLISHED_TEMPERATURE = 20
_ADAM_RATES = {"timm": 1e-3, "hf": 1e-4, "adapted": 1e-4, "bilstm": 3e-3}
_MUON_RATES, _USUAL_RATE = {"lenet": 0.01}, 0.02
_BATCH_SIZES, _USUAL_BATCH_SIZE = {"lenet": 128, "timm": 32, "hf": 32}, 48
# A teacher that costs this many of the student's forward passes is asked about each sample only once.
_COSTLY = 40
_STEPS_IN_AN_EPOCH_WITHOUT_DATA = 250
_DEFAULT_STEPS = 4000
# About eight minutes of two cores. A run that would get few steps for it takes smaller batches.
_OPERATIONS_WITHOUT_DATA, _FEW_STEPS, _SMALLEST_BATCH = 6.4e13, 1000, 16


@dataclass(frozen=True)
class DistillationRecipe:
    method: str
    settings: StudentSettings
    steps_per_query: int = 0
    """Steps between the teacher's batches, if its answers are kept."""
    most_steps: int = _DEFAULT_STEPS
    """Of a run with no limit."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> DistillationRecipe:
        return cls(**{**stored, "settings": StudentSettings.from_json(stored["settings"])})

    def batches(self, samples: Samples | None, seed: int) -> tuple[Steps, int]:
        """What the loop draws, and the steps of a run with no limit."""
        if samples is None:
            return Steps(seed, _STEPS_IN_AN_EPOCH_WITHOUT_DATA), self.most_steps
        batches = Batches(samples, self.settings.batch_size, seed)
        if self.steps_per_query:
            steps = min(max(40 * batches.per_epoch, 500), self.most_steps)
            return Steps(seed, batches.per_epoch * self.steps_per_query), steps
        return batches, self.most_steps

    def build_method(self, student: Model, teacher: Teacher, samples: Samples | None) -> DistillationMethod:
        if samples is None or not self.steps_per_query:
            return _METHODS[self.method](student, teacher, self.settings)

        def fetch(rows: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(samples.batch(rows.cpu().numpy()))

        return CachedTransfer(student, teacher, self.settings, fetch, len(samples), self.steps_per_query)


def method_for(options: DistillOptions, has_data: bool, has_proxy: bool) -> str:
    method = options.method
    if has_data and has_proxy:
        raise SparringError("Give --data or --proxy, not both.")
    if has_data and method != "auto":
        raise SparringError(f"--method {method} does without your data. Leave out one of --method and --data.")
    if has_proxy != (method == "degan") and method != "auto":
        raise SparringError("--method degan needs --proxy DATA, and no other method takes it.")
    if options.loss == "features" and not has_data:
        raise SparringError("--loss features makes an encoder, which needs --data.")
    return "transfer" if has_data else "degan" if has_proxy else "inversion" if method == "auto" else method


def inherits(method: str, options: DistillOptions) -> bool:
    return method in _OURS if options.start == "auto" else options.start == "teacher"


def _network_of(student: Model) -> dict[str, Any]:
    description = student.architecture.encoder
    return description["inner"] if description["family"] == "projected" else description


def batch_size_for(student: Model, options: DistillOptions) -> int:
    return options.batch_size or _BATCH_SIZES.get(_network_of(student)["family"], _USUAL_BATCH_SIZE)


def optimisation_for(student: Model, options: DistillOptions) -> Optimisation:
    family = _network_of(student)["family"]
    if family in _ADAM_RATES:
        return Optimisation("adamw", options.rate_or(_ADAM_RATES[family]), 0.02)
    return Optimisation("muon", options.rate_or(_MUON_RATES.get(family, _USUAL_RATE)), 0.02)


def distillation(
    method: str, options: DistillOptions, student: Model, own_cost: float, teacher_cost: float
) -> DistillationRecipe:
    """The costs are operations for one sample."""
    cost_ratio = teacher_cost / own_cost
    cached = method == "transfer" and cost_ratio > _COSTLY and options.loss != "both"
    inner = options.loss == "both" or (options.loss == "auto" and method in _OURS and not cached)
    size, steps = batch_size_for(student, options), _DEFAULT_STEPS
    if method != "transfer":
        # Gradients flow to the teacher's input, and to the student's weights too.
        samples = _OPERATIONS_WITHOUT_DATA / (2 * teacher_cost + 3 * own_cost)
        size = options.batch_size or min(max(int(samples / _FEW_STEPS), _SMALLEST_BATCH), size)
        steps = min(math.ceil(samples / size), steps)
    temperature = _TEMPERATURE.get(method, _PUBLISHED_TEMPERATURE)
    settings = StudentSettings(size, optimisation_for(student, options), temperature, inner)
    # The teacher then gets about two thirds of the time, until it has seen everything.
    return DistillationRecipe(method, settings, min(math.ceil(cost_ratio / 8), 30) if cached else 0, steps)
