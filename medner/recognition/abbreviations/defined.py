"""The senses that a note gives its own short forms, as in "fosfatasa alcalina (FA)"."""

from medner.draft import Draft
from medner.labels import DETAILS, SYMPTOM
from medner.text.definitions import definitions
from medner.text.tokens import Gap, Tokens

_LONGEST_CONNECTIVE = 3  # letters: "de", "of", "con"
_MOST_WORDS = 12


def defined_in(draft: Draft) -> dict[str, str]:
    """Each short form that the note defines, with its long form, whether or not that is a mention."""
    doc, tokens = draft.doc, draft.tokens
    if "(" not in doc.text:
        return {}
    defined = {}
    for i in [i for i, key in enumerate(tokens.keys[:-2]) if key == "("]:
        short = tokens.words[i + 1]
        bracketed = tokens.keys[i + 2] == ")" and short.isupper() and len(short) > 1
        if bracketed and short not in defined and (first := _spelt_out_from(tokens, i)) is not None:
            defined[short] = " ".join(doc.text[slice(*tokens.offsets(first, i))].split())
    named = (entity for entity in doc.entities if entity.label != SYMPTOM and entity.label not in DETAILS)
    for short, long in definitions(doc.text, named).items():
        defined[short] = long.surface
    return defined


def _spelt_out_from(tokens: Tokens, bracket: int) -> int | None:
    """The first of the words before a bracket whose initials are the short form in it."""
    letters = list(tokens.keys[bracket + 1])
    for i in range(bracket - 1, max(-1, bracket - _MOST_WORDS), -1):
        key = tokens.keys[i]
        if not key.isalpha() or tokens.gaps[i + 1] >= Gap.SENTENCE:
            return None
        if len(key) > _LONGEST_CONNECTIVE:
            if key[0] != letters.pop():
                return None
            if not letters:
                return i
    return None
