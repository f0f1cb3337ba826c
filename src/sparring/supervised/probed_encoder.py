"""One encoder in a probe: its features, what they score, and the model that they make."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sparring.analysis.neighbours import neighbours_average
from sparring.devices import CPU, choose_device, seeded
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.model import Model
from sparring.runtime.decoding import Columns, decoder_for
from sparring.supervised.digests import digests_of
from sparring.supervised.features import Features, answers_from
from sparring.supervised.fitting import MOST_CALIBRATED, held_out_outputs, learn_usual, with_head
from sparring.supervised.methods import LinearEvaluation
from sparring.supervised.options import ProbeOptions
from sparring.supervised.probe_plan import ProbePlan
from sparring.training.batches import Batches
from sparring.training.loop import Trainer
from sparring.training.optimisation import Optimisation
from sparring.training.run_clock import Clock

_MOST_NEIGHBOURS, _MOST_ASKING_NEIGHBOURS = 10_000, 2000


class ProbedEncoder:
    """It serves `plan` and any smaller one. Only with `to_save` can it be `finished`."""

    def __init__(self, model: Model, plan: ProbePlan, options: ProbeOptions, to_save: bool = False) -> None:
        self.plan, self.task, self.options = plan, plan.task, options
        self.device, self.paper = choose_device(options.device), options.protocol == "paper"
        readout = model.modality.published.probe_reads if self.paper else self.task.readout
        with seeded(CPU, options.seed):
            self.model = model.with_task(self.task, 1, readout=readout if model.parts.width else "embedding")
        needed = [fit for fit, _ in plan.splits] + [plan.fitted] * to_save
        if plan.test is None:
            needed += [scored for _, scored in plan.splits]
        self.known = Features(self.model, plan.samples, np.unique(np.concatenate(needed)), self.device)
        self.unseen = self.known if plan.test is None else Features(self.model, plan.test, plan.scored, self.device)
        self._models: dict[bytes, Model] = {}

    def _fitted_on(self, items: np.ndarray) -> Model:
        """With a head, or for a task that has none, a novelty."""
        if (key := items.tobytes()) not in self._models:
            if self.task.predicts:
                self._models[key] = with_head(self.model, self.task, *self._head(items))
            else:
                self._models[key] = self.model.with_task(self.task)
                self._learn_usual(self._models[key], items)
                if not self._models[key].knows_usual:
                    raise SparringError(
                        f"{len(items)} normal sample(s) are too few to set an alarm on some that are held out. "
                        "Give more, or pretrain with a shorter --window."
                    )
        return self._models[key]

    def _head(self, items: np.ndarray) -> tuple[Tensor, Tensor]:
        if not self.paper:
            return self.task.fit(self.known.of(items), self.plan.targets[items], self.known.parts)
        samples, seed, published = self.plan.samples, self.options.seed, self.model.modality.published
        with seeded(CPU, seed):
            model = self.model.with_task(self.task, sum(self.known.parts))
        schedule = Optimisation("sgd", 0.01, published.probe_weight_decay, published.probe_schedule)
        method = LinearEvaluation(model, self.plan.targets[samples.items], schedule)
        batches = Batches(samples, published.probe_batch_size, seed, samples.window_rows(items))
        with evaluating(model, self.device):
            Trainer(method, batches, Clock(self.options.epochs * batches.per_epoch), self.device).run("Probing")
        return method.classify.weight.data.cpu(), method.classify.bias.data.cpu()

    def _learn_usual(self, model: Model, items: np.ndarray) -> None:
        plan, seed = self.plan, self.options.seed
        windows = self.known.windows(plan.layout.drawn(items, MOST_CALIBRATED, seed))
        learn_usual(model, windows, plan.layout, self.task.kinds(self.task.wanted(plan.targets)), seed)

    @torch.no_grad()
    def outputs(self, plan: ProbePlan) -> list[np.ndarray]:
        """For each split, on its scored items."""
        found = []
        for fit, scored in plan.splits:
            if (model := self._fitted_on(fit)).classifier is None:
                found.append(answers_from(model, self.unseen.windows(scored))[self.task.output_name])
            else:
                found.append(model.classifier(torch.from_numpy(self.unseen.of(scored))).numpy())
        return found

    def neighbours_score(self, plan: ProbePlan) -> float:
        """Of a vote among the nearest labelled samples, in place of the head."""
        averages, asking = [], []
        for fit, scored in plan.splits:
            fit = plan.layout.drawn(fit, _MOST_NEIGHBOURS, plan.seed)
            asking.append(scored[:: -(-len(plan.scored) // _MOST_ASKING_NEIGHBOURS)])
            wanted, strata = self.task.wanted(plan.targets[fit]), len(np.unique(plan.layout.strata[fit]))
            averages.append(neighbours_average(self.known.of(fit), wanted, self.unseen.of(asking[-1]), strata))
        return self.task.headline(self.task.from_average(np.concatenate(averages)), plan.truth[np.concatenate(asking)])

    def columns(self, outputs: list[np.ndarray]) -> Columns:
        """What `predict` would give for the scored items. Nothing in it was calibrated on the fold that it is for."""
        plan, found = self.plan, []
        for index, (fit, scored) in enumerate(plan.splits):
            if plan.test is not None or not self.task.predicts:
                model = self._fitted_on(fit)
                found.append(decoder_for(model.decoding()).columns(answers_from(model, self.unseen.windows(scored))))
                continue
            others = np.repeat(np.arange(len(outputs)) != index, [len(each) for each in outputs])
            truth = plan.truth[plan.scored[others]]
            facts = self.task.calibration(np.concatenate(outputs)[others], truth) if others.any() else {}
            columns = decoder_for(self.task.description() | facts).columns({self.task.output_name: outputs[index]})
            found.append({name: column for name, column in columns.items() if name != "unknown"})
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def finished(self, outputs: list[np.ndarray]) -> Model:
        """A copy of its own, fitted on everything. `outputs` are the plan's."""
        plan, model = self.plan, self._fitted_on(self.plan.fitted)
        model.spec = replace(model.spec, reading=plan.samples.spec.reading, levels=plan.samples.spec.levels)
        if self.task.predicts:
            if held_out := self._held_out(outputs):
                model.task.facts |= self.task.calibration(*held_out)
            self._learn_usual(model, plan.fitted)
        if model.knows_usual and len(plan.trained_on):
            model.novelty.widen(model.info.get("held_out", {}).get("widening", 1.0))
        model.seen.add(digests_of(plan.samples, plan.fitted))
        return copy.deepcopy(model).cpu().eval()

    def _held_out(self, outputs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
        """Outputs to calibrate on, with their targets. Test data is never among them."""
        plan = self.plan
        if plan.test is None and outputs:
            return np.concatenate(outputs), plan.truth[plan.scored]
        if self.paper:
            return None
        splits = plan.layout.calibration_splits(plan.layout.drawn(plan.fitted, MOST_CALIBRATED, plan.seed), plan.seed)
        splits = [(fit, np.setdiff1d(scored, plan.trained_on)) for fit, scored in splits]
        return held_out_outputs(self.task, self.known.of, plan.targets, splits, self.known.parts)
