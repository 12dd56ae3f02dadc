import pytest


@pytest.fixture
def config(tmp_path):
    return tmp_path / "claw.json"
