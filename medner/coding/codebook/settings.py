"""What the rule files on coding hold. Their own comments explain each field."""

from dataclasses import dataclass, field

from medner.disk import Toml
from medner.resources import data_folder
from medner.validation import checked

Named = dict[str, list[str]]  # a name, and the words that it stands for


@dataclass(frozen=True)
class Sides:
    right: str
    left: str
    both: str


@dataclass(frozen=True)
class OtherSense:
    terms: list[str]
    near: list[str]
    example: str


@dataclass(frozen=True)
class CodingWords:
    """A language's coding/words.toml."""

    short_singular: str
    plural: str
    ignored: list[str]
    negators: list[str]
    breaks: list[str]
    conjunctions: list[str]
    sides: Sides
    unsaid: list[str]
    modifiers: list[str]
    beside: list[str]
    graded: list[str]
    heads: list[str]
    vague: list[str]
    only_alone: list[str]
    not_sought: list[str]
    endings_not_sought: list[str]
    codes_not_sought: list[str]
    spelt: Named
    same: Named
    sites: Named
    coded_alike: Named
    wider: Named
    other_sense: list[OtherSense]
    uncoded: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapters:
    """rules/icd10.toml."""

    germs: tuple[str, ...]
    infections: tuple[str, ...]
    states: tuple[str, ...]
    external_causes: tuple[str, ...]
    of_some_patients: tuple[str, ...]
    weighty: tuple[str, ...]
    of_organs: tuple[str, ...]
    of_tissues: tuple[str, ...]
    of_no_site: tuple[str, ...]
    type_1_diabetes: str
    type_2_diabetes: str
    only_in_type_2: tuple[str, ...]
    operations: tuple[str, ...]
    imaging: tuple[str, ...]


_FILE = Toml(data_folder("rules") / "icd10.toml")
ICD10 = checked(Chapters, _FILE, _FILE)
