"""The briefing in words, the same on the page, the sheets, the KML and the terminal."""

from datetime import datetime
from typing import TYPE_CHECKING

import pandas as pd

from scarline.spread.briefing.heading import Heading
from scarline.spread.briefing.lineage import Lineage
from scarline.spread.briefing.threats import LOW
from scarline.spread.fire import Fire

if TYPE_CHECKING:
    from scarline.spread.briefing.review import Review

NAMED_THREATS = 4


def hectares(value: float | None) -> str:
    return "?" if value is None else f"{value:,.0f}"


def chance(probability: float | None) -> str:
    if probability is None:
        return "not forecast"
    return "under 1%" if probability < LOW else f"{min(probability, 0.99):.0%}"


def short_heading(heading: Heading) -> str:
    return (
        f"{heading.direction or 'unclear'}, {heading.possible_km:.1f} km" if heading.possible_km else "little"
    )


def facts(fire: Fire, threats: bool = True) -> dict[str, str]:
    coming = fire.next_overpass
    grew = "Growth unknown" if fire.growth_24h_ha is None else f"Grew {fire.growth_24h_ha:,.0f} ha"
    found = {
        "Last 24 h": f"{grew}, with {_count(fire.detections_24h, 'detection')}.",
        "Next 24 h": f"Expect {fire.new_ground_ha:,.0f} ha of new ground, {fire.expected_ha:,.0f} ha in all.",
        "Heading": _heading(fire.heading),
        "In the way": _threats(fire) if threats else None,
        "Last seen": _both_clocks(fire, fire.last_seen),
        "Next overpass": coming and f"About {_both_clocks(fire, coming.time)}, by {coming.satellite}",
        "History": fire.lineage and _lineage(fire.lineage),
    }
    return {label: text for label, text in found.items() if text}


def verdict(review: "Review") -> str:
    subject = f"The forecast of {review.as_of:%Y-%m-%d %H:%M} UTC"
    if not (score := review.score):
        return f"{subject} has no score."
    so_far = "" if review.is_over else " so far"
    area = (
        f"expected {score['expected_ha']:,.0f} ha, and {score['observed_ha']:,.0f} ha were detected{so_far}"
    )
    ours, baseline = score["average_precision"], score["persistence_average_precision"]
    if ours is None:
        return f"{subject} {area}."
    outcome = "beat" if ours > 1.05 * baseline else "lost to" if ours < 0.95 * baseline else "matched"
    return (
        f"{subject} {outcome} persistence: average precision {ours:.2f} against {baseline:.2f}. It {area}, "
        f"{score['share_foreseen']:.0%} of them where it gave 5% or more."
    )


def _heading(heading: Heading) -> str:
    if not heading.possible_km:
        return "No new ground reaches 5%."
    way = f"Toward {heading.direction}" if heading.direction else "No clear direction"
    likely = f"20% up to {heading.likely_km:.1f} km out, and " if heading.likely_km else ""
    return f"{way}. The chance is {likely}5% up to {heading.possible_km:.1f} km{'' if likely else ' out'}."


def _threats(fire: Fire) -> str:
    named = [f"{threat.name} ({chance(threat.probability)})" for threat in fire.threats[:NAMED_THREATS]]
    more = len(fire.threats) - len(named)
    return ", ".join(named) + (f" and {more:,} more" if more else "")


def _both_clocks(fire: Fire, time: pd.Timestamp) -> str:
    local = fire.local(time)
    return f"{local:%d %b %H:%M} {_zone(local)} ({time:%d %b %H:%M} UTC)"


def _zone(time: datetime) -> str:
    name = f"{time:%Z}"
    return name if name.isalpha() else f"UTC{name}"


def _lineage(lineage: Lineage) -> str:
    parts = [f"Split from {lineage.split_from}."] if lineage.split_from else []
    parts += [f"Merged with {', '.join(lineage.merged_from)}."] if lineage.merged_from else []
    return " ".join(parts) or ("New since the previous forecast." if lineage.status == "new" else "")


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
