"""The viewmaker in place of lightly's transforms, with lightly's head and loss. It needs `pip install lightly`."""

import torch
from lightly.loss import NTXentLoss
from lightly.models.modules import SimCLRProjectionHead
from sklearn.datasets import load_digits
from torch import nn

from sparring import Viewmaker

torch.manual_seed(0)
images = torch.from_numpy(load_digits().images[:, None] / 16).float()
model = nn.Sequential(nn.Flatten(), nn.Linear(64, 128), nn.ReLU(), SimCLRProjectionHead(128, 128, 32))
viewmaker, criterion = Viewmaker(channels=1, budget=0.3, clamp=True, width=8, blocks=1), NTXentLoss(temperature=0.2)
optimiser = torch.optim.Adam([{"params": model.parameters()}, {"params": viewmaker.parameters(), "maximize": True}])

losses = []
for batch in torch.utils.data.DataLoader(images, batch_size=64, shuffle=True, drop_last=True):
    loss = criterion(model(viewmaker(batch)), model(viewmaker(batch)))
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    losses.append(loss.item())
print(f"The loss went from {losses[0]:.2f} to {losses[-1]:.2f}.")
