import re
import shutil
from pathlib import Path

import pytest

from claw.agents.codex import probe as probing
from claw.agents.codex.probe import find_codex, probe
from claw.core.errors import ClawError
from tests.agents.codex.rig import CODEX


async def test_a_ready_codex_gives_its_version_and_nothing_is_run(rig):
    assert re.fullmatch(r"\d+\.\d+\.\d+\S*", await probe(CODEX, rig.env))
    assert not rig.model.requests
    assert not rig.servers()


async def test_a_missing_method_is_named(rig, monkeypatch):
    monkeypatch.setattr(probing, "NEEDED", ("turn/start", "turn/levitate"))
    with pytest.raises(ClawError, match=r"lacks turn/levitate\. Update"):
        await probe(CODEX, rig.env)


async def test_each_failure_comes_with_advice(rig):
    rig.require_login()
    for binary, text in {
        CODEX: "claw login",
        rig.scratch / "absent": "no Codex at .*CLAW_CODEX_BIN",
        rig.config: "not an executable",
        Path(shutil.which("false")): "exited at once",
    }.items():
        with pytest.raises(ClawError, match=text):
            await probe(binary, rig.env)


def test_the_users_own_codex_is_preferred(tmp_path):
    assert find_codex(None, {"PATH": str(tmp_path)}) == CODEX
    (tmp_path / "codex").touch(0o700)
    assert find_codex(None, {"PATH": str(tmp_path)}) == tmp_path / "codex"
