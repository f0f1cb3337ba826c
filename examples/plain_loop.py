"""The viewmaker inside a plain PyTorch loop, on scikit-learn's digits."""

import torch
from sklearn.datasets import load_digits
from torch import nn

from sparring import Viewmaker
from sparring.losses.contrastive import nt_xent

torch.manual_seed(0)
images = torch.from_numpy(load_digits().images[:, None] / 16).float()
encoder = nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 6 * 6, 32))
viewmaker = Viewmaker(channels=1, budget=0.2, clamp=True, width=8, blocks=1)
# The viewmaker climbs the loss that the encoder descends, so one backward pass serves both.
optimisers = torch.optim.Adam(encoder.parameters()), torch.optim.Adam(viewmaker.parameters(), maximize=True)

losses = []
for batch in torch.utils.data.DataLoader(images, batch_size=64, shuffle=True, drop_last=True):
    z = nn.functional.normalize(encoder(viewmaker(batch.repeat_interleave(2, 0))))
    loss = nt_xent(z.view(len(batch), 2, -1), temperature=0.2)
    loss.backward()
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()
    losses.append(loss.item())
print(f"The loss went from {losses[0]:.2f} to {losses[-1]:.2f}.")
