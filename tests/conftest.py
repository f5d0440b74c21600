from pathlib import Path

import pytest
from dask_cluster import DaskCluster
from hypothesis import settings
from web_server import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def _dask(tmp_path_factory):
    pytest.importorskip("distributed")
    started = DaskCluster(tmp_path_factory.mktemp("dask"))
    yield started
    started.stop()


@pytest.fixture
def cluster(_dask):
    """A scheduler at `.address` with two workers, in a working folder of their own. See `.kill_worker()`."""
    _dask.staff()
    return _dask


@pytest.fixture
def server(tmp_path):
    """Serves `tmp_path` at `.url`."""
    with serving(tmp_path) as running:
        yield running
