"""Whether a column's texts are messages, notes or descriptions, and not names, codes or labels."""

import re
from collections import Counter
from itertools import pairwise

from foldwise.tables.cells import Cells

_SAMPLE = 500
_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")
_MIN_CHARACTERS = 3.8  # in the mean. Names of people and places in those scripts are shorter
_MIN_RECURRING_WORDS = 5


def _recurring(texts: list[list[str]]) -> tuple[int, float]:
    """Count the terms that three of the texts share, and give their proportion of all uses."""
    uses = Counter(term for terms in texts for term in set(terms))
    common = [count for count in uses.values() if count >= 3]
    return len(common), sum(common) / max(uses.total(), 1)


def _are_descriptions(sample: list[str]) -> bool:
    """Say whether short texts are common words with a number, as on a bank statement."""
    pieces = [text.split() for text in sample]
    words = [[w for w in some if len(w) > 1 and not any(map(str.isdigit, w))] for some in pieces]
    numbered = sum(any(map(str.isdigit, text)) for text in sample)
    count, proportion = _recurring(words)
    wordy = sum(map(len, words)) >= 1.5 * len(sample) and count >= _MIN_RECURRING_WORDS
    return wordy and 2 * numbered > len(sample) and proportion >= 0.3


def is_prose(labels: list[str], cells: Cells) -> bool:
    """Say whether a column is free text, given its distinct `labels`.

    Short texts that recur may name subjects, so they count only if they are made of common words.
    """
    if len(labels) <= 50 and len(labels) < max(10, len(cells.codes) / 3):
        return False
    sample = [text[:1000] for text in labels[:: len(labels) // _SAMPLE + 1]]
    words = [word for text in sample for word in text.split() if any(map(str.isalpha, word))]
    characters = sum(len(_UNSPACED_SCRIPTS.findall(text)) for text in sample) / len(sample)
    length = len(words) / len(sample) + characters / 2
    capitals = sum(word[0].isupper() for word in words)
    uncased = not any(text != text.lower() or text != text.upper() for text in sample)
    if length >= 6 or (length >= (4 if uncased else 2.5) and capitals <= 0.6 * len(words)):
        return True
    mostly_once = 2 * (cells.counts[cells.filled] == 1).sum() >= cells.counts[cells.filled].sum()
    if characters >= _MIN_CHARACTERS:
        return bool(mostly_once) or _recurring([[*map("".join, pairwise(t))] for t in sample])[1] >= 0.6
    return bool(mostly_once) and _are_descriptions(sample)
