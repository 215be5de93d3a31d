"""The stages that run on rules alone, by name and in order."""

from collections.abc import Sequence

from medner.context.headings import SectionFinder
from medner.context.incidental import mark_incidental
from medner.context.sections import Sections, clear_headings
from medner.context.stage import Context
from medner.context.trimming import Trimming
from medner.draft import Step
from medner.pipeline.lexicons import linking_rules, listed_terms
from medner.privacy.stage import NotClinical
from medner.recognition.abbreviations.stage import Abbreviations
from medner.recognition.allergens import Allergens
from medner.recognition.exceptions import Exceptions
from medner.recognition.medicines import MedicineNames
from medner.recognition.merge import merge
from medner.recognition.patterns import PatternMatches
from medner.recognition.vote import vote
from medner.rules.patterns import PatternEngine
from medner.rules.phrases import keys_of
from medner.rules.schema import RuleBook
from medner.values.attachment import Attachment
from medner.values.habits import HabitMentions
from medner.values.regimens.stage import Regimens
from medner.values.regimens.values import RegimenValues
from medner.values.results.stage import Results, ResultValues, SoleOwners
from medner.values.results.vocabulary import ResultVocabulary
from medner.values.stage import Values


def rule_steps(book: RuleBook, policy: str, known: frozenset[str], own: Sequence[Step] = ()) -> list[Step]:
    """Everything between the recognisers and coding.

    `known` labels are the models'. The user's `own` stages run once the mentions are final.
    """
    engine = PatternEngine(book)
    result_words = ResultVocabulary(book)
    finding = frozenset(r for r in book.patterns if r.finds and not (r.trust == "fallback" and r.label in known))
    context = Context(book, policy)
    return [
        Step("patterns", PatternMatches(engine, finding)),
        Step("vote", vote),
        Step("merge", merge),
        *([] if policy == "model" else [Step("trimming", Trimming.of(book, context.cues))]),
        Step("sections", Sections(SectionFinder(book))),
        # The wards' own vocabulary mends the mentions, each stage after those that it can build on.
        Step("abbreviations", Abbreviations(book)),
        Step("listed terms", listed_terms(book.lang, bool(known))),
        Step("medicine names", MedicineNames(book)),
        Step("allergens", Allergens(book)),
        Step("results", Results(book, result_words)),
        Step("habits", HabitMentions(book)),
        Step("identifiers", NotClinical(book.lang)),
        Step("exceptions", Exceptions(book, linking_rules(book.lang)[0])),
        Step("headings", clear_headings),
        *own,
        Step("context", context),
        Step("incidental", mark_incidental, derived=True),
        Step("values", Values(book, engine), derived=True, sets_values=True),
        Step("attachment", Attachment(frozenset(keys_of(["<dose_of>"], book.lists)))),
        Step("regimens", Regimens(book)),
        Step("values of regimens", RegimenValues(book), derived=True, sets_values=True),
        Step("owners of results", SoleOwners(book, result_words)),
        Step("values of results", ResultValues(book, result_words), derived=True, sets_values=True),
    ]
