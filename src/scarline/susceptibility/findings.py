"""Put what was learned about a model into the form that `summary.json` and the page show."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from scarline.susceptibility import scores
from scarline.susceptibility.classes import classify
from scarline.susceptibility.evidence import Evidence
from scarline.susceptibility.explaining import response_curves
from scarline.susceptibility.models.fitting import Recipe, gini_importance, vif_rounds
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.validation import Validation, class_shares
from scarline.susceptibility.verdict import judge


def describe_models(
    evidence: Evidence, validation: Validation, recipes: Sequence[Recipe]
) -> dict[str, dict[str, Any]]:
    sample, (first, *_) = evidence.sample, recipes
    rounds = vif_rounds(sample, first.max_vif)
    gini = gini_importance(sample, rounds[-1], first.seed)
    collinear = {}
    for vifs, after in pairwise(rounds):
        (name,) = set(vifs) - set(after)
        collinear[name] = f"it repeats the others: its VIF is {vifs[name]:,.1f}, above {first.max_vif:g}"
    described = {}
    for name, model in validation.models.items():
        unused = dict.fromkeys(set(rounds[-1]) - set(model.encoding.names), "tuning did better without it")
        factors = [
            {
                "name": factor.name,
                "kind": factor.kind,
                "units": factor.units,
                "year": evidence.factor_years.get(factor.name),
                "used": factor.name in model.encoding.names,
                "vif": round(rounds[0][factor.name], 2),
                "vif_after_dropping": _rounded(rounds[-1].get(factor.name), 2),
                "gini_importance": _rounded(gini.get(factor.name), 4),
                "permutation_importance": validation.permutation[name][factor.name]
                if factor.name in model.encoding.names
                else None,
            }
            for factor in sample.encoding.factors
        ]
        years = {each: evidence.factor_years.get(each) for each in model.encoding.names}
        described[name] = {
            "model": name,
            "verdict": judge(name, evidence.facts, validation.splits, sample.is_placed, years),
            "fires": evidence.facts,
            "validation": validation.splits,
            "factors": factors,
            "left_out": evidence.left_out | collinear | unused,
            "response_curves": response_curves(
                model, evidence.background or sample.pairs(), evidence.class_names
            ),
            "settings": model.card["settings"],
            "mse_by_epoch": model.card.get("mse_by_epoch"),
            "tuning": validation.tuning.get(name),
        }
    return described


def score_saved(model: Model, evidence: Evidence) -> dict[str, Any]:
    pairs = evidence.sample.pairs()
    predicted = model.predict(pairs.columns_for(model.encoding))
    score = scores.describe(pairs.burned, predicted, pairs.block)
    score["classes"] = class_shares(
        pairs.burned, classify(predicted, model.card["breaks"]), evidence.facts["burned_share"]
    )
    counts = {name: evidence.facts[name] for name in ("presences", "absences", "effective_scars")}
    return {**counts, "block_size_m": evidence.block_size, "scores": {model.name: score}}


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
