"""One home and one server to a PostgreSQL database."""

import re
import shutil

import pytest

from sweepd.app.serve import running
from sweepd.config.home import Home
from sweepd.config.settings import Settings
from sweepd.errors import Conflict, Invalid, Unavailable
from sweepd.store.claim import claimed
from sweepd.store.database import Database
from tests.support.server import until


def refusal(url, home):
    with pytest.raises(Conflict) as error, claimed(url, home):
        pass
    return str(error.value)


def test_another_home_is_refused_until_it_is_told_to_take_over(postgres, tmp_path):
    url, first, second = postgres.new_database(), Home(tmp_path / "1"), Home(tmp_path / "2")
    for _ in range(2):
        with claimed(url, first):
            pass
    message = refusal(url, second)
    assert "belongs to another sweepd home" in message
    assert not second.identity.exists()
    second.create()
    second.identity.write_text(re.search(r"write (\w+) into", message)[1] + "\n")
    with claimed(url, second):
        pass


def test_a_copy_of_the_home_is_refused_even_after_a_restart_of_the_database(postgres, tmp_path):
    url, home = postgres.new_database(), Home(tmp_path / "home")
    onlooker = Database(url)

    def locks():
        with onlooker.read() as connection:
            query = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
            return connection.exec_driver_sql(query).scalar()

    with claimed(url, home):
        postgres.stop()
        postgres.start()
        until(locks, 30, "the lock to be taken again")
        copy = Home(shutil.copytree(home.root, tmp_path / "copy"))
        assert "another sweepd is running" in refusal(url, copy)
    until(lambda: not locks(), 30, "the lock to be released")
    onlooker.close()


def test_a_home_on_postgresql_is_not_opened_on_an_empty_sqlite(postgres, tmp_path):
    with claimed(postgres.new_database(), Home(tmp_path)):
        pass
    settings = Settings(home=tmp_path, port=0, database_url=None)
    with pytest.raises(Conflict, match="SWEEPD_DATABASE_URL"), running(settings, ray=False):
        pass


def test_a_restored_dump_belongs_to_the_same_home(postgres, tmp_path):
    url, restored, home = postgres.new_database(), postgres.new_database(), Home(tmp_path / "1")
    with claimed(url, home):
        pass
    postgres.run("pg_dump", "--format=custom", "--file=dump", url)
    postgres.run("pg_restore", "--no-owner", f"--dbname={restored}", "dump")
    assert "another sweepd home" in refusal(restored, Home(tmp_path / "2"))
    with claimed(restored, home):
        pass


def test_a_wrong_password_is_named_but_not_shown(postgres, tmp_path):
    url = postgres.new_database().replace(postgres.password, "not-it")
    with pytest.raises(Unavailable, match="password") as error, claimed(url, Home(tmp_path)):
        pass
    assert "not-it" not in str(error.value)


@pytest.mark.parametrize("url", ["mysql://me:secret@127.0.0.1/db", "postgres://me:secret@:x/db"])
def test_a_url_that_cannot_be_used_is_refused_and_not_shown(url):
    with pytest.raises(Invalid, match="postgresql://") as error:
        Database(url)
    assert "secret" not in str(error.value)
