"""What a column's name suggests. A name only tips the balance: every check also reads the cells."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEYS = _words("id uuid guid identifier")
_KEY_ENDINGS = _KEYS | _words("no nr num nbr number code key name ref")
_SUBJECTS = _words(
    "patient subject subj participant person individual respondent volunteer customer cust client user "
    "member donor student pupil employee player athlete speaker author writer animal mouse rat borrower "
    "applicant policyholder infant child"
)
_SUBJECTS_WITH_KEY = _SUBJECTS | _words("pat pt family household account device driver case mother twin")
_SUBJECT_KEYS = _words("mrn pid ptid uid usubjid eid ssn email username")
_ROW_NUMBERS = _words("row rownum rowname rownames index idx record serial seq accession unnamed obs")
_CATEGORIES = _words(
    "team ward site centre center clinic hospital department dept unit region country state county district "
    "city town zip zipcode postcode postal school store shop branch category type brand make manufacturer "
    "product species breed occupation job industry sector diagnosis icd drug group neighborhood "
    "neighbourhood airport carrier genre language class classroom"
)
_MEASURES = _words(
    "age height weight dose dosage temp temperature price cost income salary amount score rate tax size "
    "length width depth count total distance speed pressure level concentration conc area volume duration "
    "days weeks months years hours minutes tenure balance bmi rank ranking percentile"
)
_BIRTHS = _words("birth born dob birthdate birthday dateofbirth bday")
_OTHER_DATES = _words("built founded manufactured manufacture expiry expiration expires maturity death dod")
_TIMES = _words("date time timestamp datetime ts dt day month period created updated epoch")
_RECORD_TIMES = _words("record recorded visit timestamp event transaction order sample collected admission")
_YEARS = _words("year yr jahr annee année ano año anno")
_MONTHS = _words("month mo mon mth monat mois mes mese")
_DATES = _words("date dt datum fecha dato")
_PERIODS = (
    dict.fromkeys(_YEARS, "years")
    | dict.fromkeys(_MONTHS - {"mo", "mon"}, "months")
    | {"quarter": "quarters", "qtr": "quarters", "week": "weeks", "day": "days", "hour": "hours"}
    | {"period": "periods", "wave": "waves", "visit": "visits", "date": "dates"}
)
_TREATMENTS = _words("treatment treat trt arm condition variety method")
_DURATIONS = _words("time duration days weeks months years spell length stop exit")
_FOLLOW_UP = re.compile(r"follow ?up|^fu|surv|^(os|pfs|dfs|rfs|efs|dss|tte)\b|(time|days|months|years) to ")
_EVENTS = re.compile(r"\b(status|event|delta|cens|d(ea(d|th)|ied)|deceased|alive|surviv|relaps|recur|fail)")
_NAMES = _words(
    "name surname forename firstname lastname fullname fname lname vorname nachname nom nombre 姓名 氏名 名前"
)
_WHOSE = _words("first last full given family middle maiden s of contact doctor physician nurse owner")
_EARLIER = _words("prior previous prev last lag lagged baseline pre past history initial")


@lru_cache(maxsize=1024)
def name_words(name: str) -> tuple[str, ...]:
    """Split `PatientID`, `patient_id` or `patientid` into lower-case words."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if words and words[-1].endswith("id") and words[-1][:-2] in _SUBJECTS_WITH_KEY | _ROW_NUMBERS:
        return (*words[:-1], words[-1][:-2], "id")
    return tuple(words)


def names_person(name: str) -> bool:
    """Whether it says whose row this is: `patient` and `user_id` do, `patient_age` does not."""
    words = name_words(name)
    if len(words) == 1:
        return words[0] in _SUBJECTS | _SUBJECT_KEYS
    return len(words) > 1 and (
        (words[-2] in _SUBJECTS_WITH_KEY and words[-1] in _KEY_ENDINGS)
        or (words[-2] in _KEYS and words[-1] in _SUBJECTS_WITH_KEY)
    )


def names_person_name(name: str) -> bool:
    """Whether it is a person's name: `surname` and `patient_name` are, and `product_name` is not."""
    words = set(name_words(name))
    return not words.isdisjoint(_NAMES) and words <= _NAMES | _WHOSE | _SUBJECTS


def names_subject(name: str) -> bool:
    """Whether it names a person, or is a bare `id`."""
    words = name_words(name)
    return names_person(name) or (len(words) == 1 and words[0] in _KEYS)


def names_key(name: str) -> bool:
    """Whether it is an id or a row number of any sort."""
    words = name_words(name)
    if not words:
        return name.strip() in ("", "#")
    numbering = set(words) <= _ROW_NUMBERS | _KEY_ENDINGS
    ending = words[-1] in _KEYS | {"no", "nr", "number", "key"}
    return numbering or ending or words[0] in _KEYS or names_person(name)


def names_category(name: str) -> bool:
    """Whether it is a place, an organisation or a sort of thing, which new rows will share."""
    return not _CATEGORIES.isdisjoint(name_words(name))


def names_measure(name: str) -> bool:
    """Whether it is something measured or counted."""
    return not _MEASURES.isdisjoint(name_words(name))


def names_time(name: str) -> bool:
    """Whether it is a point in time."""
    words = name_words(name)
    return not (_TIMES | _BIRTHS).isdisjoint(words) or words[-1:] in (("at",), ("on",))


def named_periods(name: str) -> str | None:
    """Return what a clock of this name counts, such as `years`. A plural names a duration instead."""
    return next((_PERIODS[word] for word in reversed(name_words(name)) if word in _PERIODS), None)


def names_clock(name: str) -> bool:
    """Whether it is a time or counts periods."""
    return name_words(name) in (("t",), ("trend",)) or names_time(name) or named_periods(name) is not None


def names_date(name: str) -> bool:
    """Whether it is a day of the calendar."""
    return not _DATES.isdisjoint(name_words(name))


def without_period(name: str) -> tuple[str, ...] | None:
    """Return the other words of a name such as `Year_Sold` or `Mo_Sold`, if it names a period."""
    words = name_words(name)
    others = tuple(word for word in words if word not in _PERIODS and word not in _MONTHS)
    return others if len(others) < len(words) else None


def names_treatment(name: str) -> bool:
    """Whether it is what an experiment varies."""
    return not _TREATMENTS.isdisjoint(name_words(name))


def names_duration(name: str) -> bool:
    """Whether it is a length of time."""
    return any(word in _DURATIONS or word.endswith("time") for word in name_words(name))


def names_follow_up(name: str) -> bool:
    """Whether it says survival, follow-up, or the time to something."""
    words = " ".join(name_words(name))
    spans = names_duration(name) or words in ("followup", "follow up", "fu", "os", "pfs", "dfs", "rfs", "tte")
    return spans and _FOLLOW_UP.search(words) is not None


def names_event(name: str) -> bool:
    """Whether a target's name, or a label, speaks of an event that ends follow-up."""
    return _EVENTS.search(" ".join(name_words(name))) is not None


def names_no_event(name: str) -> bool:
    """Whether a target's name, or a label, speaks of those whom the event has spared."""
    return re.search(r"cens|alive|surviv|free", name.lower()) is not None


def plural_of_subject(name: str) -> str:
    """Return what a column's subjects are called: `states` for `state`, and `patients` for `patient_id`."""
    words = [word for word in name_words(name) if word not in _KEY_ENDINGS | _ROW_NUMBERS | {"level"}]
    if (
        len(words) != 1
        or len(words[0]) < 3
        or not re.search("[aeiouy]", words[0])
        or words[0] in _SUBJECT_KEYS
    ):
        return "subjects"
    [word] = words
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    irregular = {"child": "children", "person": "people", "mouse": "mice", "woman": "women", "man": "men"}
    return irregular.get(
        word, word + ("es" if re.search("(ss|x|ch|sh)$", word) else "" if word[-1] == "s" else "s")
    )


def names_record_time(name: str) -> bool:
    """Whether it says when the row was recorded."""
    words = name_words(name)
    return words in (("date",), ("time",), ("datetime",)) or not _RECORD_TIMES.isdisjoint(words)


def names_other_date(name: str) -> bool:
    """Whether it is a date in the life of the subject, such as its birth."""
    return not (_BIRTHS | _OTHER_DATES).isdisjoint(name_words(name))


def echoes(name: str, target: str) -> bool:
    """Whether it repeats the target's name, and does not claim to be an earlier value of it."""
    words, wanted = set(name_words(name)), set(name_words(target))
    numbered_alike = set(re.findall(r"\d+", target)) <= set(re.findall(r"\d+", name))  # x2 is not x1
    return bool(wanted) and wanted <= words and numbered_alike and _EARLIER.isdisjoint(words)
