"""Who may use the server: whoever has the token, or a pass that stands for it."""

import hmac
import time
from collections import deque
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException

from livefaces.server.passes import Passes, as_bytes

_UNGUESSABLE_LENGTH = 32
_WRONG_TRIES, _WRONG_WINDOW_S, _CLIENTS_REMEMBERED = 10, 60, 10_000


class Access:
    """Checks tokens, and limits the guesses from each address."""

    def __init__(self, home: Path) -> None:
        self.passes = Passes(home)
        self._wrong: dict[str, deque[float]] = {}

    def require_token(self, offered: str | None, client: str) -> None:
        """Raises 401, or 429 for a client that keeps guessing."""
        if not offered:
            raise _unauthorised("This needs the token.")
        tries = self._wrong.pop(client, deque(maxlen=_WRONG_TRIES))
        is_limited = len(tries) == _WRONG_TRIES and time.perf_counter() - tries[0] < _WRONG_WINDOW_S
        is_right = hmac.compare_digest(as_bytes(offered.strip()), as_bytes(token := self.passes.token()))
        if not is_right and not is_limited:
            tries.append(time.perf_counter())
        if tries:
            self._wrong[client] = tries
        if len(self._wrong) > _CLIENTS_REMEMBERED:
            del self._wrong[next(iter(self._wrong))]
        # A token that cannot be guessed still works, or one ill-configured program would lock out its whole machine.
        if is_right and (not is_limited or len(token) >= _UNGUESSABLE_LENGTH):
            return
        if is_limited:
            wait = {"Retry-After": str(_WRONG_WINDOW_S)}
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong tokens. Wait a minute.", wait)
        raise _unauthorised("That is not the token.")


def _unauthorised(cause: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, cause, {"WWW-Authenticate": "Bearer"})
