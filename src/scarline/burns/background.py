"""How unburned ground changed between the scenes, which is the measure of what counts as a burn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, uniform_filter

from scarline.burns.change import NIR_STEP, Change, Pair, ReadyDnbr, thinning
from scarline.burns.indices import SEVERITY_LIMITS
from scarline.burns.patches import coarsen, near

CHAR_NIR = 0.2  # burned ground reflects less near infrared than this, unless the soil is very bright
CHAR_NBR = 0.3
BURN_LIKE = 0.05  # evidence before any correction
DARKEST = 0.07  # water and deep shade: the two bands together reflect less, and their ratio is noise
BRIGHTEST = 0.7  # snow and thick cloud
STRATUM = 1 / 30  # width of the classes of pre-fire near infrared
LEAST_SHARE = 0.02  # of the scene, for ground to serve as a measure
MOST_DRYING = 0.35  # in dNBR; more than this everywhere is a fire
CURING_RANGE = 0.27
ONE_SIGN = 1.5  # with dNBR alone no second sign weeds out chance, so the margins are wider
FEWEST_CELLS = 30


@dataclass(frozen=True)
class Background:
    """The usual change of unburned ground, by its near infrared before the fire in steps of `NIR_STEP`."""

    dnbr_by_nir: NDArray
    darkening_by_nir: NDArray
    dnbr: float = 0
    """Over all unburned ground."""
    spread: float = 0.03
    """How far the evidence strays on unburned ground: its standard deviation."""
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
    unburned, least = _unburned(sample), LEAST_SHARE * can_judge(sample).sum()
    if unburned.sum() <= least:
        return NO_BACKGROUND
    ground = sample[unburned]
    tables, char_nir = [NO_BACKGROUND.dnbr_by_nir] * 2, CHAR_NIR
    if isinstance(ground, Pair):
        # Where only part of the land dried, its median would hide the fires in the rest.
        tables = [
            _usual(ground.dnbr, ground.pre.nir, least, 0.25),
            _usual(darkening(ground), ground.pre.nir, least, 0.5),
        ]
        if len(bare := ground.post.nir[ground.post.nbr < CHAR_NBR]) > least:
            char_nir = max(CHAR_NIR, float(np.quantile(bare, 0.16)))
    dnbr = float(np.median(ground.dnbr))
    low, high = np.quantile(Background(tables[0], tables[1], dnbr).evidence(ground), [0.16, 0.84])
    spread = float(high - low) / 2 * (1 if isinstance(ground, Pair) else ONE_SIGN)
    return Background(tables[0], tables[1], dnbr, spread, char_nir, measured=True)


def dnbr_offset(change: Change, background: Background, burned: NDArray, reach: float) -> float:
    """The median dNBR of unburned ground within `reach` cells of the scars, or else of all of it."""
    cells = thinning(change.shape)
    sample, scars = change[cells], coarsen(burned, cells[0].step)
    ring = near(scars, max(reach / cells[0].step, 2)) & ~scars & _unburned(sample)
    if not background.measured or ring.sum() < FEWEST_CELLS:
        return background.dnbr
    return float(np.median(sample.dnbr[ring]))


def _unburned(sample: Change) -> NDArray:
    known = can_judge(sample)
    return known & (
        _unlike_a_burn(sample, known) if isinstance(sample, Pair) else _around_the_mode(sample, known)
    )


def _unlike_a_burn(pair: Pair, known: NDArray) -> NDArray:
    """Judged without reference to the rest of the scene, which may be nearly all burned."""
    burn_like = known & (NO_BACKGROUND.evidence(pair) > BURN_LIKE) & (pair.post.nir < CHAR_NIR)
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
    for _ in range(8 * (mode > SEVERITY_LIMITS[0])):  # drying is skewed, so its range must be widened
        low, centre, high = np.quantile(values[values < top], [0.16, 0.5, 0.84])
        top = min(centre + 1.25 * (high - low) + 0.01, mode + CURING_RANGE)
    return change.dnbr < top


def _usual(values: NDArray, nir: NDArray, least: float, quantile: float) -> NDArray:
    """A quantile in each class of near infrared, drawn towards the overall one where a class is rare."""
    overall = np.quantile(values, quantile)
    strata = (nir / STRATUM).astype(int)
    usual = np.full(round(1 / STRATUM), overall)
    for stratum in np.unique(strata):
        members = values[strata == stratum]
        usual[stratum] += (np.quantile(members, quantile) - overall) * len(members) / (len(members) + least)
    centres = (np.arange(len(usual)) + 0.5) * STRATUM
    return np.interp(np.arange(2**16) * NIR_STEP, centres, usual).astype(np.float32)
