"""A small U-Net whose every level is modulated by what is known of the fire as a whole."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scarline.spread.channels import CHANNELS

WIDTHS = (16, 32, 48, 64)
BASE_RATE_LOGIT = -5.0


class Block(nn.Module):
    """A residual convolution, scaled and shifted by the context."""

    def __init__(self, width: int, context: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.modulation = nn.Linear(context, 2 * width)
        nn.init.zeros_(self.modulation.weight)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.modulation(context)[:, :, None, None].chunk(2, dim=1)
        return x + functional.relu(torch.addcmul(shift, self.convolution(x), 1 + scale))


class SpreadNet(nn.Module):
    """Maps channels and context to the logit of fire in each cell. Sides must be multiples of 8."""

    mean: Tensor
    spread: Tensor
    lowest: Tensor
    highest: Tensor

    def __init__(
        self, training_context: Tensor, widths: tuple[int, ...] = WIDTHS, dropout: float = 0.15
    ) -> None:
        super().__init__()
        self.register_buffer("mean", training_context.mean(0))
        self.register_buffer("spread", training_context.std(0).clamp(min=0.1))
        self.register_buffer("lowest", training_context.amin(0))
        self.register_buffer("highest", training_context.amax(0))
        size = 64
        self.describe = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(training_context.shape[1], size),
            nn.SiLU(),
            nn.Linear(size, size),
            nn.SiLU(),
        )
        self.stem = nn.Conv2d(len(CHANNELS), widths[0], 1)
        steps = list(zip(widths, widths[1:], strict=False))
        self.shrink = nn.ModuleList(nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in steps)
        self.grow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.down = nn.ModuleList(Block(width, size) for width in widths)
        self.up = nn.ModuleList(Block(width, size) for width in widths)
        self.last = Block(widths[0], size)
        self.head = nn.Conv2d(widths[0], 1, 1)
        nn.init.constant_(self.head.bias, BASE_RATE_LOGIT)

    def forward(self, channels: Tensor, context: Tensor) -> Tensor:
        # Clamping keeps a fire unlike any in training from being extrapolated.
        context = self.describe((context.clamp(self.lowest, self.highest) - self.mean) / self.spread)
        levels = [self.down[0](functional.relu(self.stem(channels)), context)]
        for shrink, block in zip(self.shrink, self.down[1:], strict=True):
            levels.append(block(shrink(levels[-1]), context))
        x = self.up[-1](levels.pop(), context)
        for level in reversed(range(len(levels))):
            grown = functional.interpolate(self.grow[level](x), scale_factor=2, mode="bilinear")
            x = self.up[level](levels[level] + grown, context)
        return self.head(self.last(x, context))[:, 0].float()
