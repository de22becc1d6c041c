"""The passes that stand for the token in a link or a cookie, and the servers that a link can lead to."""

import hmac
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from livefaces.storage.home import kept_secret, open_private, private_folder

Purpose = Literal["link", "cookie"]
LASTS_S: dict[Purpose, int] = {"link": 15 * 60, "cookie": 90 * 86_400}
_TOKEN_BYTES, _PASS_BYTES = 32, 18


class Passes:
    """Each pass is an empty file, named by a hash of it and the token, and dated at its expiry.

    So a pass can be ended, also on a full disk, the home holds none that works, and a new token ends them all.
    """

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "passes"

    def token(self) -> str:
        """The server's token as it is now."""
        return _in_force(self._kept_token())

    def issue(self, purpose: Purpose) -> str:
        for old in self._folder.glob("*"):
            if not _is_current(old):
                old.unlink(missing_ok=True)
        open_private(path := self._path(purpose, code := secrets.token_urlsafe(_PASS_BYTES)), "wb").close()
        os.utime(path, (expiry := time.time() + LASTS_S[purpose], expiry))
        return code

    def holds(self, purpose: Purpose, code: str) -> bool:
        return bool(code) and _is_current(self._path(purpose, code))

    def end(self, purpose: Purpose, code: str) -> bool:
        """Ends a pass, and says whether it held until now."""
        with suppress(FileNotFoundError):
            held = self.holds(purpose, code)
            self._path(purpose, code).unlink()
            return held
        return False

    def _kept_token(self) -> str:
        return kept_secret(self._home / "token", lambda: secrets.token_urlsafe(_TOKEN_BYTES))

    def _path(self, purpose: Purpose, code: str) -> Path:
        # `serve --link` does not know a token that only the service's environment holds.
        kept = self._kept_token()
        key = kept + (_in_force(kept) if purpose == "cookie" else "")
        return self._folder / hmac.new(as_bytes(key), as_bytes(f"{purpose}.{code}"), "sha256").hexdigest()


@contextmanager
def registered(home: Path, port: int, address: str) -> Iterator[None]:
    """Notes in the home where a server can be reached, for as long as it runs."""
    note = private_folder(home / "servers") / f"{port}-{os.getpid()}.address"
    try:
        with FileLock(note.with_suffix(".lock"), mode=0o600):
            with suppress(OSError), open_private(note, "w") as file:  # a server must start on a full disk too
                file.write(address)
            yield
    finally:
        _forget(note)


def running_servers(home: Path) -> dict[int, str]:
    """The address of each server that runs on this home, by its port."""
    found = {}
    for note in sorted(home.glob("servers/*.address")):
        try:
            FileLock(note.with_suffix(".lock"), timeout=0, mode=0o600).acquire().lock.release()
        except Timeout:
            found[int(note.stem.partition("-")[0])] = note.read_text()
        else:  # its server was killed
            _forget(note)
    return found


def as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _in_force(kept_token: str) -> str:
    return os.environ.get("LIVEFACES_TOKEN", "").strip() or kept_token


def _forget(note: Path) -> None:
    for path in (note, note.with_suffix(".lock")):
        path.unlink(missing_ok=True)


def _is_current(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime > time.time()
    return False
