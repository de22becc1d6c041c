"""The names of people, attributes and labels."""

import unicodedata

from livefaces.errors import UnusableInput

MAX_NAME_LENGTH = 100
STRANGER = "unknown"
_BLANKS = {"\u034f", "\u115f", "\u1160", "\u2800", *map(chr, range(0xFE00, 0xFE10))}
"""Fillers and variation selectors, which show as nothing. Other fillers, such as U+3164, normalise to these."""
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
"""Letters that Unicode does not take apart."""
_DIRECTION_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def is_control(character: str) -> bool:
    """Whether it could break a line, drive a terminal or reorder the text around it."""
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )


def clean_name(text: str) -> str:
    """One spelling for a name however it was typed: macOS file names, for one, decompose accents."""
    name = unicodedata.normalize("NFC", text[: 4 * MAX_NAME_LENGTH + 1]).strip()
    if len(name) > MAX_NAME_LENGTH or len(text) > 4 * MAX_NAME_LENGTH:
        raise UnusableInput(f"A name can have at most {MAX_NAME_LENGTH} characters; this has {len(text)}.")
    if any(map(is_control, name)):
        raise UnusableInput(f"The name {name!a} holds a control character. Use plain text.")
    if all(unicodedata.category(character) in ("Cf", "Zs") for character in name):
        raise UnusableInput("A name cannot be empty.")
    return name


def folded(name: str) -> str:
    """What is equal for two spellings of one name: case, spacing and invisible characters make no difference."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKC", name) if not _is_invisible(c))
    return " ".join(name.casefold().split())


def plain(name: str) -> str:
    """A name as it is searched for and sorted: folded, and without accents."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKD", folded(name)) if not unicodedata.combining(c))
    return folded(name).translate(_STROKED)


def new_person_name(text: str) -> str:
    """A tidy name for someone who is not in the gallery yet. One that would pass for a stranger's is refused."""
    name = " ".join(clean_name(text).split())
    if not folded(name):
        raise UnusableInput("A name cannot be empty.")
    if folded(name) == STRANGER:
        raise UnusableInput(f'"{STRANGER}" is what a stranger is called. Choose another name.')
    return name


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf" or character in _BLANKS
