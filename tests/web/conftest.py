from contextlib import closing

import pytest

from tests.fakes.world import memory_store


@pytest.fixture
def store():
    store = memory_store()
    with closing(store.database):
        yield store
