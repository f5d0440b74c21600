"""Say how far a map can be trusted."""

import numpy as np
from numpy.typing import NDArray

from scarline.burns.background import BURN_LIKE, CHAR_NBR, CHAR_NIR, NO_BACKGROUND, Background, can_judge
from scarline.burns.change import Change, Pair, thinning
from scarline.burns.delineation import Delineation
from scarline.burns.indices import SEVERITY_LIMITS
from scarline.burns.patches import clusters

TYPICAL_BURN = 0.3  # evidence in the middle of a clear scar
BARED = SEVERITY_LIMITS[1]
FEW_CORES = 0.25


def doubts(change: Change, background: Background, drawn: Delineation) -> list[str]:
    """The reasons, if any, to call the evidence weak."""
    masks = drawn.known, drawn.burned, drawn.cores, drawn.doubtful
    known, burned, cores, doubtful = (int(np.count_nonzero(mask)) for mask in masks)
    sample = change[thinning(change.shape)]
    reasons = []
    if not background.measured:
        reasons.append(
            "Almost no ground looks unburned, so seasonal drying is not measured and may pass for fire. "
            "Use scenes that reach beyond the fire."
        )
    elif background.core_cut > TYPICAL_BURN:
        reasons.append(
            "The whole landscape changed so unevenly that a burn could hide in it. Use scenes closer to "
            "the fire in time, or of the same season."
        )
    if cores < FEW_CORES * burned:
        reasons.append(
            f"The scar is faint: {cores / burned:.0%} of it looks charred, so its edge is uncertain."
        )
    if doubtful > burned:
        reasons.append(
            "Much ground changed as a burn does, but lacks a charred core or a detection and is mapped as "
            "unburned. The page shows it as doubtful."
        )
    if isinstance(sample, Pair):
        cells = thinning(change.shape)
        outside = sample[drawn.known[cells] & ~drawn.burned[cells]]
        bared = (outside.dnbr - background.dnbr > BARED) & (outside.post.nbr < CHAR_NBR)
        if bared.sum() * cells[0].step ** 2 > max(known / 100, 4 * burned):
            reasons.append(
                "Some ground lost NBR but does not look charred, and was taken for harvest or drying. "
                "An old scar looks the same: if that is what it is, use an earlier scene or --threshold."
            )
        if background.measured and len(bared) and np.median(NO_BACKGROUND.evidence(outside)) > BURN_LIKE:
            reasons.append(
                "The ground taken as unburned also darkened and lost NBR, so it may be lightly burned. "
                "Use scenes that reach further beyond the fire."
            )
        if _recovered_share(sample) > max(0.05, burned / known):
            reasons.append(
                "More ground recovered than burned. The scenes may be in the wrong order, or the second may "
                "be too long after the fire."
            )
    elif background.dnbr > 0.1:
        reasons.append(
            f"Most ground has a dNBR near {background.dnbr:.2f}, which was taken for drying but may be fire. "
            "The bands would tell them apart."
        )
    return reasons


def hidden_edge(burned: NDArray, unknown: NDArray) -> bool:
    """Whether masked ground borders enough of the scars to hide more of them."""
    rim = masked = 0
    for window, part in clusters(burned):
        for axis in (0, 1):
            inside, hidden = part.swapaxes(0, axis), unknown[window].swapaxes(0, axis)
            edge = inside[1:] ^ inside[:-1]
            rim += int(np.count_nonzero(edge))
            masked += int(np.count_nonzero(edge & (hidden[1:] | hidden[:-1])))
    return masked > 0.1 * rim


def _recovered_share(pair: Pair) -> float:
    known = can_judge(pair)
    reversed_burn = (NO_BACKGROUND.evidence(Pair(pair.post, pair.pre)) > 0.1) & (pair.pre.nir < CHAR_NIR)
    return float((known & reversed_burn & (pair.pre.nbr < 0)).sum() / max(known.sum(), 1))
