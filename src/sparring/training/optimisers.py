"""PyTorch's optimisers, without the guards that keep its compiler out of them.

No optimiser is ever compiled here, and the first guard to run imports the compiler, which takes over a second.
"""

from inspect import unwrap

import torch


class Unguarded(torch.optim.Optimizer):
    add_param_group = unwrap(torch.optim.Optimizer.add_param_group)
    zero_grad = unwrap(torch.optim.Optimizer.zero_grad)
    state_dict = unwrap(torch.optim.Optimizer.state_dict)


class Adam(Unguarded, torch.optim.Adam):
    step = torch.no_grad()(unwrap(torch.optim.Adam.step))


class AdamW(Adam, torch.optim.AdamW):
    pass
