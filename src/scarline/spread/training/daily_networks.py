"""The networks that read daily burn maps: the paper's three, one with attention, and our U-Net.

Each takes a run of days, by day, patch, channel, row and column, in the layers' own units. It returns the
logits that follow each window of `time_steps` days, so a frame shared by several windows is encoded once.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from scarline.spread.daily.patches import SIDE
from scarline.spread.training.network import SpreadNet

DILATIONS = (1, 3, 6, 12, 18)
LSTM_UNITS = (16, 32, 64)
FRAMES_AT_ONCE = 8  # more would overflow the processor's cache
BEARINGS = {"wind_direction": "wind_speed", "aspect": "slope"}


class Scaling(nn.Module):
    """The statistics of each channel, which are saved with the weights. Missing values become the mean."""

    statistics: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("statistics", torch.tensor([0.0, 1, 0, 1]).repeat(channels, 1))

    def forward(self, frames: Tensor, standard: bool = False) -> Tensor:
        low, high, mean, deviation = self.statistics.T[..., None, None]
        frames = torch.where(frames.isnan(), mean, frames)
        if standard:
            return (frames.clamp(low, high) - mean) / deviation.clamp(min=1e-6)
        return (frames - low) / torch.where(high > low, high - low, 1)


class Encoder(nn.Module):
    """The paper's convolutions, applied to each day's frame."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(channels, 64, 3, padding=1), nn.Conv2d(64, 128, 3, padding=1)
        self.dilated = nn.ModuleList(nn.Conv2d(128, 64, 3, padding=rate, dilation=rate) for rate in DILATIONS)
        self.squeeze, self.last = nn.Conv2d(64 * len(DILATIONS), 16, 1), nn.Conv2d(16, 32, 3, padding=1)
        self.normalise = nn.BatchNorm2d(32, eps=1e-3, momentum=0.01)

    def forward(self, frames: Tensor) -> Tensor:
        if self.training or torch.compiler.is_exporting():
            return self._encode(frames)
        return torch.cat([self._encode(part) for part in frames.split(FRAMES_AT_ONCE)])

    def _encode(self, x: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():
            x = x.contiguous(memory_format=torch.channels_last)
        x = self.second(self.first(x).relu_()).relu_()
        x = torch.cat([branch(x).relu_() for branch in self.dilated], dim=1)
        x = functional.max_pool2d(self.squeeze(x).relu_(), 2)
        x = functional.max_pool2d(self.last(x).relu_(), 2)
        return self.normalise(x.float()).flatten(1)


class PaperNet(nn.Module):
    def __init__(self, name: str, channels: Sequence[str], time_steps: int) -> None:
        super().__init__()
        self.time_steps, self.scaling = time_steps, Scaling(len(channels))
        self.encoder = nn.Flatten() if name == "lstm" else Encoder(len(channels))
        size = len(channels) * SIDE**2 if name == "lstm" else 32 * (SIDE // 4) ** 2
        self.both_ways = name in ("cnn-bilstm", "attention")
        self.recurrent = nn.ModuleList()
        for units in LSTM_UNITS:
            self.recurrent.append(nn.LSTM(size, units, bidirectional=self.both_ways))
            size = units * (1 + self.both_ways)
        self.attention = None
        if name == "attention":
            self.attention = nn.Sequential(nn.Linear(size, 32), nn.Tanh(), nn.Linear(32, 1, bias=False))
        self.hidden, self.output = nn.Linear(size, 32), nn.Linear(32, SIDE**2)
        for part, weight in self.named_parameters():  # Keras's starting weights
            if "weight_hh" in part:
                nn.init.orthogonal_(weight)
            elif weight.ndim > 1:
                nn.init.xavier_uniform_(weight)
            elif "bias" in part:
                nn.init.zeros_(weight)
                if "bias_ih" in part:
                    nn.init.ones_(weight.data.chunk(4)[1])  # the forget gate
        nn.init.constant_(self.output.bias, -2)  # most cells do not burn, which it would be slow to learn

    def forward(self, frames: Tensor) -> Tensor:
        days, patches = frames.shape[:2]
        encoded = self.encoder(self.scaling(frames).flatten(0, 1)).unflatten(0, (days, patches))
        with torch.autocast(frames.device.type, enabled=False):
            x = _windows(encoded, self.time_steps)
            for layer in self.recurrent:
                x, (last, _) = layer(x)
            summary = (
                (self.attention(x).softmax(dim=0) * x).sum(dim=0)
                if self.attention
                else torch.cat([*last], dim=1)
            )
            return self.output(self.hidden(summary).relu()).reshape(-1, patches, SIDE, SIDE)


class DailyUNet(nn.Module):
    """The forecast's U-Net on the same frames: each day's fire, and the last day's layers."""

    def __init__(self, channels: Sequence[str], time_steps: int) -> None:
        super().__init__()
        self.channels, self.time_steps, self.scaling = list(channels), time_steps, Scaling(len(channels))
        inputs = time_steps + len(channels) - 1 + len(BEARINGS.keys() & set(channels))
        self.unet = SpreadNet(torch.tensor([[-3.0], [0], [3]]).repeat(1, inputs), inputs)

    def forward(self, frames: Tensor) -> Tensor:
        last = frames[self.time_steps - 1 :].flatten(0, 1)
        raw = dict(zip(self.channels, last.unbind(1), strict=True))
        scaled = dict(zip(self.channels, self.scaling(last, standard=True).unbind(1), strict=True))
        relative = dict(zip(self.channels, self.scaling(last).unbind(1), strict=True))
        inputs = [*_windows(frames[:, :, 0], self.time_steps)]
        for name in self.channels[1:]:
            if name in BEARINGS:
                angle, size = raw[name] * (torch.pi / 180), 2 * relative.get(BEARINGS[name], 0.5)
                inputs += [torch.where(angle.isnan(), 0, part * size) for part in (angle.sin(), angle.cos())]
            elif name == "dem":  # the height itself would tell it which fire this is
                inputs.append(scaled[name] - scaled[name].mean(dim=(1, 2), keepdim=True))
            else:
                inputs.append(scaled[name])
        x = torch.stack(inputs, dim=1)
        logit = self.unet(functional.pad(x, (3, 3, 3, 3)), x.mean(dim=(2, 3)))[:, 3:-3, 3:-3]
        return logit.unflatten(0, (-1, frames.shape[1]))


def _windows(days: Tensor, length: int) -> Tensor:
    """From day and patch, to step within a window, and window and patch together."""
    count = len(days) - length + 1
    return torch.stack([days[step : step + count].flatten(0, 1) for step in range(length)])


def daily_network(name: str, channels: Sequence[str], time_steps: int) -> PaperNet | DailyUNet:
    return DailyUNet(channels, time_steps) if name == "unet" else PaperNet(name, channels, time_steps)
