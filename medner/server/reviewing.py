"""The routes of `medner review`. All are POSTs, so that the token guards them; none takes a path."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from medner.document import Document
from medner.review.corrections import Correction
from medner.review.queue import Opened, ReviewQueue
from medner.review.samples import Samples
from medner.server.queue import Queue
from medner.server.work import Text

LARGEST_SAMPLE = 2000


class Wanted(BaseModel):
    """A note by its `id`, or by its `position` from 0."""

    id: Text | None = None
    position: Annotated[int, Field(ge=0)] = 0
    to_do: Annotated[bool, Field(description="The first from `position` on that is not done.")] = False
    at_once: Annotated[bool, Field(description="Only its `text`, if its facts must wait for the model.")] = False


class Saving(BaseModel):
    """A note that has been saved before may give its `id` instead of its `document`."""

    id: Text = ""
    document: dict[str, Any] | None = None
    correction: Annotated[Correction, Field(discriminator="action")] | None = None
    revision: Annotated[int, Field(description="That of the note as it was last opened or saved.")]
    done: bool = False


class Drawing(BaseModel):
    size: Annotated[int, Field(ge=1, le=LARGEST_SAMPLE)]
    seed: Annotated[int, Field(ge=0, lt=10**9)] = 1
    table: Literal["problems", "medications", "measurements", "allergies", "procedures", "habits"] | None = None


class Named(BaseModel):
    name: Text


class Answer(Named):
    number: int
    answer: bool | None
    earlier: Annotated[bool | None, Field(description="The answer that it had when it was last seen.")] = None


def review_routes(review: ReviewQueue) -> APIRouter:
    """They have a worker of their own, which keeps two saves from running at once and waits for no other route."""
    routes, samples, queue = APIRouter(prefix="/review", tags=["review"]), Samples(review.folder), Queue(lambda: review)

    async def in_turn(job: Callable[[], object]) -> Response:
        return await queue.reply(lambda _: job())

    def opened(wanted: Wanted) -> Opened:
        position = wanted.position if wanted.id is None else review.position_of(wanted.id)
        return review.open(review.next_to_do(position) if wanted.to_do else position, wanted.at_once)

    def saved(asked: Saving) -> Opened:
        note = asked.id if asked.document is None else Document.from_dict(asked.document)
        return review.save(note, asked.revision, asked.correction, asked.done)

    @routes.post("/note")
    async def open_note(wanted: Wanted) -> Response:
        """Returns the note's `place` in the queue, and its `view` or the `failure` to read it."""
        return await in_turn(lambda: opened(wanted))

    @routes.post("/save")
    async def save(asked: Saving) -> Response:
        """As /correct, and save the result. Returns what /review/note does; 409 if another tab saved first."""
        return await in_turn(lambda: saved(asked))

    @routes.post("/samples")
    async def list_samples() -> Response:
        """Returns the samples' `names`, the one last used first."""
        return await in_turn(lambda: {"names": samples.names()})

    @routes.post("/draw")
    async def draw(asked: Drawing) -> Response:
        """Draw a sample of facts. Returns its `name`, `questions` and `results`."""
        return await in_turn(lambda: samples.of_facts(review, asked.size, asked.seed, asked.table))

    @routes.post("/sample")
    async def sample(asked: Named) -> Response:
        """Returns what /review/draw did, with the answers so far."""
        return await in_turn(lambda: samples.load(asked.name))

    @routes.post("/answer")
    async def answer(asked: Answer) -> Response:
        """Say whether a fact is right. Returns the sample; 409 if another tab answered first."""
        return await in_turn(lambda: samples.answer(asked.name, asked.number, asked.answer, asked.earlier))

    return routes
