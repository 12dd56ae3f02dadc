from contextlib import closing

import pytest

from claw.store.database import Database
from claw.store.store import Store


@pytest.fixture
def store():
    with closing(Database(":memory:")) as database:
        yield Store(database)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "state.db"
