"""Background threads. One that fails is logged, started again, and reported for a while."""

import logging
import threading
import time
from collections.abc import Callable

RESTART_AFTER_S, REPORTED_FOR_S = 1.0, 60.0

logger = logging.getLogger(__name__)
_failures: dict[str, tuple[str, float]] = {}
"""For each job, the kind of its last error and when that came."""


def supervise(job: str, work: Callable[[], object], until: threading.Event | None = None) -> threading.Thread:
    """Runs `work` in a thread of its own. If it raises, it runs again unless `until` is set or there is none.

    `job` is shown by `/health`, which is open to all, so it must name no person, camera or address.
    """

    def run() -> None:
        while True:
            try:
                work()
            except Exception as error:
                note_failure(job, error)
                if until and not until.wait(RESTART_AFTER_S):
                    continue
            return

    thread = threading.Thread(target=run, name=job, daemon=True)
    thread.start()
    return thread


def note_failure(job: str, error: Exception) -> None:
    """Logs an unexpected error, once while it keeps coming. Its text may hold a secret, so only its kind shows."""
    kind = type(error).__name__
    if _sentence(job, kind) not in failures():
        logger.error("%s This is a bug; --verbose shows where.", _sentence(job, kind))
        logger.debug("The error was:", exc_info=error)
    _failures[job] = kind, time.perf_counter()


def failures() -> list[str]:
    """A sentence for each job that has failed within the last minute."""
    since = time.perf_counter() - REPORTED_FOR_S
    return [_sentence(job, kind) for job, (kind, failed_at) in list(_failures.items()) if failed_at > since]


def _sentence(job: str, kind: str) -> str:
    return f"{job} failed with {kind}."
