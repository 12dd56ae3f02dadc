import json

import pytest

from claw.cli import doctor
from claw.config.paths import Paths


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "50% ?#").mkdir(0o700)
    return Paths(tmp_path / "50% ?#/claw.json")


@pytest.fixture
def check(paths, monkeypatch):
    """Run one check on a file with these keys, and return its findings as lines."""
    checks = doctor.CHECKS

    async def run(name, **keys):
        paths.config.touch(0o600)
        paths.config.write_text(json.dumps({"serverUrl": "http://127.0.0.1:9", **keys}))
        monkeypatch.setattr(doctor, "CHECKS", {name: checks[name]})
        return "\n".join(f"{each.mark} {each.text}" for each in (await doctor.examine(paths, {}))[name])

    return run
