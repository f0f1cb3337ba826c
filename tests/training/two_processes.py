"""Run by test_distributed, alone and under torchrun: saves the gradients and state of a few steps."""

import sys
import weakref
from pathlib import Path

import torch

import sparring
from sparring import distributed
from sparring.pretraining import contrastive
from sparring.training import runs
from sparring.training.batches import Batches

data, out = sys.argv[1], Path(sys.argv[2])
stepping = False


def as_in_one_process(draw):
    """Give each sample the random numbers that it would get in a single process."""

    def shared(*arguments, **keywords):
        if not stepping:
            return draw(*arguments, **keywords)
        state = torch.get_rng_state()
        count, *rest = draw(*arguments, **keywords).shape
        torch.set_rng_state(state)
        whole = draw(*arguments[:1] * (draw is randint), (count * distributed.world_size(), *rest), **keywords)
        return whole.chunk(distributed.world_size())[distributed.rank()]

    return shared


def whole(fit):
    """Every process fits the views on all of one draw, so none takes a share of the random numbers."""

    def fitting(*arguments):
        global stepping
        stepping = False
        fit(*arguments)
        stepping = True

    return fitting


def in_double(at):
    def doubled(*arguments):
        batch = at(*arguments)
        return batch._replace(x=batch.x.double())

    return doubled


class Recording(runs.Trainer):
    """In float64: float32's rounding follows the threads and the batch size, and can tip a max-pool or a ReLU."""

    def __init__(self, method, *arguments):
        super().__init__(method.double(), *arguments)

    def step(self):
        global stepping
        if not self.clock.step:
            results[name] = {"gradients": {}, "state": self.method.state_dict()}
            for optimiser in self.optimisers.values():
                optimiser.register_step_pre_hook(self.record)
        stepping = True
        torch.set_default_dtype(torch.float64)
        super().step()
        torch.set_default_dtype(torch.float32)
        stepping = False
        return torch.zeros(())

    def record(self, *_):
        for key, parameter in self.method.named_parameters():
            if parameter.grad is not None:
                results[name]["gradients"].setdefault(key, parameter.grad.clone())


randint, results = torch.randint, {}
torch.rand, torch.randn, torch.randint = map(as_in_one_process, (torch.rand, torch.randn, torch.randint))
seeded = sparring.training.loop.seeded
sparring.training.loop.seeded = lambda device, seed, step, rank: seeded(device, seed, step)
runs.Trainer = Recording
contrastive.tune = whole(contrastive.tune)
Batches.at = in_double(Batches.at)
with distributed.joined(torch.device("cpu")):
    group = weakref.ref(torch.distributed.group.WORLD) if distributed.active() else lambda: None
    for name, options in {  # noqa: B007 - Recording reads it
        "simclr": {"viewmaker": "network"},
        "instdisc": {"objective": "instdisc"},
        "published loss": {"preset": "paper", "encoder": "small"},
    }.items():
        sparring.pretrain(data, steps=2, batch_size=8, device="cpu", learning_rate=1e-5, **options)
    torch.save(results, out / f"{distributed.rank()}-of-{distributed.world_size()}.pt")
assert group() is None, "a group that outlives the run can abort the process at exit"
