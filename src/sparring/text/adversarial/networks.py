"""The networks of TextKD-GAN. Texts are (n, alphabet, length), one-hot or soft."""

import torch
from torch import Tensor, nn

_NOISE_VALUES = 128


class _Block(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(*(layer for _ in range(2) for layer in (nn.ReLU(), nn.Conv1d(width, width, 5, padding=2))))

    def forward(self, x: Tensor) -> Tensor:
        return x + 0.3 * super().forward(x)


class CharacterGenerator(nn.Sequential):
    def __init__(self, alphabet: int, length: int, width: int, blocks: int) -> None:
        entry = nn.Linear(_NOISE_VALUES, width * length), nn.Unflatten(1, (width, length))
        super().__init__(*entry, *(_Block(width) for _ in range(blocks)), nn.Conv1d(width, alphabet, 1), nn.Softmax(1))

    def draw(self, count: int) -> Tensor:
        return self(torch.randn(count, _NOISE_VALUES, device=next(self.parameters()).device))


class CharacterCritic(nn.Sequential):
    def __init__(self, alphabet: int, length: int, width: int, blocks: int) -> None:
        score = nn.Flatten(), nn.Linear(width * length, 1)
        super().__init__(nn.Conv1d(alphabet, width, 1), *(_Block(width) for _ in range(blocks)), *score)


class CharacterAutoencoder(nn.Module):
    """Gives the logits of a text's reconstruction. The decoder reads the encoder's state at each position."""

    def __init__(self, alphabet: int, hidden: int) -> None:
        super().__init__()
        self.encoder, self.decoder = (
            nn.LSTM(alphabet, hidden, batch_first=True),
            nn.LSTM(hidden, hidden, batch_first=True),
        )
        self.dropout, self.exit = nn.Dropout(0.1), nn.Linear(hidden, alphabet)

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(self.decoder(self.dropout(self.encoder(x.mT)[0]))[0]).mT
