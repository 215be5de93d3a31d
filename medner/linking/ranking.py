"""Score candidates: a logistic model of whether a concept is the mention's, fitted by `medner.training.ranker`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from rapidfuzz import fuzz

from medner.labels import SYMPTOM
from medner.linking.candidates import Candidate, Step
from medner.terminology.loose import Loosener
from medner.terminology.store import Hit

Features = dict[str, float]

CONTEXT = "mentioned_elsewhere"  # the document names the concept by another term
_CURATED_USES = 3  # a term that a terminology lists counts as much as one that annotators used this often
_KINDRED = {SYMPTOM: ("DISO", "Observation"), "Observation": ("DISO",), "Form": ("CHEM",)}


class Described(NamedTuple):
    candidate: Candidate
    features: Features


def fits(label: str | None, hit: Hit) -> bool:
    labels = hit.labels.split()
    return not label or not labels or label in labels or any(kin in labels for kin in _KINDRED.get(label, ()))


def describe(key: str, label: str | None, found: list[Candidate], loosen: Loosener) -> list[Described]:
    """Each candidate's features."""
    if not found:
        return []
    fitting = [item for item in found if fits(label, item.hit)]
    rivals = fitting or found
    surest = min(rivals, key=lambda item: list(Step).index(item.step)).step
    best_cosine, best_dense = max(item.cosine for item in found), max(item.dense for item in found)
    described = []
    for item in found:
        hit, step = item.hit, item.step
        features = {
            step.value: 1.0,
            "other_label": float(not fits(label, hit)),
            "outranked": float(list(Step).index(step) > list(Step).index(surest)),
            "prior": math.log1p(hit.concept_uses),
        }
        if step is Step.SIMILAR:
            ours, theirs = ([loosen.stem(word) for word in loosen.words(text)] for text in (key, hit.key))
            shared = len(set(ours) & set(theirs))
            features |= {
                "cosine": item.cosine,
                "cosine_gap": best_cosine - item.cosine,
                "ratio": fuzz.ratio(key, hit.key) / 100,
                "shared_words": shared / len(set(ours) | set(theirs)),
                "within_mention": float(shared == len(set(theirs))),
                "holds_mention": float(shared == len(set(ours))),
                "same_head": float(ours[0] == theirs[0]),
                "similar_share": hit.uses / hit.mentions if hit.mentions else 1.0,
                "similar_prior": math.log1p(hit.concept_uses),
                "kindred_terms": math.log(sum(o.cosine for o in found if o.hit.code == hit.code) / max(item.cosine, 0.01) + 0.01),
                "short": float(len(key) <= 4),
                "dense": item.dense,
                "dense_gap": best_dense - item.dense,
            }
        else:
            peers = [other.hit for other in (rivals if item in rivals else found) if other.step is step]
            uses = sum(peer.uses for peer in peers if peer.code == hit.code) or _CURATED_USES
            mentions = sum({(peer.key, peer.labels): peer.mentions for peer in peers}.values())
            share = uses / mentions if mentions else 1 / len({peer.code for peer in peers})
            features |= {"share": share, "sole": float(share == 1), "uses": math.log(min(uses, 20)), "abbreviation": float(len(key) <= 4)}
        described.append(Described(item, features))
    return described


def logit(features: Features, weights: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


def probability(score: float) -> float:
    return round(1 / (1 + math.exp(-score)), 3)
