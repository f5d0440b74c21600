import os
import sys
import time
from itertools import count

import pytest
from sources.servers import KEY, Services

from scarline.cli import main
from scarline.sources import service

_DAYS = count()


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
    waited, start = [], next(_DAYS) * 86_400  # each test begins with every allowance unspent

    def skip(seconds):
        waited.append(seconds)
        for request in services.requests:
            request.at -= seconds

    monkeypatch.setattr(service, "sleep", skip)
    monkeypatch.setattr(service, "clock", lambda: start + time.monotonic() + sum(waited))
    return waited


@pytest.fixture
def key(monkeypatch, services):
    monkeypatch.setenv("SCARLINE_FIRMS_KEY", KEY)
    return KEY


@pytest.fixture
def scarline_command(services, waits, tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder. Return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["scarline", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return run
