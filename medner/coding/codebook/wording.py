"""Reduce a mention to the stems that decide its code."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import astuple
from functools import lru_cache

from medner.coding.codebook.settings import CodingWords
from medner.coding.terminology.loose import Loosener
from medner.text.keys import phrase_key

Stems = tuple[str, ...]

DENIED = "!"  # before a stem that a negator governs


class Wording:
    """`settings` is a language's coding/words.toml.

    A *form* is one token without its inflection. *Stems* are what remains of forms once each synonym has its
    one name and the words that say nothing are gone.

    >>> from medner.pipeline.lexicons import shelf
    >>> stems = shelf("es").wording.stems
    >>> stems("quistes renales") == stems("Quiste en el riñón")
    True
    """

    def __init__(self, settings: CodingWords, loosen: Loosener) -> None:
        self._loosen, self._short = loosen, re.compile(settings.short_singular)
        self._plural = settings.plural
        # Folded forms are in lower case, so none can meet these.
        self._spelt = {
            phrase_key(word): phrase_key(name).upper()
            for name, words in settings.spelt.items()
            for word in (name, *words)
        }
        self.stems = lru_cache(maxsize=1 << 15)(self._stems)
        self.reduce_run = lru_cache(maxsize=1 << 13)(self.reduce)  # runs of modifiers repeat
        self.form = lru_cache(maxsize=1 << 16)(self._form)
        self._chunk = lru_cache(maxsize=1 << 16)(self._forms_of_chunk)
        self._negators = {form for word in settings.negators for form in self.forms(word)}
        self._phrases = self._replacements(settings)
        self._alike = {
            self.stems(word)[0]: self.stems(name)[0] for name, words in settings.coded_alike.items() for word in words
        }
        self.breaks, self.modifiers = self._stem_set(settings.breaks), self._stem_set(settings.modifiers)
        self.heads, self.sites = self._stem_set(settings.heads), self._stem_set(settings.sites)
        self.unsaid = self._stem_set(settings.unsaid)
        self._wider = {
            self.stems(word)[0]: self.stems(wider) for wider, words in settings.wider.items() for word in words
        }
        self.sites |= {word for word, wider in self._wider.items() if not self.sites.isdisjoint(wider)}
        self.sides = self._stem_set(astuple(settings.sides))
        self.both_sides = self.stems(settings.sides.both)[0]
        self._graders = {form for word in settings.graded for form in self.forms(word)}
        self.qualifies = lru_cache(maxsize=1 << 15)(self._qualifies)
        self.vague, self.only_alone = self._stem_set(settings.vague), self._stem_set(settings.only_alone)
        self._uncoded = {frozenset(self.stems(term)) for term in settings.uncoded}
        self.beside = self.sites | self.sides | self._stem_set(settings.beside)
        joiners = (rf"\s{word}\s" if word.isalpha() else re.escape(word) for word in settings.conjunctions)
        self._conjunction = re.compile("|".join(joiners), re.IGNORECASE)
        self.conjunctions = frozenset(map(phrase_key, settings.conjunctions))

    def _replacements(self, settings: CodingWords) -> dict[str, list[tuple[Stems, Stems]]]:
        """By first form: each phrase, longest first, with what stands for it."""
        meant: dict[Stems, Stems] = dict.fromkeys(map(self.forms, settings.ignored), ())
        meant |= {
            self.forms(phrase): self.forms(name)
            for name, phrases in (*settings.same.items(), *settings.sites.items())
            for phrase in phrases
        }
        phrases = defaultdict(list)
        for forms in sorted(meant, key=len, reverse=True):
            phrases[forms[0]].append((forms, meant[forms]))
        return dict(phrases)

    def _stem_set(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(stem for word in words for stem in self.stems(word))

    def _form(self, key: str) -> str:
        """Short words are left as they are, so one is read as its plural, to meet that."""
        if key in self._spelt:
            return self._spelt[key]
        stem = self._loosen.stem(key)
        return self._loosen.stem(key + self._plural) if stem == key and self._short.fullmatch(key) else stem

    def _forms_of_chunk(self, chunk: str) -> Stems:
        return tuple(map(self.form, phrase_key(chunk).split()))

    def forms(self, text: str) -> Stems:
        return sum(map(self._chunk, text.split()), ())

    def _stems(self, text: str) -> Stems:
        return self.reduce(self.forms(text))

    def reduce(self, forms: Stems) -> Stems:
        """The distinct stems, in their order."""
        stems: list[str] = []
        place, denied = 0, False
        while place < len(forms):
            form = forms[place]
            length, meant = 1, [form] if form[-1].isalnum() else []
            for phrase, replacement in self._phrases.get(form, ()):
                if forms[place : place + len(phrase)] == phrase:
                    length, meant = len(phrase), list(replacement)
                    break
            place += length
            if length == 1 and form in self._negators:
                denied = True
            elif denied and meant:
                stems += [DENIED + meant[0], *meant[1:]]
                denied = False
            else:
                stems += meant
        return tuple(dict.fromkeys(stems))

    def _qualifies(self, form: str) -> bool:
        """Whether the word may stand in a run of modifiers beside a mention."""
        return form.isalnum() and form not in self._negators and self.beside.issuperset(self.reduce((form,)))

    @property
    def known_forms(self) -> frozenset[str]:
        """The words that the rules name, whether or not a term has them."""
        return self.modifiers.union(*(forms for phrases in self._phrases.values() for forms, _ in phrases))

    def grades(self, form: str) -> bool:
        """Whether a number after this word is a stage or a type."""
        return form in self._graders

    def denies(self, form: str) -> bool:
        return form in self._negators

    def without_modifiers(self, stems: Iterable[str]) -> Stems:
        return tuple([stem for stem in stems if stem not in self.modifiers])

    def is_bare(self, stems: Iterable[str]) -> bool:
        """Whether they are no more than a head word and its modifiers, as "insuficiencia leve" is."""
        content = self.without_modifiers(stems)
        return len(content) <= 1 and self.heads.issuperset(content)

    def is_vague(self, stems: Stems) -> bool:
        """Whether they say too little for any code of a classification, as "masa sólida" does."""
        return self.vague.issuperset(self.classified(self.without_modifiers(stems)))

    def is_only_alone(self, stems: Collection[str]) -> bool:
        """Whether they are a word that names a disease only where nothing but modifiers goes with it."""
        return not self.only_alone.isdisjoint(stems) and len(self.without_modifiers(stems)) == 1

    def is_uncoded(self, stems: Stems) -> bool:
        """Whether the language lists them, with or without modifiers, as no diagnosis."""
        return frozenset(stems) in self._uncoded or frozenset(stems) - self.modifiers in self._uncoded

    def widened(self, stems: Stems) -> list[Stems]:
        """The mention with one word in turn, and then all, made more general: a pain in the calf is one in the leg."""
        if not (narrow := [stem for stem in stems if stem in self._wider]):
            return []
        choices = [{stem} for stem in narrow] + ([set(narrow)] if len(narrow) > 1 else [])
        return [
            tuple(dict.fromkeys(new for stem in stems for new in (self._wider[stem] if stem in chosen else (stem,))))
            for chosen in choices
        ]

    def members(self, text: str) -> list[str]:
        """The parts of a text between its conjunctions."""
        return [part for part in self._conjunction.split(text) if part.strip()] or [text]

    def classified(self, stems: Stems) -> Stems:
        """The stems as a classification sees them: to ICD-10, a carcinoma is a cancer."""
        if self._alike.keys().isdisjoint(stems):
            return stems
        return tuple(dict.fromkeys([self._alike.get(stem, stem) for stem in stems]))
