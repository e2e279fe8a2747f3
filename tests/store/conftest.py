import pytest

from sweepd.store.database import Database
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "sweepd.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(location):
    database = Database(location)
    database.migrate()
    yield database
    database.close()
