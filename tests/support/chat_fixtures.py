"""The fixtures for the tests of one chat service."""

import pytest

from tests.relay.service import connected, reset
from tests.support.home import Home


def chat_fixtures(service_class, shared_config=None):
    """Four fixtures, which a conftest.py names: its own server, `_shared`, `desk` and `phone`."""

    @pytest.fixture
    def server(home):
        """A server for `home`, whose daemon has not started yet. Neither side keeps to a pace."""
        with connected(home, service_class) as service:
            yield service

    @pytest.fixture(scope="session")
    def shared():
        with Home() as home, connected(home, service_class) as service:
            if shared_config:
                home.configure(shared_config(service))
            yield home, service

    @pytest.fixture
    def desk(_shared):
        """The home behind `phone`."""
        return _shared[0]

    @pytest.fixture
    def phone(_shared):
        """A server with empty chats, whose daemon many tests share."""
        yield _shared[1]
        reset(*_shared)

    return server, shared, desk, phone
