"""Map with a saved model, and test it on any fires given."""

import math
from collections.abc import Sequence

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.layers.areas import SomeArea
from scarline.layers.grid import cell_size_of, extent
from scarline.layers.notices import Notify
from scarline.susceptibility.evidence import Evidence
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.mapping import map_region
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.models.storage import CARD_FACTS
from scarline.susceptibility.result import Map
from scarline.susceptibility.tiles import Region, choose_region
from scarline.susceptibility.verdict import judge_applied
from scarline.tasks import Runner


def apply_saved(
    model: Model, evidence: Evidence | None, rasters: Sequence[FactorRaster], region: Region, runner: Runner
) -> Map:
    """The classes keep the model's own breaks, so that maps of changed factors can be compared."""
    surfaces, test = map_region(model, rasters, region, runner, model.card["breaks"]), None
    if evidence:
        from scarline.susceptibility.findings import score_saved

        test = score_saved(model, evidence)
    trained_in = model.card["bounds_degrees"]
    same_ground = not trained_in or Box.of(extent(region.grid)).overlap(Box.of(trained_in)) is not None
    outside = surfaces.counts["outside"] / surfaces.counts["mapped"]
    strange = [name for name, cells in surfaces.unusual.items() if cells > 0.8 * surfaces.counts["mapped"]]
    facts = {
        "model": model.name,
        "verdict": judge_applied(model.card, outside, strange, same_ground, test),
        "fires": evidence and evidence.facts,
        "validation": {"given_fires": test} if test else {},
        "saved_model": {fact: model.card[fact] for fact in CARD_FACTS} | {"factors": model.encoding.names},
    }
    return Map(model, facts, surfaces, evidence.sample.xy[evidence.sample.burned] if evidence else None)


def region_for(
    model: Model,
    rasters: Sequence[FactorRaster],
    area: SomeArea | None,
    cell_size: float | None,
    notify: Notify,
) -> Region:
    """Neighbourhoods are counted in cells, so the cells must be about as large as in training."""
    region, trained = choose_region(rasters, area, cell_size), model.card["cell_size_m"]
    size = cell_size_of(region.grid)
    if trained is None or math.isclose(size, trained, rel_tol=0.2):
        return region
    if cell_size is not None:
        raise InputError(
            f"The model was trained on cells of {trained:g} m. Leave out --cell-size, or train a new one."
        )
    notify(
        f"The factors have cells of {size:g} m, and were resampled to the {trained:g} m that the model was "
        "trained on. Slope and wetness change with the cell size that they are derived at."
    )
    return choose_region(rasters, area, trained)
