"""The names of people, attributes and labels."""

import unicodedata

from livefaces.errors import UnusableInput

MAX_NAME_LENGTH = 100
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
