"""Cut cases into randomly turned patches."""

from collections.abc import Sequence

import numpy as np

from scarline.spread.channels import Footprints, Spots, draw
from scarline.spread.training.cases import Case

SIDE = 40
NEW_GROUND_WEIGHT = 2.0
Patch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Channels, context, where fire was seen, and each cell's weight in the loss."""


def cut_patch(case: Case, random: np.random.Generator) -> Patch:
    """Turning the points before they are drawn gives any angle and offset without blurring."""
    facts, shape = case.spots.facts, (SIDE, SIDE)
    front = np.flatnonzero(facts["own_front"])
    recency = np.cumsum(np.exp(-facts["age_h"][front] / 24))
    anchor = case.spots.position[front[np.searchsorted(recency, random.random() * recency[-1])]]
    turn, mirror = np.complex64(np.exp(2j * np.pi * random.random())), random.random() < 0.5
    wander = SIDE * (0.2 if random.random() < 0.85 else 0.48)
    centre = np.complex64(complex(*(SIDE / 2 + random.uniform(-wander, wander, 2))))

    def place(position: np.ndarray) -> np.ndarray:
        turned = (position - anchor) * turn
        return (turned.conj() if mirror else turned) + centre

    drawing = draw(Spots(place(case.spots.position), facts), shape)
    weight = np.where(drawing.burned, 1, NEW_GROUND_WEIGHT) * (drawing.own_distance <= drawing.other_distance)
    if case.observed_circles is not None:
        centres, radii = case.observed_circles
        cells = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]
        weight = weight * (abs(cells[..., None] - place(centres)) <= radii).any(axis=-1)
    seen = Footprints(place(case.outcome), shape).covered()
    return drawing.channels, case.context, seen.astype(np.float32), weight.astype(np.float32)


class Sampler:
    """Draws patches. An archive's share grows with the root of its size, so that none rules."""

    def __init__(self, archives: Sequence[Sequence[Case]]) -> None:
        self.cases = [case for archive in archives for case in archive]
        weights = [np.array([case.weight for case in archive]) for archive in archives if archive]
        self.cumulative = np.cumsum(np.concatenate([weight / np.sqrt(weight.sum()) for weight in weights]))

    def __call__(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        chosen = np.searchsorted(self.cumulative, random.random(size) * self.cumulative[-1])
        return list(map(np.stack, zip(*(cut_patch(self.cases[i], random) for i in chosen), strict=True)))
