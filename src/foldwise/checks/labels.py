"""Rare classes, and labels that are one label spelled in two ways."""

import re
import shlex

from foldwise.checks.case import Labelled, Results
from foldwise.checks.findings import Finding
from foldwise.core.formatting import counted, quoted

_RARE = 10


def _class_sizes(data: Labelled) -> dict[str, int]:
    return dict(zip(data.target.classes, data.outcome.class_counts().tolist(), strict=True))


def check_rare_classes(data: Labelled) -> Results:
    """Note the classes that have too few rows to be learned or scored well."""
    if rare := {label: size for label, size in _class_sizes(data).items() if size < _RARE}:
        message = (
            f"{counted(len(rare), 'class has', 'classes have')} fewer than {_RARE} rows: {quoted(rare)}. "
            "Their scores are rough. --relabel merges or drops classes."
        )
        yield Finding("rare-classes", (), "noted", message, {"rows": rare})


def check_label_spelling(data: Labelled) -> Results:
    """Note labels that differ only in letter case or spaces."""
    sizes = _class_sizes(data)
    spellings: dict[str, list[str]] = {}
    for label in sorted(sizes, key=lambda label: -sizes[label]):
        spellings.setdefault(re.sub(r"[\s_]+", "", label.casefold()), []).append(label)
    for commonest, *others in spellings.values():
        if others:
            option = shlex.quote(",".join(f"{other}={commonest}" for other in others))
            message = (
                f"The labels {quoted([commonest, *others])} differ only in case or spaces, and count as "
                f"separate classes. To merge them, use --relabel {option}."
            )
            rows = {label: sizes[label] for label in (commonest, *others)}
            yield Finding("similar-labels", (), "noted", message, {"rows": rows})
