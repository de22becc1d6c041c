"""What every stored format shares: a version, and one kind of error when it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from livefaces.errors import LivefacesError, UnusableInput


def check_version(what: str, path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise UnusableInput(f"{path} is not a livefaces {what}, or it is damaged: it has no format version.")
    if found > newest:
        raise UnusableInput(
            f"{path} is {what} format version {found}, newer than this livefaces reads ({newest}). Upgrade livefaces."
        )


@contextmanager
def reading(what: str, path: Path, remedy: str = "") -> Iterator[None]:
    """Turns any error in reading a stored file into one message. Decoders meet damaged bytes with every type."""
    try:
        yield
    except LivefacesError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:120] or type(error).__name__
        raise UnusableInput(f"Cannot read the {what} {path}: {cause}. {remedy}".strip()) from None
