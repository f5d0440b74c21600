"""Say in plain words how far a map can be trusted."""

from collections.abc import Mapping, Sequence
from typing import Any

from scarline.susceptibility.inputs.names import shows_scars
from scarline.susceptibility.models.names import BASELINES, COORDINATES, TITLES

LITTLE_BELOW, GOOD_FROM = 0.7, 0.8
NO_SIGNAL_BELOW = 0.62
"""If no baseline reaches this, what a model gains from wide neighbourhoods is only where fires were."""
ONE_SCAR_SHARE, ONE_BLOCK_SHARE = 0.5, 0.67
FEWEST_SCARS = 5
UNJUDGED = "Skill on other fires cannot be judged."


def judge(
    model: str,
    fires: Mapping[str, Any],
    splits: Mapping[str, Any],
    is_placed: bool,
    years: Mapping[str, int | None],
) -> dict[str, Any]:
    """`skill` is good, moderate, little or unjudged. `years` dates the factors that the model uses."""
    spatial, later = splits.get("spatial"), splits.get("later_years")
    if obstacle := _obstacle(fires, spatial, is_placed):
        skill, headline, findings = "unjudged", UNJUDGED, [obstacle]
        if (random := splits["random"]["scores"][model])["auc"] < LITTLE_BELOW:
            skill, headline = "little", "This map has little skill."
            findings.insert(0, f"Even the optimistic random split gives only {_auc(random)}.")
    else:
        skill, headline, findings = _on_new_ground(model, splits["spatial"]["scores"])
    if later:
        score = later["scores"][model]
        findings.append(
            f"Trained on {_span(later['training_years'])} and tested on the fires of "
            f"{_span(later['test_years'])}, it scores {_auc(score)}."
        )
        if skill in ("good", "moderate") and _level(score) not in (skill, "good"):
            worse = "is weak" if _level(score) == "little" else "does less well"
            link = "and" if ", but" in headline else "but"
            headline = f"{headline.removesuffix('.')}, {link} {worse} on later fires."
            skill = "moderate"
            findings[-1] += " For planning, this lower figure is the better guide."
    elif skill in ("good", "moderate"):
        findings.append(
            "It was not tested on later fires, for lack of dated fires from several years. Skill on those "
            "is often much lower."
        )
    if skill != "little":
        findings += _hindsight(fires["years"], years)
    if "burned_cells" not in fires:
        headline = headline.replace("This map", "This model")
    return {"skill": skill, "headline": headline, "findings": findings}


def judge_applied(
    card: Mapping[str, Any],
    outside_share: float,
    strange: Sequence[str],
    same_ground: bool,
    test: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """`test` holds its scores on any fires given, and `strange` names factors far from training."""
    findings = [
        f"The verdict on its first map, from {card['fires']['name']}, was: “{card['verdict']['headline']}”"
    ]
    skill, headline = "unjudged", "This map comes from a saved model, and its skill here has not been tested."
    if card["verdict"]["skill"] == "little":
        skill, headline = "little", "This map has little skill."
    if test is None:
        findings.append("To test it, give --fires that it was not trained on.")
    else:
        (score,) = test["scores"].values()
        findings.insert(0, f"On the fires given it scores {_auc(score)}.")
        if test["effective_scars"] < FEWEST_SCARS:
            findings.insert(
                1, "Too few separate fires make up most of the burned area for that to hold for others."
            )
        elif _level(score) == "little" or not same_ground:
            skill = _level(score)
            headline = f"This map has {skill} skill on the fires given."
        if same_ground:
            findings.insert(
                1,
                "The model was trained on this ground. If it was trained on these fires too, that score "
                "means nothing.",
            )
    if strange:
        findings.insert(
            0,
            f"Check the units of {' and '.join(strange)}: nearly every value here was rare or unseen in "
            "training.",
        )
    if (strange or outside_share > 0.5) and skill == "unjudged":
        headline = "The saved model has seen little like this area, so do not rely on this map."
    if outside_share > 0.1:
        findings.append(
            f"On {outside_share:.0%} of the area the factors lie outside the training data, and the map is a "
            "guess."
        )
    return {"skill": skill, "headline": headline, "findings": findings}


def _obstacle(fires: Mapping[str, Any], spatial: Mapping[str, Any] | None, is_placed: bool) -> str | None:
    optimistic = "Every score below mostly shows how well the model has memorised where they were."
    if not is_placed:
        return "The table has no positions, so only the optimistic random split is possible."
    if fires["largest_scar_share"] > ONE_SCAR_SHARE:
        return (
            f"One scar is {fires['largest_scar_share']:.0%} of the burned area, so the model describes that "
            "scar more than fire in general, whatever it scores below. Add more years, or a larger area."
        )
    if fires["effective_scars"] < FEWEST_SCARS:
        return f"A few scars make up most of the burned area. {optimistic} Add more years of fires."
    if spatial is None or spatial["largest_block_share"] > ONE_BLOCK_SHARE:
        return f"The fires lie too close together to hold some out. {optimistic}"
    return None


def _level(score: Mapping[str, Any]) -> str:
    low = score["interval_95"][0]
    if score["auc"] < LITTLE_BELOW or low <= 0.5:
        return "little"
    return "good" if score["auc"] >= GOOD_FROM and low >= LITTLE_BELOW else "moderate"


def _on_new_ground(model: str, scores: Mapping[str, Any]) -> tuple[str, str, list[str]]:
    score, place = scores[model], scores[COORDINATES]
    skill = _level(score)
    findings = [
        f"On blocks of ground that it never saw, it scores {_auc(score)}, where 0.5 is chance and 1 is "
        "perfect."
    ]
    beats_place = score["gain_over_coordinates_95"][0] > 0
    best = max(BASELINES, key=lambda name: scores[name]["auc"])
    # Smooth factors of any kind can spell out a position, except to a linear model.
    linear = scores["logistic"]
    has_signal = linear["interval_95"][0] > 0.5 and scores[best]["auc"] >= NO_SIGNAL_BELOW
    if skill != "little" and not beats_place and not has_signal:
        findings.append(
            f"But coordinates alone score {place['auc']:.2f}, and logistic regression, which cannot memorise "
            f"places, only {linear['auc']:.2f}. The map shows that fires lie near other fires, as it would "
            "with meaningless factors. A map of past fires would serve as well. Do not read its factors as "
            "causes, or apply it elsewhere."
        )
        return "little", "This map has little skill beyond showing where fires have been.", findings
    if skill == "little":
        findings.append(
            f"Coordinates alone score {place['auc']:.2f}, and the factors at each cell "
            f"{scores[best]['auc']:.2f}."
        )
        findings.append(
            "These factors barely tell where fires were, so do not plan by it. Check that the fires and "
            "factors line up, or try other factors."
        )
        return skill, "This map has little skill.", findings
    headline = f"This map has {skill} skill on new ground."
    if beats_place:
        findings.append(
            f"Coordinates alone score {place['auc']:.2f}, so the factors tell more than where fires have "
            "been."
        )
    else:
        skill = "moderate"
        headline = "This map has moderate skill on new ground, but may only show where fires have been."
        findings.append(
            f"Coordinates alone score {place['auc']:.2f}, and it does not clearly beat that. The model may "
            "have memorised where fires were, so do not read its factors as causes, or apply it elsewhere."
        )
    if scores[best]["auc"] > score["auc"] + 0.02:
        findings.append(f"{TITLES[best]} does better here ({scores[best]['auc']:.2f}): try --model {best}.")
    return skill, headline, findings


def _hindsight(fire_years: list[int] | None, years: Mapping[str, int | None]) -> list[str]:
    effect = "so the model may be reading old scars, and its scores may be too high"
    findings, undated = [], []
    for name, year in years.items():
        if not shows_scars(name):
            continue
        if year is None or fire_years is None:
            undated.append(name)
        elif year >= fire_years[0]:
            findings.append(
                f"{name} is from {year}, and the fires began in {fire_years[0]}, {effect}. Compare a run "
                f"with --exclude {name}."
            )
    if undated:
        findings.append(
            f"It is not known whether {' and '.join(undated)} predate{'s' * (len(undated) == 1)} the fires. "
            "A later layer shows their scars, and flatters the scores."
        )
    return findings


def _auc(score: Mapping[str, Any]) -> str:
    low, high = score["interval_95"]
    return f"an AUC of {score['auc']:.2f} (95% interval {low:.2f} to {high:.2f})"


def _span(years: list[int]) -> str:
    return " to ".join(map(str, sorted(set(years))))
