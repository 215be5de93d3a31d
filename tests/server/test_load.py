"""Stalled uploads, clients that leave, and workers that die."""

import asyncio
import os
import socket
import time

import pytest
from starlette.exceptions import HTTPException

import medner
from medner.pipeline.deferred import DeferredPipeline
from medner.server import uploads
from medner.server.queue import LONGEST_QUEUE, Queue
from tests.server.running import serving

HEAD = b"POST /annotate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture(scope="module")
def rules_only():
    return medner.load(model="none")


def touch(pipeline, path, seconds=0):
    time.sleep(seconds)
    path.touch()
    return path.name


def die(pipeline):
    os._exit(1)


def connect(client, sent):
    connection = socket.create_connection((client.base_url.host, client.base_url.port))
    connection.sendall(sent)
    return connection


def test_stalled_uploads_block_neither_requests_nor_shutdown(tmp_path):
    with serving(tmp_path / "log", "--model", "none") as client:
        stalled = [connect(client, HEAD % 99 + b"{") for _ in range(LONGEST_QUEUE + 6)]
        time.sleep(0.3)
        assert client.post("/annotate", json={"text": "tos"}).status_code == 200
    # 408 would show that the shutdown waited for them to time out.
    assert {connection.recv(12) for connection in stalled} == {b"HTTP/1.1 503"}


def test_a_full_queue_shows_in_health_and_empties_when_its_clients_leave(tmp_path):
    def health_becomes(**wanted):
        for _ in range(400):
            if wanted.items() <= client.get("/health").json().items():
                return True
            time.sleep(0.05)
        return False

    body = b'{"text": "%s"}' % (b"Niega fiebre y tos. " * 10_000)
    with serving(tmp_path / "log", "--model", "none", "--workers", "1") as client:
        # Together they are some minutes of work.
        waiting = [connect(client, HEAD % len(body) + body) for _ in range(LONGEST_QUEUE + 20)]
        assert health_becomes(status="busy")
        assert client.post("/annotate", json={"text": "tos"}).headers["retry-after"] == "1"
        for connection in waiting:
            connection.close()
        assert health_becomes(status="ok", waiting=0)
        assert client.post("/annotate", json={"text": "tos"}).status_code == 200


def test_a_body_that_stops_arriving_times_out(monkeypatch):
    monkeypatch.setattr(uploads, "LONGEST_PAUSE", 0.1)
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(uploads.Uploads(lambda: False).body(asyncio.Event().wait, 100))


def test_a_request_that_is_given_up_never_runs(rules_only, tmp_path):
    async def three_requests():
        queue = Queue(lambda: rules_only)
        tasks = [asyncio.ensure_future(queue.answer(touch, tmp_path / name, 0.1)) for name in "abc"]
        await asyncio.sleep(0.02)
        tasks[1].cancel()
        await asyncio.wait(tasks)

    asyncio.run(three_requests())
    assert [path.name for path in sorted(tmp_path.glob("?"))] == ["a", "c"]


def test_a_request_that_kills_its_worker_fails_alone(rules_only, tmp_path):
    async def requests():
        queue = Queue.of_pipeline(DeferredPipeline.of(rules_only), 2)
        others = [queue.answer(touch, tmp_path / name, 0.2) for name in "abc"]
        try:
            return await asyncio.gather(others[0], queue.answer(die), *others[1:], return_exceptions=True)
        finally:
            queue.close()

    first, killer, *rest = asyncio.run(requests())
    assert (killer.status_code, [first, *rest]) == (500, [b'"a"', b'"b"', b'"c"'])
