"""A small U-Net whose every level is modulated by what is known of the fire as a whole."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from scarline.spread.channels import CHANNELS

WIDTHS = (16, 48, 64, 96)
CONTEXT_WIDTH = 64
CONTEXT_DROPOUT = 0.25  # the context can tell regions apart, so the network must not lean on any one number
BASE_RATE_LOGIT = -5.0


class Convolution(nn.Module):
    """A convolution whose kernel is held as a matrix, as the Muon optimiser requires."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.kernel = nn.Linear(size * size * inputs, outputs).weight

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.unflatten(1, (self.size, self.size, -1)).permute(0, 3, 1, 2)
        return functional.conv2d(x, kernel, stride=self.stride, padding=(self.size - 1) // 2)


class Block(nn.Module):
    """A residual convolution, scaled and shifted by the context."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = Convolution(width, width, 3)
        self.modulation = nn.Linear(CONTEXT_WIDTH, 2 * width)
        nn.init.zeros_(self.modulation.weight)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.modulation(context)[:, :, None, None].chunk(2, dim=1)
        return x + functional.relu(torch.addcmul(shift, self.convolution(x), 1 + scale))


class SpreadNet(nn.Module):
    """Maps channels and context to the logit of fire in each cell. Sides must be multiples of 8."""

    mean: Tensor
    deviation: Tensor
    lowest: Tensor
    highest: Tensor

    def __init__(self, training_context: Tensor, channels: int = len(CHANNELS)) -> None:
        super().__init__()
        self.register_buffer("mean", training_context.mean(0))
        self.register_buffer("deviation", training_context.std(0).clamp(min=0.1))
        self.register_buffer("lowest", training_context.amin(0))
        self.register_buffer("highest", training_context.amax(0))
        self.describe = nn.Sequential(
            nn.Dropout(CONTEXT_DROPOUT),
            nn.Linear(training_context.shape[1], CONTEXT_WIDTH),
            nn.SiLU(),
            nn.Linear(CONTEXT_WIDTH, CONTEXT_WIDTH),
            nn.SiLU(),
        )
        self.stem = nn.Conv2d(channels, WIDTHS[0], 1)
        self.shrink = nn.ModuleList(
            Convolution(fine, coarse, 2, stride=2) for fine, coarse in pairwise(WIDTHS)
        )
        self.grow = nn.ModuleList(Convolution(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.down = nn.ModuleList(map(Block, WIDTHS))
        self.up = nn.ModuleList(map(Block, WIDTHS))
        self.last = Block(WIDTHS[0])
        self.head = nn.Conv2d(WIDTHS[0], 1, 1)
        self.head.bias = nn.Parameter(torch.tensor([BASE_RATE_LOGIT]))

    def forward(self, channels: Tensor, context: Tensor) -> Tensor:
        # Clamping keeps a fire unlike any in training from being extrapolated.
        context = self.describe((context.clamp(self.lowest, self.highest) - self.mean) / self.deviation)
        if not torch.compiler.is_exporting():
            channels = channels.contiguous(memory_format=torch.channels_last)
        levels = [self.down[0](functional.relu(self.stem(channels)), context)]
        for level, shrink in enumerate(self.shrink, 1):
            levels.append(self.down[level](shrink(levels[-1]), context))
        x = self.up[-1](levels.pop(), context)
        for level in reversed(range(len(levels))):
            grown = functional.interpolate(self.grow[level](x), scale_factor=2, mode="bilinear")
            x = self.up[level](levels[level] + grown, context)
        return self.head(self.last(x, context))[:, 0].float()


class Ensemble(nn.Module):
    """Averages its members, each shown the grid another way up so that no direction is favoured."""

    FLIPS = ((), (-1, -2), (-1,), (-2,))

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, channels: Tensor, context: Tensor) -> Tensor:
        views = []
        for index, member in enumerate(self.members):
            axes = self.FLIPS[index % len(self.FLIPS)]
            logit = member(channels.flip(axes) if axes else channels, context)
            views.append((logit.flip(axes) if axes else logit).sigmoid())
        return torch.stack(views).mean(dim=0)
