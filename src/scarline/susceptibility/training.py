"""Train and validate the models asked for, and map with each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scarline.layers.grid import cell_size_of, extent
from scarline.progress import Progress
from scarline.susceptibility.classes import natural_breaks
from scarline.susceptibility.evidence import Evidence
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.mapping import map_region
from scarline.susceptibility.models.storage import CARD_FACTS
from scarline.susceptibility.result import Map
from scarline.susceptibility.tiles import Region
from scarline.tasks import Runner


@dataclass(frozen=True)
class Training:
    names: Sequence[str]
    seed: int
    max_vif: float
    tune_s: float | None
    progress: Progress

    def maps(
        self, evidence: Evidence, where: tuple[Sequence[FactorRaster], Region, Runner] | None = None
    ) -> Iterator[Map]:
        # scikit-learn and LightGBM take a second to load, and a saved model needs neither.
        from scarline.susceptibility.findings import describe_models
        from scarline.susceptibility.models.fitting import Recipe
        from scarline.susceptibility.validation import validate

        recipes = [Recipe(name, self.seed, self.max_vif) for name in self.names]
        validation = validate(evidence, recipes, self.tune_s, self.progress)
        for name, facts in describe_models(evidence, validation, recipes).items():
            model = validation.models[name]
            surfaces = map_region(model, *where) if where else None
            grid = surfaces and surfaces.region.grid
            card = {
                **model.card,
                **{fact: facts[fact] for fact in CARD_FACTS},
                "breaks": surfaces.breaks
                if surfaces
                else natural_breaks(model.predict(evidence.sample.columns_for(model.encoding))),
                "cell_size_m": grid and cell_size_of(grid),
                "bounds_degrees": grid and extent(grid),
            }
            yield Map(replace(model, card=card), facts, surfaces, evidence.sample.xy[evidence.sample.burned])
