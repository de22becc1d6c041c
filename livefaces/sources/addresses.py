"""Stream addresses, and keeping their passwords out of everything that is shown or stored."""

import re

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# Up to the last @, as a password may itself hold @ or /. Path() and some cameras' messages drop one slash.
_USER = re.compile(r"([a-z]{2}:/{1,2})(?:\S*?:.*|[^/\s]*)@", re.IGNORECASE)
_SECRET = re.compile(r"((?:pass\w*|pwd?|psw|token|secret|auth\w*|key|sig\w*)=)[^&\s]*", re.IGNORECASE)


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def redact(text: str) -> str:
    """The text without the credentials of any address in it."""
    return _SECRET.sub(r"\1***", _USER.sub(r"\1", text)) if ":/" in text else text
