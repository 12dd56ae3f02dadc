import json

import pytest

from claw.agents.confinement import Confinement
from claw.config.paths import Paths
from claw.store.store import open_store
from tests.cli.rig import claw


@pytest.fixture(autouse=True)
def paths(bare_environ, tmp_path, monkeypatch):
    """A claw with the web chat alone, whose Codex is taken to have a sandbox."""

    async def no_obstacle(*_):
        return None

    monkeypatch.setattr(Confinement, "_try_codex", no_obstacle)
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path)
    paths = Paths.beside()
    paths.config.parent.mkdir(parents=True)
    projects = {"shop": {"folder": str(tmp_path / "shop"), "access": "edit"}}
    paths.config.write_text(json.dumps({"projects": projects, "hookHosts": ["hooks.test"]}))
    profile = {"name": "plain", "type": "cli", "command": "true", "enabled": True}
    paths.profiles.write_text(json.dumps({"profiles": [profile]}))
    return paths


def stored(paths):
    with open_store(paths.store) as store:
        return store.hooks.all()


def test_a_hook_is_added_listed_renewed_and_removed(paths, tmp_path):
    options = ["--project", "Shop", "--access", "EDIT", "--agent", "codex", "--event", "push"]
    added = claw("hook", "add", " ＣＩ", "--prompt", "-", *options, typed="\ufeffLook\r\n")
    [hook] = stored(paths)
    assert (hook.name, hook.task.prompt, hook.task.level) == ("ci", "Look", "edit")
    assert (hook.task.project, hook.task.agent) == (f"shop:{tmp_path / 'shop'}", "builtin")
    for words in hook.secret, "http://127.0.0.1:8765/hooks/ci", "https://hooks.test/hooks/ci":
        assert words in added.stdout
    assert "already" in claw("hook", "add", "ci", "--prompt", "Other").stderr

    listed = claw("hook", "list").stdout + claw("hook", "list", "--json").stdout
    assert listed.count("web/scripts") == 2 and hook.secret not in listed
    renewed = json.loads(claw("hook", "renew", "CI", "--json").stdout)
    assert hook.secret != renewed["secret"] == stored(paths)[0].secret
    assert claw("hook", "remove", "ci").exit_code == 0 and not stored(paths)
    assert claw("hook", "remove", "ci").exit_code == 2


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["a/b"], "letters, digits"),
        (["ci", "--access", "full"], "never runs at full"),
        (["ci", "--project", "shop", "--access", "develop"], "maxAccess to develop"),
        (["ci", "--project", "none"], "default, shop"),
        (["ci", "--agent", "none"], "codex, plain"),
        (["ci", "--agent", "plain"], '"sandbox": true'),
        (["ci", "--to", "telegram"], "claw chats"),
        (["ci", "--prompt", " "], "--prompt must"),
    ],
)
def test_a_hook_that_could_not_run_safely_is_refused_with_the_cure(paths, words, cure):
    refused = claw("hook", "add", "--prompt", "Look", *words)
    assert refused.exit_code == 2 and cure in refused.stderr
    assert not stored(paths)


def test_the_chats_own_agent_is_checked_too(paths):
    routing = {"routingMode": "direct", "externalCodingProfile": "plain"}
    paths.config.write_text(json.dumps({"channels": {"web": routing}}))
    assert "cannot put plain" in claw("hook", "add", "ci", "--prompt", "Look").stderr


def test_a_hook_for_an_agent_that_is_not_installed_is_refused(paths, tmp_path):
    for words in [], ["--agent", "codex"]:
        refused = claw("hook", "add", "ci", "--prompt", "Look", *words, CLAW_CODEX_BIN=str(tmp_path / "no"))
        assert refused.exit_code == 2 and "not installed" in refused.stderr and not stored(paths)
