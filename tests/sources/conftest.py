import os

import pytest

from scarline.sources import service
from sources.servers import KEY, Services


@pytest.fixture
def services(monkeypatch, tmp_path):
    """Every service on loopback, with an empty cache and no key."""
    servers = Services()
    for name in list(os.environ):
        if name.startswith(("SCARLINE_", "PC_SDK_", "FIRMS_", "OPEN_METEO_")) or name.upper().endswith(
            "_PROXY"
        ):
            monkeypatch.delenv(name)
    for name, value in (servers.environment() | {"SCARLINE_CACHE_DIR": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    yield servers
    servers.close()


@pytest.fixture
def waits(monkeypatch, services):
    """The seconds that the clients wait. They pass at once, for the server too."""
    waited = []

    def skip(seconds):
        waited.append(seconds)
        for request in services.requests:
            request.at -= seconds

    monkeypatch.setattr(service, "sleep", skip)
    return waited


@pytest.fixture
def key(monkeypatch, services):
    monkeypatch.setenv("SCARLINE_FIRMS_KEY", KEY)
    return KEY
