from contextlib import ExitStack

import pytest

from benchmarks.standins import serve
from tests.models.services import SERVICES, StandIn, point_at


@pytest.fixture
def provider(monkeypatch, home):
    def started(name):
        server = StandIn(SERVICES[name])
        server.url = servers.enter_context(serve(server.respond))
        server.model = point_at(server.url, name, monkeypatch, home)
        return server

    with ExitStack() as servers:
        yield started
