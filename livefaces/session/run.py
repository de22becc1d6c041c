"""A session as the Python API hands it out: results for `for`, or for `async for`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import Self

from livefaces.pipeline.pipeline import Analysis
from livefaces.results import FrameResult
from livefaces.session.session import Session


class Run:
    """The results of one source, a frame at a time. The source opens at the first one.

    It closes at its end, with `close` or a `with` block, or when the last reference to it goes.
    """

    def __init__(self, start: Callable[[], Session]) -> None:
        self._steps = _steps(start)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> FrameResult:
        return next(filter(None, self._steps)).result

    async def __aiter__(self) -> AsyncIterator[FrameResult]:
        """The same results, worked out in a thread so that the event loop stays free."""
        loop, worker = asyncio.get_running_loop(), ThreadPoolExecutor(1)
        try:
            while steps := await loop.run_in_executor(worker, lambda: list(islice(self._steps, 1))):
                if analysis := steps[0]:
                    yield analysis.result
        finally:
            worker.submit(self.close)  # after a cancellation, the last step may still be running there
            worker.shutdown(wait=False)

    def close(self) -> None:
        """Releases the source, and ends the recording if there is one."""
        self._steps.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _steps(start: Callable[[], Session]) -> Generator[Analysis | None, None, None]:
    with closing(start()) as session, closing(session.analyses()) as analyses:
        yield from analyses
