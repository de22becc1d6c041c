"""What every stored format shares: a version, and one kind of error when it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from livefaces.errors import LivefacesError


def check_version(what: str, path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise LivefacesError(f"{path} is not a livefaces {what}, or it is damaged: it has no format version.")
    if found > newest:
        raise LivefacesError(
            f"{path} is {what} format version {found}, newer than this livefaces reads ({newest}). Upgrade livefaces."
        )


@contextmanager
def reading(what: str, path: Path, remedy: str = "") -> Iterator[None]:
    """Zip, JSON, NumPy and image decoders meet damaged bytes with errors of every type; users get one."""
    try:
        yield
    except LivefacesError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:120] or type(error).__name__
        raise LivefacesError(f"Cannot read the {what} {path}: {cause}. {remedy}".strip()) from None
