"""Name fires, and follow them from one forecast to the next."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.fires import FRONT_LINK_M
from scarline.spread.situation import ActiveFire, Situation, place_name


@dataclass(frozen=True)
class Lineage:
    status: Literal["new", "continuing", "merged", "split"]
    merged_from: tuple[str, ...] = ()
    """The earlier fires that it took in, besides the one whose id it keeps."""
    split_from: str | None = None


def name_fires(fires: Sequence[ActiveFire], taken: Collection[str] = ()) -> dict[int, str]:
    """Name each fire after its position, by its number."""
    names, used = {}, set(taken)
    for fire in fires:
        place = place_name(fire.latitude, fire.longitude)
        choices = (f"{place}_{number}" if number > 1 else place for number in count(1))
        names[fire.number] = next(name for name in choices if name not in used)
        used.add(names[fire.number])
    return names


def follow_fires(
    situation: Situation, earlier_ids: Sequence[str], fronts: pd.DataFrame
) -> tuple[dict[int, str], dict[int, Lineage], list[int]]:
    """Return each fire's id and lineage by its number, and the earlier fires that no fire continues.

    Each earlier detection votes for the active fire that is now nearest to it, within 3 km. The pair with the
    most votes keeps the id, so the larger part of a merge or a split does.
    """
    active = np.flatnonzero(situation.fire >= 0)
    metres, nearest = sphere.tree(situation.points[active]).query(
        sphere.to_points(fronts["latitude"].to_numpy(), fronts["longitude"].to_numpy()),
        distance_upper_bound=FRONT_LINK_M,
    )
    linked = np.isfinite(metres)
    votes = pd.DataFrame(
        {"then": fronts["fire"].to_numpy()[linked], "now": situation.fire[active[nearest[linked]]]}
    )
    pairs = votes.groupby(["then", "now"]).size().sort_values(ascending=False, kind="stable").index

    ids: dict[int, str] = {}
    kept, parents = set(), defaultdict(list)
    for then, now in pairs:
        parents[now].append(earlier_ids[then])
        if now not in ids and then not in kept:
            ids[now] = earlier_ids[then]
            kept.add(then)

    def lineage(number: int) -> Lineage:
        others = tuple(parent for parent in parents[number] if parent != ids.get(number))
        if number in ids:
            return Lineage("merged" if others else "continuing", others)
        return Lineage("split", others[1:], others[0]) if others else Lineage("new")

    lineages = {fire.number: lineage(fire.number) for fire in situation.fires}
    ids |= name_fires([fire for fire in situation.fires if fire.number not in ids], earlier_ids)
    return ids, lineages, sorted(set(range(len(earlier_ids))) - set(votes["then"]))
