"""`medner serve`"""

import ipaddress
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from medner.batch.processes import every_core
from medner.cli import common
from medner.config import Config
from medner.errors import MednerError, extra

if TYPE_CHECKING:
    import uvicorn

    from medner.review.queue import ReviewQueue

Port = Annotated[int, typer.Option(min=0, max=65535)]
Host = Annotated[str, typer.Option(help="Any address but loopback needs a token in MEDNER_TOKEN.")]
LOOPBACK = "127.0.0.1"
_SHORTEST_TOKEN = 16
_HEAD_START = 1  # second


@common.pipeline_options
def serve(
    context: typer.Context,
    port: Port = 8000,
    host: Host = LOOPBACK,
    workers: Annotated[int | None, typer.Option(min=1, help="Notes annotated at once. Default: every core.")] = None,
) -> None:
    """Serve the web page and the REST API. No text is stored or logged."""
    run_server(common.settings(context), host, port, token_for(host), workers or every_core())


def token_for(host: str) -> str | None:
    token = os.environ.get("MEDNER_TOKEN") or None
    if (token or not _is_loopback(host)) and len(token or "") < _SHORTEST_TOKEN:
        raise MednerError(f"to serve on {host}, set MEDNER_TOKEN to a secret of at least {_SHORTEST_TOKEN} characters")
    return token


def run_server(
    config: Config, host: str, port: int, token: str | None, workers: int = 1, review: "ReviewQueue | None" = None
) -> None:
    with extra("server", "the web page"):
        import uvicorn

        from medner.server.app import create_app
    app = create_app(config, workers, token, lambda: server.should_exit, review)
    server: uvicorn.Server = uvicorn.Server(uvicorn.Config(app, host, port, access_log=False, ws="none"))
    with _preparing(review, server) if review else nullcontext(), suppress(KeyboardInterrupt):
        server.run()


@contextmanager
def _preparing(review: "ReviewQueue", server: "uvicorn.Server") -> Iterator[None]:
    """The pipeline loads once the page has had time to open. If it cannot, the server stops with its error."""
    failures: list[Exception] = []

    def prepare() -> None:
        try:
            review.prepare()
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    (timer := threading.Timer(_HEAD_START, prepare)).start()
    try:
        yield
    finally:
        timer.cancel()
    if failures:
        raise failures[0]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
