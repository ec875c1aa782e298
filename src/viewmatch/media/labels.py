"""Checking and normalising labels."""

import unicodedata

from viewmatch.errors import UsageError
from viewmatch.media.limits import MAX_LABEL_LENGTH

_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0\U0001d159"
"""Hangul's fillers, the empty braille cell and the null notehead: letters and symbols that draw nothing."""


def normal_label(text: str) -> str:
    """Make labels that look the same equal: composed (NFC), with plain spaces, and none at either end."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def clean_label(text: str) -> str:
    """Normalise a new label, and refuse it unless it is one line of visible text within the length limit."""
    label = known_label(text)
    if all(unicodedata.category(each) in ("Cf", "Mn", "Zs") or each in _BLANK_LETTERS for each in label):
        raise UsageError("the label has only invisible characters")
    return label


def known_label(text: str) -> str:
    """Like `clean_label`, for a look-up. It allows an invisible label, which an older gallery may hold."""
    if not isinstance(text, str):
        raise UsageError(f"a label must be text, not {type(text).__name__}")
    label = normal_label(text)
    if not label:
        raise UsageError("the label is empty")
    if len(label) > MAX_LABEL_LENGTH:
        raise UsageError(f"the label has {len(label)} characters; the limit is {MAX_LABEL_LENGTH}")
    categories = {unicodedata.category(character) for character in label}
    if "Cs" in categories:
        raise UsageError(f"the label {label!r} is not valid Unicode")
    if categories & {"Cc", "Zl", "Zp"}:
        raise UsageError(f"the label {label!r} holds a line break or a control character")
    return label
