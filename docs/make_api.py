"""Write `api.md` from the public docstrings: `python docs/make_api.py`."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import foldwise

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

This page is generated from the docstrings, by `python docs/make_api.py`. The examples assume
`import foldwise` and `import pandas as pd`.
"""
PACKAGES = ("models", "metrics", "explain", "plots", "simulate")
# The members of these classes that are part of the interface. An estimator's follow scikit-learn.
MEMBERS = {
    "Study": "verdict leaderboard findings model predictions confusion thresholds final_check differences "
    "contenders calibration subgroups gains participants validation to_dict save",
    "Validation": "verdict metrics subgroups shifted recalibrated to_dict save",
    "Model": "classes_ threshold holds_rows readable predict predict_proba predict_survival "
    "predict_interval predict_set reasons to_sql to_points score save",
    "Mixture": "sample predict predict_proba error bayes_error nearest_neighbor_error cover_hart_band",
}


def public():
    """Yield the dotted name and the object of each public function, class and member."""
    for module in (foldwise, *(getattr(foldwise, name) for name in PACKAGES)):
        for name in module.__all__:
            if callable(found := getattr(module, name)):
                yield f"{module.__name__}.{name}", found
                for member in MEMBERS.get(name, "").split():
                    yield f"{module.__name__}.{name}.{member}", getattr(found, member)


def sections(found):
    """Return a docstring's opening, and its numpydoc sections by title."""
    opening, *rest = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(found))
    return opening, dict(zip(rest[::2], rest[1::2], strict=True))


def entries(text):
    """Yield the names, the type and the description of each entry of a section."""
    for heading, lines in re.findall(r"^(\S.*)\n?((?:    .*\n?)*)", text, re.M):
        names, _, kind = heading.partition(" : ")
        yield names, kind, " ".join(lines.split())


def call(name, found):
    """Write a signature without its annotations, which the parameters' list gives in words."""
    given = inspect.signature(found).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return re.sub(r"<function (\w+) at \w+>", r"\1", f"{name.rpartition('.')[2]}{inspect.Signature(bare)}")


def describe(name, found):
    opening, parts = sections(found)
    yield f"{'###' if name.split('.')[-2] in MEMBERS else '##'} {name}"
    is_built = inspect.isclass(found) and "Examples" not in parts  # by foldwise, and not by the user
    if not (is_built or isinstance(found, property | cached_property)):
        yield f"`{call(name, found)}`"
    yield opening
    for title, text in parts.items():
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        else:
            yield f"{title}:"
            yield "\n".join(
                f"- `{names}`{f' ({kind})' * bool(kind)}{f': {meaning}' * bool(meaning)}"
                for names, kind, meaning in entries(text)
            )


def render():
    return OPENING + "".join(f"\n{block}\n" for name, found in public() for block in describe(name, found))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
