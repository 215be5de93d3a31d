"""Requests wait here for a worker, so that one which is given up never reaches it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Self

from starlette.exceptions import HTTPException
from starlette.responses import Response

from medner.batch.processes import Processes
from medner.pipeline.deferred import DeferredPipeline
from medner.server.work import encoded

LONGEST_QUEUE = 64


class Queue:
    def __init__(self, subject: Callable[[], object], processes: Processes | None = None, workers: int = 1) -> None:
        """Each job gets what `subject` returns, in one thread; or else the pipeline of one of the `processes`."""
        self._subject, self._processes, self._thread = subject, processes, ThreadPoolExecutor(1)
        self._idle, self._retrying = asyncio.Semaphore(workers), asyncio.Lock()
        self.waiting = 0

    @classmethod
    def of_pipeline(cls, pipeline: DeferredPipeline, workers: int) -> Self:
        """One process drives a GPU or an LLM server."""
        if workers == 1 or pipeline().characters_at_once:
            return cls(pipeline)
        return cls(pipeline, Processes(pipeline(), workers), workers)

    @property
    def is_full(self) -> bool:
        return self.waiting >= LONGEST_QUEUE

    async def reply(self, job: Callable[..., object], *arguments: object) -> Response:
        return Response(await self.answer(job, *arguments), media_type="application/json")

    async def answer(self, job: Callable[..., object], *arguments: object) -> bytes:
        """The JSON of `job(subject, *arguments)`."""
        return (await self.answer_each(job, [arguments]))[0]

    async def answer_each(self, job: Callable[..., object], calls: list[tuple[object, ...]]) -> list[bytes]:
        """One call after another, so that other requests get their turn between them."""
        if self.is_full:
            raise HTTPException(429, "the server is busy", {"Retry-After": "1"})
        self.waiting += 1
        try:
            return [await self._survive(job, arguments) for arguments in calls]
        finally:
            self.waiting -= 1

    async def _survive(self, job: Callable[..., object], arguments: tuple[object, ...]) -> bytes:
        """A dead worker takes all the work in hand with it. That goes again one by one, so the cause fails alone."""
        try:
            return await self._run(job, arguments)
        except BrokenProcessPool:
            pass
        async with self._retrying:
            try:
                return await self._run(job, arguments)
            except BrokenProcessPool:
                raise HTTPException(500, "a worker died on this request twice, perhaps for lack of memory") from None

    async def _run(self, job: Callable[..., object], arguments: tuple[object, ...]) -> bytes:
        """A worker counts as idle only once it has finished, whether or not anyone still waits for it."""
        await self._idle.acquire()
        try:
            running = asyncio.wrap_future(self._submit(job, arguments))
        except BaseException:
            self._idle.release()
            raise
        running.add_done_callback(self._release)
        return await asyncio.shield(running)

    def _release(self, finished: asyncio.Future[bytes]) -> None:
        self._idle.release()
        if not finished.cancelled():
            finished.exception()  # or asyncio would log an error that nobody waited for, and it may quote the text

    def _submit(self, job: Callable[..., object], arguments: tuple[object, ...]) -> Future[bytes]:
        if self._processes:
            return self._processes.submit(encoded, job, *arguments)
        return self._thread.submit(lambda: encoded(self._subject(), job, *arguments))

    def close(self) -> None:
        if self._processes:
            self._processes.close()
