"""Score candidates: a logistic model of whether a concept is the mention's, fitted with the term encoder."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rapidfuzz import fuzz

from medner.coding.linking.candidates import Candidate, MatchKind
from medner.coding.terminology.loose import Loosener
from medner.coding.terminology.store import StoredTerm
from medner.labels import SYMPTOM

Features = dict[str, float]

CONTEXT = "mentioned_elsewhere"  # the document names the concept by another term
_CURATED_USES = 3  # a term that a terminology lists counts as much as one that annotators used this often
_KINDRED = {SYMPTOM: ("DISO", "Observation"), "Observation": ("DISO",), "Form": ("CHEM",)}


class Described(NamedTuple):
    candidate: Candidate
    features: Features


def fits(label: str | None, hit: StoredTerm) -> bool:
    labels = hit.labels.split()
    return not label or not labels or label in labels or any(kin in labels for kin in _KINDRED.get(label, ()))


def describe(key: str, label: str | None, found: list[Candidate], loosen: Loosener) -> list[Described]:
    """Each concept's nearest term, with the concept's features."""
    by_concept: defaultdict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for item in sorted(found, key=lambda item: (not fits(label, item.hit), item.step, -item.cosine)):
        by_concept[item.hit.system, item.hit.code].append(item)
    if not found:
        return []
    surest = min(item.step for item in [item for item in found if fits(label, item.hit)] or found)
    best_cosine, best_dense = max(item.cosine for item in found), max(item.dense for item in found)
    described = []
    for items in by_concept.values():
        nearest = items[0]
        features = {
            nearest.step.name.lower(): 1.0,
            "other_label": float(not fits(label, nearest.hit)),
            "outranked": float(nearest.step > surest),
        }
        if nearest.step is MatchKind.SIMILAR:
            dense = max(item.dense for item in items)
            features |= _similarity(key, items, loosen)
            features |= {"cosine_gap": best_cosine - nearest.cosine, "dense": dense, "dense_gap": best_dense - dense}
        else:
            features |= _usage(key, label, nearest, found)
        described.append(Described(nearest, features))
    return described


def _usage(key: str, label: str | None, item: Candidate, found: list[Candidate]) -> Features:
    """How much of this spelling's use goes to the concept, and how much of all its close spellings' use."""
    rivals = [
        other
        for other in found
        if other.step is not MatchKind.SIMILAR and fits(label, other.hit) == fits(label, item.hit)
    ]

    def tally(hits: list[StoredTerm]) -> tuple[int, float]:
        uses = sum(hit.uses for hit in hits if hit.code == item.hit.code) or _CURATED_USES
        mentions = sum({(hit.key, hit.labels): hit.mentions for hit in hits}.values())
        return uses, uses / mentions if mentions else 1 / len({hit.code for hit in hits})

    uses, share = tally([other.hit for other in rivals if other.step is item.step])
    return {
        "share": share,
        "sole": float(share == 1),
        "wider_share": tally([other.hit for other in rivals])[1],
        "uses": math.log(min(uses, 20)),
        "abbreviation": float(len(key) <= 4),
        "prior": math.log1p(min(item.hit.concept_uses, 50)),
    }


def _similarity(key: str, items: list[Candidate], loosen: Loosener) -> Features:
    """Words are compared by their beginnings, so that "radiológica" meets "radiología"."""
    hit, cosine = items[0].hit, items[0].cosine
    ours, *terms = (
        [loosen.stem(word)[:6] for word in loosen.words(text)] for text in (key, *(item.hit.key for item in items))
    )
    mention, theirs = set(ours), set(terms[0])
    return {
        "cosine": cosine,
        "second_cosine": max((item.cosine for item in items if item.hit.key != hit.key), default=0),
        "ratio": fuzz.ratio(key, hit.key) / 100,
        "name_ratio": fuzz.token_sort_ratio(key, hit.name.lower()) / 100,
        "shared_words": max(len(mention.intersection(term)) / len(mention.union(term)) for term in terms),
        "covered": len("".join(mention & set().union(*terms))) / len("".join(mention)),
        "says_no_more": float(set(map(loosen.stem, loosen.words(hit.key))) <= set(map(loosen.stem, loosen.words(key)))),
        "within_mention": float(any(mention.issuperset(term) for term in terms)),
        "holds_mention": float(mention <= theirs),
        "same_head": float(any(ours[0] == term[0] for term in terms)),
        "one_word_of_many": float(len(theirs) == 1 < len(mention)),
        "long_mention": math.log(len(mention)),
        "similar_share": hit.uses / hit.mentions if hit.mentions else 1.0,
        "similar_prior": math.log1p(min(hit.concept_uses, 50)),
        "kindred_terms": math.log(len(items)),
        "short": float(len(key) <= 4),
        "initials": float(any("".join(word[0] for word in term) == key for term in terms)),
    }


def logit(features: Features, weights: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


def probability(score: float) -> float:
    return round(1 / (1 + math.exp(-score)), 3)
