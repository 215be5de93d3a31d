"""A drug's details as the steps of its regimen, each with the daily dose that follows from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from medner.coding.medicines.lists import Medicine
from medner.document import Entity, Value
from medner.values.numbers import plain
from medner.values.regimens.strengths import MILLIGRAMS, MOST_PIECES, PACK, PIECES, is_absurd, unit_of

_NO_AMOUNT = ("%", "[drp]")
_HOURLY = 24  # times a day: from this on, it is a rate of flow


class Amount(NamedTuple):
    number: float
    unit: str


@dataclass
class RegimenStep:
    """What is taken over one stretch of time. A later step of a taper may leave its `strength` to an earlier one."""

    details: list[Entity] = field(default_factory=list)
    strength: Entity | None = None

    def labelled(self, label: str) -> list[Entity]:
        return [detail for detail in self.details if detail.label == label]


def is_count(dose: Entity) -> bool:
    return (dose.value or {}).get("unit") in PIECES


def steps_of(details: Sequence[Entity], says_then: Callable[[Entity, Entity], bool]) -> list[RegimenStep]:
    """A new step starts after "luego", or once a step has its duration and the dosing starts again."""
    steps = [RegimenStep()]
    for detail in details:
        step = steps[-1]
        has_dosing = step.labelled("Dose") or step.labelled("Frequency")
        if has_dosing and detail.label in ("Dose", "Frequency", "Duration"):
            repeats = any(_same_role(detail, earlier) for earlier in step.details)
            is_over = step.details[-1].label == "Duration" or detail.label == "Duration"
            if says_then(step.details[-1], detail) or (repeats and is_over and step.labelled("Duration")):
                steps.append(RegimenStep(strength=step.strength))
        steps[-1].details.append(detail)
        steps[-1].strength = next((d for d in steps[-1].labelled("Dose") if not is_count(d)), steps[-1].strength)
    return steps


def _same_role(one: Entity, other: Entity) -> bool:
    return one.label == other.label or (one.label == "Dose" and other.label == "Frequency")


class Intake(NamedTuple):
    """Doses that are taken together, and the frequencies that say when."""

    doses: list[Value]
    frequencies: list[Value]


def intakes_of(step: RegimenStep) -> list[Intake]:
    """ "1 con el desayuno y medio con la cena" has two, and so has "desayuno 1, cena 2"."""
    dosing = [detail for detail in step.details if detail.label in ("Dose", "Frequency")]
    counts = [detail for detail in dosing if detail is not step.strength]
    moment_first = len(counts) > 1 and counts[0].label == "Frequency" and counts[-1].label == "Dose"
    moment_first = moment_first and (is_count(counts[-1]) or dosing[0].label == "Frequency")
    opener, intakes = "Frequency" if moment_first else "Dose", [Intake([], [])]
    for detail in dosing:
        if detail.label == opener and intakes[-1].frequencies and intakes[-1].doses:
            intakes.append(Intake([], []))
        (intakes[-1].doses if detail.label == "Dose" else intakes[-1].frequencies).append(detail.value or {})
    return intakes


def times_a_day(step: RegimenStep) -> float | None:
    intakes = [intake for intake in intakes_of(step) if intake.frequencies]
    if len(intakes) > 1 and not _are_moments(intakes):
        return intakes[0].frequencies[0].get("per_day")
    taken = [intake for intake in intakes if all(dose.get("amount") != 0 for dose in intake.doses)]
    rates = [max(frequency.get("per_day", 0) for frequency in intake.frequencies) for intake in taken]
    weekly = any("timex" in value and "per_day" not in value for intake in intakes for value in intake.frequencies)
    return sum(rates) if not weekly and 0 < sum(rates) <= _HOURLY else None


def _are_moments(intakes: list[Intake]) -> bool:
    moments = [moment for intake in intakes for value in intake.frequencies for moment in value.get("moments", [])]
    timed = all(len(intake.frequencies) == 1 and "moments" in intake.frequencies[0] for intake in intakes)
    return timed and len(moments) == len(set(moments))


def daily_dose(step: RegimenStep, medicine: Medicine | None, divided: bool) -> Amount | None:
    """Only where it follows beyond doubt. Masses are in mg. A `divided` dose is the whole day's."""
    intakes = intakes_of(step)
    intakes = [intake for intake in intakes if not _is_by_body_size(intake)] or intakes
    strength = step.strength.value or {} if step.strength else {}
    amounts = [_daily(intake, strength, medicine, divided) for intake in intakes]
    totals = [_in_milligrams(amount) for amount in amounts if amount]
    if len(totals) < len(amounts) or len({total.unit for total in totals}) != 1:
        return None
    if len(intakes) > 1 and not _are_moments(intakes):  # "3 g al día (1 g cada 8 horas)" says one thing twice
        return totals[0] if len(set(totals)) == 1 and intakes[0].frequencies != intakes[1].frequencies else None
    total = plain(sum(total.number for total in totals))
    return Amount(total, totals[0].unit) if total else None


def _is_by_body_size(intake: Intake) -> bool:
    """Beside an amount, it only says how that was worked out: "80 mg cada 12 h (1 mg/kg)"."""
    return any((dose.get("unit") or "").endswith(("/kg", "/m2")) for dose in intake.doses)


def _daily(intake: Intake, strength: Value, medicine: Medicine | None, divided: bool) -> Amount | None:
    values = [*intake.doses, *([strength] if strength else [])]
    if any("amount" not in value or {"amount_max", "amounts", "comparator"} & set(value) for value in values):
        return None
    counts = [value["amount"] for value in intake.doses if value["unit"] in PIECES]
    if counts and min(counts) >= PACK:
        return None
    counts = [count for count in counts if count < PACK]
    strengths = [value for value in intake.doses if value["unit"] not in PIECES]
    schedule = next((value for value in intake.frequencies if "schedule" in value), None)
    if schedule and ("unit" in schedule or max(schedule["schedule"]) > MOST_PIECES):
        return _scheduled_amounts(schedule, strength, medicine) if len(intake.frequencies) == 1 and not counts else None
    each = _each_time(strengths, strength, counts)
    if each is None or (medicine and is_absurd(each.number, each.unit, medicine)):
        return None
    if each.unit.endswith("/d"):
        return Amount(each.number, each.unit.removesuffix("/d"))
    times = _times(intake.frequencies, counts, each.unit, divided)
    mass, _, per = each.unit.partition("/")
    return (
        Amount(each.number * times, each.unit)
        if times and per in ("", "kg", "m2") and mass not in _NO_AMOUNT and mass[0] != "{"
        else None
    )


def _each_time(strengths: list[Value], of_the_step: Value, counts: list[float]) -> Amount | None:
    strengths = strengths or ([of_the_step] if of_the_step else [])
    if len(counts) > 1 or not strengths or not all(value["unit"] for value in strengths):
        return None
    if strengths[-1]["unit"] == "mL" and not counts and (solution := _per_millilitre(of_the_step)):
        return Amount(solution.number * strengths[-1]["amount"], solution.unit)
    if len({(value["amount"], value["unit"]) for value in strengths}) > 1:
        return None
    return Amount(strengths[0]["amount"] * (counts[0] if counts else 1), strengths[0]["unit"] or "")


def _per_millilitre(strength: Value) -> Amount | None:
    """Of "250 mg/5 ml", whose unit is "mg/(5.mL)"."""
    mass, _, per = (strength["unit"] or "").partition("/")
    size = per.strip("()").removesuffix("mL").strip(".")
    is_solution = per.strip(")").endswith("mL") and (size.isdigit() or not size)
    return Amount(strength["amount"] / (int(size or 1) or 1), mass) if is_solution else None


def _times(frequencies: list[Value], counts: list[float], unit: str, divided: bool) -> float | None:
    """How many of the dose make a day."""
    rates = [frequency.get("per_day") for frequency in frequencies]
    if not rates or any(rate is None or rate >= _HOURLY for rate in rates):
        return None
    if divided:
        return 1 if 1 in rates or any("freq" in frequency for frequency in frequencies) else None
    schedules = [frequency["schedule"] for frequency in frequencies if "schedule" in frequency]
    if schedules:
        entries = set(schedules[0]) - {0}
        agrees = len(schedules) == 1 and len(set(rates)) == 1
        if counts and entries == set(counts):  # "medio comprimido (1/2-0-1/2)" says the count twice
            return rates[0] if agrees else None
        is_plain = entries == {1} or (not counts and unit in MILLIGRAMS)
        return sum(schedules[0]) if agrees and is_plain else None
    if len(set(rates)) == 1:
        moments = [frequency["moments"] for frequency in frequencies if "moments" in frequency]
        return rates[0] if all(other == moments[0] for other in moments) else None
    # "2 comprimidos al día, en desayuno y cena": the count is the day's.
    return 1 if len(rates) == 2 and rates[0] == 1 and "moments" not in frequencies[0] and counts == rates[1:] else None


def _scheduled_amounts(schedule: Value, strength: Value, medicine: Medicine | None) -> Amount | None:
    """ "Lyrica 25-0-75" gives amounts, not tablets."""
    entries = [entry for entry in schedule["schedule"] if entry]
    if written := schedule.get("unit"):
        return None if written in _NO_AMOUNT else Amount(sum(entries), written)
    units = {unit_of(entry, medicine) if medicine else None for entry in entries}
    unit = strength.get("unit") if strength else units.pop() if len(units) == 1 else None
    fits = not strength or strength["amount"] in (*entries, sum(entries))
    small_are_amounts = unit not in MILLIGRAMS or min(entries) > 2
    return Amount(sum(entries), unit) if unit and "/" not in unit and fits and small_are_amounts else None


def _in_milligrams(amount: Amount) -> Amount:
    mass = amount.unit.partition("/")[0]
    if mass not in MILLIGRAMS:
        return amount
    return Amount(plain(amount.number * MILLIGRAMS[mass]), "mg" + amount.unit.removeprefix(mass))
