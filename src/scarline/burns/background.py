"""How unburned ground changed between the scenes, which is the measure of what counts as a burn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, uniform_filter

from scarline.burns.change import NIR_STEP, Change, Pair, ReadyDnbr, thinning

CHAR_NIR = 0.2  # burned ground reflects less near infrared than this, unless the whole landscape is bright
CHAR_NBR = 0.3
DARKEST = 0.07  # water and deep shade: the two bands together reflect less, and their ratio is noise
BRIGHTEST = 0.7  # snow and thick cloud
STRATUM = 1 / 30  # width of the classes of pre-fire near infrared
LEAST_SHARE = 0.02  # of the scene, for ground to serve as a measure
MOST_DRYING = 0.35  # in dNBR; more than this everywhere is a fire
CURING_RANGE = 0.27


@dataclass(frozen=True)
class Background:
    """The usual change of unburned ground, by its near infrared before the fire in steps of `NIR_STEP`."""

    dnbr_by_nir: NDArray
    darkening_by_nir: NDArray
    dnbr: float = 0
    """Over all unburned ground."""
    spread: float = 0.03
    """The standard deviation of the evidence on unburned ground."""
    char_nir: float = CHAR_NIR
    measured: bool = False

    @property
    def cut(self) -> float:
        return max(self.spread, 0.04)

    @property
    def core_cut(self) -> float:
        return max(4 * self.spread, 0.10)

    def corrected_dnbr(self, change: Change) -> NDArray:
        if isinstance(change, ReadyDnbr):
            return change.dnbr - np.float32(self.dnbr)
        return change.dnbr - self.dnbr_by_nir.take(change.pre.nir_steps)

    def evidence(self, change: Change) -> NDArray:
        """The lesser of the falls in NBR and in near infrared, beyond those of unburned ground.

        Curing grass lowers NBR but stays bright. Shade and a lower sun darken but leave NBR. Fire does both.
        """
        if isinstance(change, ReadyDnbr):
            return self.corrected_dnbr(change) / 2  # about what a burn darkens by
        darker = darkening(change) - self.darkening_by_nir.take(change.pre.nir_steps)
        return np.minimum(self.corrected_dnbr(change), darker)


NO_BACKGROUND = Background(np.zeros(2**16, np.float32), np.zeros(2**16, np.float32))


def darkening(pair: Pair) -> NDArray:
    """The normalised fall in near infrared."""
    before, after = pair.pre.nir, pair.post.nir
    return (before - after) / (before + after + NIR_STEP)


def can_judge(change: Change) -> NDArray:
    """Cells that were seen both times, less the water, deep shade, snow and cloud that no flag caught."""
    known = ~np.isnan(change.dnbr)
    if isinstance(change, Pair):
        for view in (change.pre, change.post):
            nir = view.nir
            known &= (nir >= DARKEST / 2 * (1 + view.nbr)) & (nir < BRIGHTEST)
    return known


def measure_background(change: Change) -> Background:
    sample = change[thinning(change.shape)]
    known = can_judge(sample)
    unburned = known & (
        _unlike_a_burn(sample, known) if isinstance(sample, Pair) else _around_the_mode(sample, known)
    )
    least = LEAST_SHARE * known.sum()
    if unburned.sum() <= least:
        return NO_BACKGROUND
    ground = sample[unburned]
    tables, char_nir = [NO_BACKGROUND.dnbr_by_nir] * 2, CHAR_NIR
    if isinstance(ground, Pair):
        tables = [_usual(values, ground.pre.nir, least) for values in (ground.dnbr, darkening(ground))]
        char_nir = max(CHAR_NIR, float(np.quantile(ground.post.nir, 0.16)))
    dnbr = float(np.median(ground.dnbr))
    low, high = np.quantile(Background(tables[0], tables[1], dnbr).evidence(ground), [0.16, 0.84])
    return Background(tables[0], tables[1], dnbr, float(high - low) / 2, char_nir, measured=True)


def _unlike_a_burn(pair: Pair, known: NDArray) -> NDArray:
    """Judged without reference to the rest of the scene, which may be nearly all burned."""
    burn_like = known & (NO_BACKGROUND.evidence(pair) > 0.05) & (pair.post.nir < CHAR_NIR)
    return ~burn_like & (uniform_filter(burn_like.astype(np.float32), 5) < 0.25)


def _around_the_mode(change: ReadyDnbr, known: NDArray) -> NDArray:
    """With dNBR alone, unburned ground lies around the peak of the histogram that is nearest to zero."""
    values = change.dnbr[known]
    edges = np.arange(-0.5, 2, 0.005)
    counts = gaussian_filter1d(np.histogram(values, edges)[0].astype(float), 4)
    is_peak = (counts[1:-1] >= counts[:-2]) & (counts[1:-1] > counts[2:]) & (counts[1:-1] > counts.max() / 10)
    peaks = edges[1:-2][is_peak] + 0.0025
    peaks = peaks[peaks < MOST_DRYING]
    if not len(peaks):
        return np.zeros_like(known)
    mode = peaks[np.abs(peaks).argmin()]
    top = mode + 2.5 * 1.48 * np.median(np.abs(values[values <= mode + 0.005] - mode)) + 0.01
    for _ in range(8):  # drying is skewed, so widen the range as far as the ground in it asks
        low, centre, high = np.quantile(values[values < top], [0.16, 0.5, 0.84])
        top = min(centre + 1.25 * (high - low) + 0.01, mode + CURING_RANGE)
    return change.dnbr < top


def _usual(values: NDArray, nir: NDArray, least: float) -> NDArray:
    """The median in each class of near infrared, drawn towards the overall one where a class is rare."""
    overall = np.median(values)
    strata = (nir / STRATUM).astype(int)
    medians = np.full(round(1 / STRATUM), overall)
    for stratum in np.unique(strata):
        members = values[strata == stratum]
        medians[stratum] += (np.median(members) - overall) * len(members) / (len(members) + least)
    centres = (np.arange(len(medians)) + 0.5) * STRATUM
    return np.interp(np.arange(2**16) * NIR_STEP, centres, medians).astype(np.float32)
