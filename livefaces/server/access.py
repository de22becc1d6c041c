"""Who may use the server: the token, and the passes that stand for it in a link or a cookie."""

import hmac
import os
import secrets
import time
from collections import deque
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from starlette.exceptions import HTTPException

from livefaces.storage.home import kept_secret

Purpose = Literal["link", "cookie"]
LASTS_S: dict[Purpose, int] = {"link": 15 * 60, "cookie": 90 * 86_400}
_TOKEN_BYTES, _UNGUESSABLE_LENGTH, _SIGNATURE_DIGITS = 32, 32, 32
_WRONG_TRIES, _WRONG_WINDOW_S, _CLIENTS_REMEMBERED = 10, 60, 10_000


class Access:
    """A pass is signed with the token, so it tells nothing of the token, and a new token ends every pass."""

    def __init__(self, home: Path) -> None:
        kept = kept_secret(home / "token", lambda: secrets.token_urlsafe(_TOKEN_BYTES))
        self._token = os.environ.get("LIVEFACES_TOKEN", "").strip() or kept
        # With the kept one mixed in, a weak token cannot be guessed from a pass.
        self._key = _as_bytes(f"{kept}\n{self._token}")
        self._wrong: dict[str, deque[float]] = {}

    def new_pass(self, purpose: Purpose) -> str:
        return self._signed(purpose, str(int(time.time()) + LASTS_S[purpose]))

    def is_valid(self, purpose: Purpose, offered: str) -> bool:
        expiry = offered.partition(".")[0]
        is_signed = hmac.compare_digest(_as_bytes(offered), _as_bytes(self._signed(purpose, expiry)))
        return is_signed and int(expiry) > time.time()

    def require_token(self, offered: str | None, client: str) -> None:
        """Raises 401, or 429 for a client that keeps guessing."""
        if not offered:
            raise _unauthorised("This needs the token.")
        tries = self._wrong.pop(client, deque(maxlen=_WRONG_TRIES))
        is_limited = len(tries) == _WRONG_TRIES and time.perf_counter() - tries[0] < _WRONG_WINDOW_S
        is_right = hmac.compare_digest(_as_bytes(offered.strip()), _as_bytes(self._token))
        if not is_right and not is_limited:
            tries.append(time.perf_counter())
        if tries:
            self._wrong[client] = tries
        if len(self._wrong) > _CLIENTS_REMEMBERED:
            del self._wrong[next(iter(self._wrong))]
        # A token that cannot be guessed still works, or one ill-configured program would lock out its whole machine.
        if is_right and (not is_limited or len(self._token) >= _UNGUESSABLE_LENGTH):
            return
        if is_limited:
            wait = {"Retry-After": str(_WRONG_WINDOW_S)}
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong tokens. Wait a minute.", wait)
        raise _unauthorised("That is not the token.")

    def _signed(self, purpose: Purpose, expiry: str) -> str:
        signature = hmac.new(self._key, _as_bytes(f"{purpose}.{expiry}"), "sha256").hexdigest()
        return f"{expiry}.{signature[:_SIGNATURE_DIGITS]}"


def _unauthorised(cause: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, cause, {"WWW-Authenticate": "Bearer"})


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
