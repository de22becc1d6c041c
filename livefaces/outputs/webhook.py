"""Posting events to an address, signed as Standard Webhooks (standardwebhooks.com)."""

import base64
import hmac
import os
import secrets
import time
from contextlib import suppress
from http import HTTPStatus

import requests

from livefaces.errors import Unavailable, UnusableInput
from livefaces.outputs.outbox import Outbox
from livefaces.pipeline.events import CurrentEvent
from livefaces.sources.addresses import split_address

_SECRET_PREFIX, _SECRET_BYTES, _FEWEST_SECRET_BYTES = "whsec_", 32, 16
_TIMEOUT_S = 10
_WORTH_WAITING_FOR = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()


def signing_key(secret: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(secret.removeprefix(_SECRET_PREFIX), validate=True)) >= _FEWEST_SECRET_BYTES:
            return key
    raise UnusableInput(f"A webhook's secret is whsec_ and then {_FEWEST_SECRET_BYTES} or more bytes in base64.")


class Webhook:
    """One receiver. The rest of its address is often a secret, so messages name only its host."""

    def __init__(self, address: str, secret: str) -> None:
        parts = split_address(address, ("http", "https"), "A webhook")
        self._address = parts.geturl()
        self._key = signing_key(secret)
        self._session = requests.Session()
        self._session.trust_env = False  # a proxy is a host that the user did not name
        self._outbox = Outbox(self._post, f"The webhook at {parts.netloc.rpartition('@')[2]}")

    @property
    def problem(self) -> str | None:
        return self._outbox.problem

    def send(self, event: CurrentEvent) -> None:
        self._outbox.put(event)

    def close(self, wait_s: float) -> None:
        self._outbox.close(wait_s)

    def _post(self, current: CurrentEvent) -> None:
        event = current()
        id_, sent_at, body = f"{event.visit}_{event.event}", str(int(time.time())), event.to_json()
        signature = base64.b64encode(hmac.digest(self._key, f"{id_}.{sent_at}.{body}".encode(), "sha256")).decode()
        headers = {
            "content-type": "application/json",
            "webhook-id": id_,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{signature}",
        }
        try:
            with self._session.post(
                self._address,
                body,
                headers=headers,
                timeout=_TIMEOUT_S,
                allow_redirects=False,
                stream=True,
                verify=os.environ.get("SSL_CERT_FILE") or True,
            ) as reply:
                status = reply.status_code
        except requests.exceptions.SSLError:
            raise Unavailable("its certificate is not trusted.") from None
        except (OSError, ValueError):
            raise Unavailable("it does not answer.") from None
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _WORTH_WAITING_FOR:
            raise Unavailable(f"it answers {status}.")
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise UnusableInput(f"it answers {status}.")
